//! Calls that wait for approval.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Approvals {
    /// Oldest first.
    pub approvals: Vec<Approval>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Approval {
    pub id: String,
    /// The caller.
    pub user: String,
    pub server: String,
    pub method: String,
    /// The server's own name for the tool or prompt.
    pub name: Option<String>,
    /// Null if the default policy asks.
    pub rule: Option<String>,
    /// The rule's message.
    pub message: Option<String>,
    /// Null if the caller or an admin decides.
    pub approvers: Option<Vec<String>>,
    /// Whether the reader may. Every reader may deny.
    pub may_approve: bool,
    pub created_at: String,
    pub expires_at: String,
    /// JSON as text, with hidden characters spelt out. Only when one call is asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub arguments: Option<String>,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Deny {
    /// The caller is told it.
    pub reason: Option<String>,
}
