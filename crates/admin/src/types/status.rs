//! How the servers stand.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use servers::{Action, Desired, State};

#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Status {
    /// In config order.
    pub servers: Vec<Server>,
    pub stray_vetoes: Vec<StrayVeto>,
    /// Why the config on disk is not the one in force. For admins.
    pub reload_error: Option<String>,
    /// For admins.
    pub warnings: Vec<String>,
    /// Null unless the gateway is a replica.
    pub replicas: Option<Replicas>,
    pub search: Search,
}

/// How tools are ranked right now.
#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Search {
    pub mode: SearchMode,
    /// Why. Admins also get the cause of a failure.
    pub detail: String,
    /// Whether any profile has `mode = "search"`.
    pub in_use: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SearchMode {
    Lexical,
    Hybrid,
}

#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Replicas {
    /// The one that answered, and whose servers these are.
    pub id: String,
    /// How many take calls.
    pub alive: usize,
}

#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Server {
    pub name: String,
    pub state: State,
    pub desired: Desired,
    /// It follows `desired` once the calls in flight have finished.
    pub applied: Desired,
    pub pending: Option<Action>,
    /// The scopes in which it is switched off.
    pub vetoes: Vec<Scope>,
    /// `stdio`, `http` or `sse`.
    pub transport: Option<String>,
    /// The negotiated revision of MCP.
    pub revision: Option<String>,
    /// Whether each person connects an account of their own, and sees their own tools.
    pub needs_account: bool,
    pub tool_count: usize,
    /// As clients see them.
    pub tools: Vec<String>,
    /// When it last came up.
    pub started_at: Option<String>,
    /// When `state` last changed.
    pub changed_at: String,
    /// For admins.
    pub details: Option<Details>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Details {
    /// The file that defines the server.
    pub source: String,
    pub enabled_in_file: bool,
    /// Live processes or sessions.
    pub connections: usize,
    /// In flight.
    pub calls: usize,
    pub seconds_to_start: Option<f64>,
    /// Kept after the server has recovered.
    pub last_error: Option<LastError>,
    /// Null for the operator's own servers.
    pub workspace: Option<Workspace>,
    /// What its pins keep from clients.
    pub withheld: Vec<super::pins::Change>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LastError {
    pub message: String,
    /// The end of what that process wrote.
    pub stderr: String,
    pub at: String,
}

#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Workspace {
    pub approved: bool,
    /// A hash of all that affects execution.
    pub digest: String,
    /// What would run. It is a stranger's text: show it as text only.
    pub preview: Vec<Line>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Line {
    pub label: String,
    pub value: String,
}

/// A veto that matches no configured server.
#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StrayVeto {
    pub server: String,
    pub scope: Scope,
}

/// For whom a server is switched off or on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    #[default]
    Global,
    Profile(String),
    User(String),
    /// The caller's own user. In requests only.
    Me,
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Global => f.write_str("everyone"),
            Self::Profile(name) => write!(f, "profile {name}"),
            Self::User(name) => write!(f, "user {name}"),
            Self::Me => f.write_str("you"),
        }
    }
}
