//! Where a mock's messages go.

use std::{
    fmt::{self, Display},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use bytes::Bytes;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::{Process, pipe::Order};
use crate::{Message, Revision, message, revision::is_stateless, within};

/// One piece of output, which each transport frames in its own way.
pub(super) enum Frame {
    Message(String),
    /// The message that ends a request.
    Reply(String),
    Bytes(Bytes),
    /// For a process only.
    Order(Order),
    Cut,
}

#[derive(Clone)]
pub(super) struct Outlet(mpsc::UnboundedSender<Frame>);

impl Outlet {
    pub fn new() -> (Self, mpsc::UnboundedReceiver<Frame>) {
        let (sender, receiver) = mpsc::unbounded_channel();
        (Self(sender), receiver)
    }

    /// As on a real network, what is sent after the peer has left is lost.
    pub fn send(&self, frame: Frame) {
        self.0.send(frame).ok();
    }

    pub async fn closed(&self) {
        self.0.closed().await;
    }

    fn is_open(&self) -> bool {
        !self.0.is_closed()
    }
}

pub(super) fn unique_number() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// A process, a session or an HTTP+SSE stream. Equal only to itself.
#[derive(Clone)]
pub struct Connection {
    pub id: u64,
    process: Option<Process>,
    pub(super) state: Arc<Mutex<State>>,
    pub(super) over: CancellationToken,
}

#[derive(Default)]
pub(super) struct State {
    pub initialized: bool,
    /// Carries messages that belong to no request.
    pub push: Option<Outlet>,
    /// The open `subscriptions/listen` requests.
    pub listens: Vec<(Message, Outlet)>,
}

impl Connection {
    pub(super) fn new(process: Option<Process>) -> Self {
        Self { id: unique_number(), process, state: Arc::default(), over: CancellationToken::new() }
    }

    pub fn process(&self) -> &Process {
        self.process.as_ref().expect("a stdio connection")
    }

    pub fn is_open(&self) -> bool {
        !self.over.is_cancelled()
    }

    /// Waits for the end of its input, the deletion of its session or the loss of its stream.
    pub async fn closed(&self) {
        within("a connection to the mock to close", self.over.cancelled()).await;
    }

    /// Kills the process, or forgets the session.
    pub fn end(&self) {
        self.over.cancel();
        self.cut_streams();
    }

    pub(super) fn cut_streams(&self) {
        let state = &mut *self.state.lock();
        let listens = state.listens.drain(..).map(|(_, outlet)| outlet);
        listens.chain(state.push.take()).for_each(|outlet| outlet.send(Frame::Cut));
    }

    /// Sends any message outside a request, on stdout or the GET stream.
    pub fn push(&self, message: impl Display) {
        if let Some(push) = &self.state.lock().push {
            push.send(Frame::Message(message.to_string()));
        }
    }

    pub fn notify(&self, revision: Revision, method: &str, params: impl Display) {
        let params = params.to_string();
        if !is_stateless(revision) {
            return self.push(message::notification(method, params));
        }
        for (listen, outlet) in &self.state.lock().listens {
            if admits(&listen["params"]["notifications"], method, &Message::new(&params)) {
                outlet.send(on_subscription(listen, method, &params));
            }
        }
    }

    pub(super) fn is_listening(&self, revision: Revision) -> bool {
        let state = self.state.lock();
        if is_stateless(revision) {
            state.listens.iter().any(|(_, outlet)| outlet.is_open())
        } else {
            state.push.as_ref().is_some_and(Outlet::is_open)
        }
    }
}

pub(super) fn on_subscription(listen: &Message, method: &str, params: &str) -> Frame {
    let path = ["_meta", "io.modelcontextprotocol/subscriptionId"];
    let params = message::with_default(params, &path, listen.raw_at("/id"));
    Frame::Message(message::notification(method, params))
}

fn admits(filter: &Value, method: &str, params: &Value) -> bool {
    match method.split('/').collect::<Vec<_>>()[..] {
        [_, list, "list_changed"] => filter[format!("{list}ListChanged")] == true,
        [_, "resources", "updated"] => filter["resourceSubscriptions"]
            .as_array()
            .is_some_and(|uris| uris.contains(&params["uri"])),
        _ => true,
    }
}

impl PartialEq for Connection {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "connection {}", self.id)
    }
}
