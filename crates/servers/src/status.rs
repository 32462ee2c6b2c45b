//! What an operator is told about a server.

use std::time::{Duration, SystemTime};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wire::Revision;

use crate::Transport;

/// Whether a server should run. Nothing else decides that, not even `enabled` in its config.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Desired {
    Enabled,
    Disabled,
    AwaitingApproval,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Starting,
    /// Also when all its connections have stopped for being idle.
    Ready,
    /// It cannot be connected to, or has stopped answering.
    Failed,
    /// Its process was ready and ended, not for the first time of late.
    Exited,
    Restarting,
    Disabling,
    Disabled,
    AwaitingApproval,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Restart,
    Enable,
    Disable,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Status {
    pub state: State,
    pub desired: Desired,
    pub applied: Desired,
    pub pending: Option<Action>,
    pub transport: Option<Transport>,
    pub revision: Option<Revision>,
    pub connections: usize,
    /// In flight.
    pub calls: usize,
    /// Kept after the server has recovered.
    pub last_error: Option<LastError>,
    /// When it last came up. `None` while it is disabled.
    pub started_at: Option<SystemTime>,
    /// When `state` last changed.
    pub changed_at: SystemTime,
    pub time_to_start: Option<Duration>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LastError {
    pub message: String,
    /// The end of what that process wrote. For the operator only: it may hold secrets.
    pub stderr: String,
    pub at: SystemTime,
}

impl Desired {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Enabled => "enabled",
            Self::Disabled => "disabled",
            Self::AwaitingApproval => "awaiting_approval",
        }
    }
}

impl State {
    pub const ALL: [Self; 8] = [
        Self::Starting,
        Self::Ready,
        Self::Failed,
        Self::Exited,
        Self::Restarting,
        Self::Disabling,
        Self::Disabled,
        Self::AwaitingApproval,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Starting => "starting",
            Self::Ready => "ready",
            Self::Failed => "failed",
            Self::Exited => "exited",
            Self::Restarting => "restarting",
            Self::Disabling => "disabling",
            Self::Disabled => "disabled",
            Self::AwaitingApproval => "awaiting_approval",
        }
    }

    pub fn is_down(self) -> bool {
        matches!(self, Self::Failed | Self::Exited)
    }
}

impl Action {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Restart => "restart",
            Self::Enable => "enable",
            Self::Disable => "disable",
        }
    }
}
