//! How many calls there were, how they ended and how long they took.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The filters are those of the audit trail.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Period {
    pub user: Option<String>,
    pub server: Option<String>,
    pub tool: Option<String>,
    /// By default a day before `until`. It is rounded down to a whole step.
    pub since: Option<String>,
    /// By default now. It is rounded up to a whole minute.
    pub until: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Activity {
    pub step_seconds: i64,
    pub total: Span,
    /// Oldest first, without gaps.
    pub steps: Vec<Span>,
    /// The 20 busiest, as are `tools` and `users`.
    pub servers: Vec<Share>,
    pub tools: Vec<Share>,
    pub users: Vec<Share>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Span {
    /// When it begins.
    pub time: String,
    #[serde(flatten)]
    pub figures: Figures,
    /// The least power of two under which 95% of its calls stayed.
    pub p95_under_ms: Option<f64>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Share {
    pub name: String,
    /// A tool's server. Null for a name that no server has, and in the other lists.
    pub server: Option<String>,
    #[serde(flatten)]
    pub figures: Figures,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Figures {
    /// Of every outcome.
    pub calls: i64,
    pub tool_errors: i64,
    pub denied: i64,
    pub failed: i64,
    pub mean_ms: Option<f64>,
}
