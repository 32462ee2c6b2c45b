//! The inner shape of a task: a tool call that goes on after its request was answered.
//!
//! A server takes three calls about one, each with `taskId` in its params:
//!
//! | Method | Further params | Outcome |
//! |---|---|---|
//! | `tasks/get` | | [`Outcome::Task`] |
//! | `tasks/update` | [`ANSWERS`] and [`REFUSALS`] | An empty result |
//! | `tasks/cancel` | | An empty result |

use std::time::Duration;

use super::Outcome;
use crate::{Json, Object, RpcError, code};

pub const ID: &str = "taskId";
/// Results, by the keys of [`Task::questions`].
pub const ANSWERS: &str = "inputResponses";
/// JSON-RPC errors, by the same keys.
pub const REFUSALS: &str = "refusals";

#[derive(Clone, Debug)]
pub struct Task {
    pub id: String,
    pub status: Status,
    /// How long after its creation it may be forgotten; `None` for never.
    pub ttl: Option<Duration>,
    pub poll_interval: Option<Duration>,
    /// Its other members, as the server wrote them.
    pub rest: Object,
    /// The open questions by key, each with `method` and `params`.
    pub questions: Object,
    /// What the call came to. Always there for a completed or failed task, if the caller of
    /// `tasks/get` is [`Taking::Welcome`].
    pub end: Option<Outcome>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Working,
    InputRequired,
    Completed,
    /// With a JSON-RPC error, or with an `isError` result.
    Failed,
    Cancelled,
}

/// How a caller takes a task in place of a result.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Taking {
    /// It wants a result, and has no way to say whether it knows tasks.
    #[default]
    Unaware,
    /// It wants a result, and said so by leaving tasks out of its capabilities.
    Declined,
    /// It takes either, and finds a task's questions and end in `tasks/get`.
    Welcome,
    /// It takes only a task, with these settings, and asks for the end separately.
    Wanted(Json),
}

/// Whether a tool runs as a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Support {
    Never,
    /// If its caller asks.
    Optional,
    Required,
    /// Its server decides on each call.
    ServersChoice,
}

impl Status {
    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Working | Self::InputRequired)
    }
}

impl Task {
    /// A copy without the end, which keeps no message's buffer alive.
    pub fn summary(&self) -> Self {
        let detached = |object: &Object| object.to_json().detached().object().unwrap_or_default();
        let (rest, questions) = (detached(&self.rest), detached(&self.questions));
        Self { id: self.id.clone(), rest, questions, end: None, ..*self }
    }
}

impl From<Task> for Outcome {
    fn from(task: Task) -> Self {
        Self::Task(Box::new(task))
    }
}

/// One answer for every cause, so that it tells nobody about another user's tasks.
pub fn unknown() -> RpcError {
    RpcError::new(code::INVALID_PARAMS, "The task is unknown or has expired")
}
