//! Definitions that are withheld until an admin accepts them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Pins {
    /// In config order.
    pub servers: Vec<ServerPins>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ServerPins {
    pub server: String,
    /// `on`, `off` or `hold_new`.
    pub mode: String,
    /// How many definitions are pinned.
    pub pinned: usize,
    /// Stands for all of `changes`.
    pub digest: String,
    pub changes: Vec<Change>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Change {
    /// The server's own name for it; null for the server's instructions.
    pub tool: Option<String>,
    /// `changed`, `new`, `no_room` or `unstored`.
    pub reason: String,
    /// Whose own connections offer it; empty if anyone would be offered it.
    pub users: Vec<String>,
    pub digest: String,
    /// Lines that start with `-`, `+` or a space. Only where one server's pins are asked for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub diff: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Accept {
    /// That of the change which was shown, or of all the server's.
    pub digest: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Accepted {
    pub accepted: Vec<Change>,
}
