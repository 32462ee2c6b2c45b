//! The tools that the caller is offered.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, value::RawValue};

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Offer {
    /// In config order: those that offer the caller a tool, or that the caller has switched off.
    pub servers: Vec<OfferedServer>,
    /// The tools in `tools/list`: with the gateway's own, and without those that only a search finds.
    pub listed_count: usize,
    /// An estimate: one for every four bytes of their definitions.
    pub tokens: usize,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct OfferedServer {
    pub name: String,
    pub tool_count: usize,
    /// An estimate: one for every four bytes of its definitions in `tools/list`.
    pub tokens: usize,
    /// By the caller, for themselves.
    pub switched_off: bool,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ToolQuery {
    /// By default `/mcp` itself.
    pub profile: Option<String>,
    pub server: Option<String>,
    /// Keeps the 100 best matches, best first, as `find_tools` ranks them. Parts of words match too.
    pub search: String,
    pub offset: usize,
    /// By default 100, and at most 1,000.
    pub limit: Option<usize>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Tools {
    /// How many match, on all pages.
    pub total: usize,
    pub tools: Vec<ToolSummary>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ToolSummary {
    /// As clients see it.
    pub name: String,
    pub server: String,
    /// The server's name for it.
    pub own_name: String,
    /// The start of its description.
    pub summary: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Tool {
    pub server: String,
    /// The server's name for it.
    pub own_name: String,
    /// An estimate: one for every four bytes of its definition.
    pub tokens: usize,
    /// As in `tools/list`.
    #[schemars(with = "Map<String, Value>")]
    pub definition: Box<RawValue>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ToolCall {
    /// By default `/mcp` itself.
    pub profile: Option<String>,
    pub name: String,
    #[schemars(with = "Map<String, Value>")]
    pub arguments: Box<RawValue>,
}
