//! The task id that clients get. It holds all that finding the task takes, so it outlives the gateway.

use auth::Sealer;
use wire::{Json, User, call::task::Task};

const PURPOSE: &str = "task";

#[derive(Clone)]
pub struct Ticket {
    /// The rest, sealed to the user.
    pub id: String,
    pub server: String,
    /// The server's own name for the tool.
    pub tool: String,
    /// The server's own id. `None` if it answered at once, and the gateway keeps the result.
    pub own_id: Option<String>,
    born: String,
}

impl Ticket {
    pub fn issue(
        sealer: &Sealer,
        user: &User,
        server: &str,
        tool: &str,
        own: Option<&Task>,
    ) -> Self {
        let (server, tool) = (server.to_owned(), tool.to_owned());
        let (own_id, born) = (own.map(|task| task.id.clone()), own.map(birth).unwrap_or_default());
        let id = sealer.seal(PURPOSE, user, Json::of(&(&server, &tool, &own_id, &born)).as_bytes());
        Self { id, server, tool, own_id, born }
    }

    pub fn open(sealer: &Sealer, user: &User, id: &str) -> Option<Self> {
        let plain = sealer.open(PURPOSE, user, id.as_bytes())?;
        let (server, tool, own_id, born) = serde_json::from_slice(&plain).ok()?;
        Some(Self { id: id.into(), server, tool, own_id, born })
    }

    /// A server that counts its tasks starts again after a restart, and the id is then someone else's.
    pub fn is_for(&self, task: &Task) -> bool {
        self.born == birth(task)
    }
}

/// To the second, since a server's store may keep fewer digits than it first reported.
fn birth(task: &Task) -> String {
    let created = task.rest.str("createdAt").unwrap_or_default();
    created.chars().take("2025-11-25T10:30:00".len()).collect()
}
