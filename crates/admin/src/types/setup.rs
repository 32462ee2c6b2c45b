//! How a person connects their apps.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The endpoints that let the caller in.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Profiles {
    /// Whether `/mcp` itself is closed to their key.
    pub confined: bool,
    pub profiles: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct InProfile {
    /// By default `/mcp` itself.
    pub profile: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct AppSetups {
    /// The MCP endpoint.
    pub url: String,
    pub apps: Vec<AppSetup>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct AppSetup {
    pub name: String,
    pub by_key: Steps,
    /// Null if the gateway lets no app sign in.
    pub by_sign_in: Option<Steps>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Steps {
    pub before: String,
    /// What to copy.
    pub config: String,
    pub after: String,
}
