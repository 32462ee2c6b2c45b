//! The inner shape of a call, which both edges translate to: a [`Call`] goes in; [`Event`]s and
//! exactly one [`Outcome`] come out. Dropping the future that runs a call cancels it.
//!
//! Nothing here names a revision or a transport, so N kinds of client and M kinds of server cost
//! N + M adapters.

mod events;
mod failure;
mod log_level;
pub mod task;

use std::sync::Arc;

pub use events::{Event, EventReceiver, Events, Question, events};
pub use failure::{Failure, FailureKind, Ran};
pub use log_level::LogLevel;

use crate::{ClientCapabilities, Json, Object, RpcError, headers::ParamHeader};

/// The app that makes a call.
#[derive(Clone, Debug, Default)]
pub struct Client {
    /// Equal only for calls that are known to come from one app. A stateless request has its own.
    pub id: u128,
    /// Its `clientInfo`.
    pub info: Option<Json>,
    pub capabilities: ClientCapabilities,
}

impl Client {
    /// The id of a request outside any session. A session's id is random in all its 128 bits.
    pub fn sessionless_id(random: u64) -> u128 {
        random.into()
    }

    /// Whether nothing tells the two apart. Without sessions, that is all that can be known.
    pub fn resembles(&self, other: &Self) -> bool {
        let is_sessionless = |client: &Self| u64::try_from(client.id).is_ok();
        self.id == other.id
            || (is_sessionless(self) && is_sessionless(other) && self.info == other.info)
    }
}

#[derive(Clone, Debug)]
pub struct Call {
    pub method: &'static str,
    /// Without `_meta`, `inputResponses` and `requestState`; names and URIs are the server's own.
    pub params: Object,
    /// The caller's `_meta`, without the keys that describe one hop.
    pub meta: Object,
    pub client: Arc<Client>,
    pub wants_progress: bool,
    /// The least severe log lines that the caller wants; `None` for none.
    pub log_level: Option<LogLevel>,
    /// The arguments that the tool wants mirrored in HTTP headers.
    pub param_headers: Option<Arc<[ParamHeader]>>,
    /// Set when the call is a retry after [`Outcome::InputRequired`].
    pub round: Option<Round>,
    pub tasks: task::Taking,
    /// Set when the server may answer with a task: the settings to ask for.
    pub as_task: Option<Json>,
}

impl Call {
    /// A call of the gateway's own, which wants no events.
    pub fn new(method: &'static str, params: Object) -> Self {
        Self {
            method,
            params,
            meta: Object::new(),
            client: Arc::default(),
            wants_progress: false,
            log_level: None,
            param_headers: None,
            round: None,
            tasks: task::Taking::Unaware,
            as_task: None,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Round {
    /// `inputResponses`, as the client wrote them.
    pub responses: Option<Json>,
    /// The server's own `requestState`.
    pub state: Option<Json>,
}

#[derive(Clone, Debug)]
pub enum Outcome {
    /// The server's result, whole, `isError` or not, but for `"resultType": "complete"` and the keys of
    /// `_meta` that describe one hop.
    Result(Object),
    /// The server's JSON-RPC error, whole. A missing resource has the handshake era's code, which is
    /// the unambiguous one.
    Error(RpcError),
    /// The server keeps nothing, and wants the call again with answers. This is its result, with
    /// `inputRequests`, `requestState` or both, and without `resultType`.
    InputRequired(Object),
    /// The call goes on as a task; or, for a call about a task, how it stands.
    Task(Box<task::Task>),
    /// The gateway could not finish the call.
    Failed(Failure),
}

impl From<Failure> for Outcome {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}
