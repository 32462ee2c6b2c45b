//! What is known of one call or action. Text that does not apply is empty.
//!
//! Blocks hold kinds and outcomes by position: to reorder them changes the stored format.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Row<'a> {
    pub label: Label<'a>,
    pub facts: Facts<'a>,
}

/// What many rows have in common.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Label<'a> {
    pub kind: Kind,
    pub outcome: Outcome,
    pub user: &'a str,
    pub app: &'a str,
    pub profile: &'a str,
    pub method: &'a str,
    pub server: &'a str,
    pub tool: &'a str,
    /// A prompt's name, a URI, or a path of the API.
    pub target: &'a str,
    pub decision: &'a str,
    pub rule: &'a str,
    pub detail: &'a str,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Facts<'a> {
    /// When it ended.
    pub at: i64,
    pub micros: u64,
    pub request_bytes: u64,
    pub result_bytes: u64,
    /// JSON, unless it was cut.
    pub arguments: &'a str,
    pub result: &'a str,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Kind {
    #[default]
    Call,
    Admin,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Outcome {
    #[default]
    Ok,
    ToolError,
    Denied,
    Failed,
    Cancelled,
}

impl Kind {
    pub const ALL: [Self; 2] = [Self::Call, Self::Admin];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Call => "call",
            Self::Admin => "admin",
        }
    }
}

impl Outcome {
    pub const ALL: [Self; 5] =
        [Self::Ok, Self::ToolError, Self::Denied, Self::Failed, Self::Cancelled];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::ToolError => "tool_error",
            Self::Denied => "denied",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
        }
    }
}
