//! Steering one server.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::status::{Scope, Server};

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Restart {
    /// Answer only once no action is pending.
    pub wait: bool,
}

/// Enables or disables.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Switch {
    pub scope: Scope,
    /// Write `enabled` to the server's file. For the global scope only.
    pub save: bool,
    /// Answer only once no action is pending.
    pub wait: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Approve {
    /// That of the preview which was shown.
    pub digest: String,
    /// Answer only once no action is pending.
    #[serde(default)]
    pub wait: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Steered {
    /// Null if it is not configured, as when a stray veto was lifted.
    pub server: Option<Server>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Logs {
    /// The end of what the server's processes wrote.
    pub stderr: String,
}
