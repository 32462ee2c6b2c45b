//! Moving messages: over a child's pipes, Streamable HTTP, or HTTP+SSE.

pub(crate) mod http;
mod incoming;
pub(crate) mod sse;
pub(crate) mod stdio;
mod streamable;

use std::{fmt, sync::Arc};

use wire::{Account, Json, Message, Rope};

pub(crate) use self::{
    http::Endpoint,
    incoming::our_id,
    streamable::{Outgoing, Streamable},
};
use crate::fault::Fault;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Transport {
    Stdio,
    Http,
    Sse,
}

impl fmt::Display for Transport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Stdio => "stdio",
            Self::Http => "http",
            Self::Sse => "sse",
        })
    }
}

/// Where a transport delivers. No method may wait: a reader serves every call on its connection.
pub(crate) trait Inbox: Send + Sync {
    /// `stream` is the id of the request on whose HTTP response the message came.
    fn receive(&self, message: Message, stream: Option<u64>);
    /// The reply to a request came, but cannot be used.
    fn reject(&self, id: u64, fault: Fault);
    /// A request of the server's came, but cannot be used.
    fn refuse(&self, id: &Json, fault: &Fault);
    /// Nothing more will come.
    fn close(&self, fault: Fault);
    /// Output that is no message.
    fn skip(&self, output: &[u8]);
    /// What the server's large messages are charged to.
    fn account(&self) -> &Arc<Account>;
}

/// The sending side of an open transport.
pub(crate) enum Link {
    Stdio(stdio::Input),
    Http(Box<Streamable>),
    Sse(sse::Poster),
}

impl Link {
    pub fn transport(&self) -> Transport {
        match self {
            Self::Stdio(_) => Transport::Stdio,
            Self::Http(_) => Transport::Http,
            Self::Sse(_) => Transport::Sse,
        }
    }

    /// Hands a message over, without waiting for any reply to it.
    pub async fn send(&self, message: Rope) -> Result<(), Fault> {
        match self {
            Self::Stdio(input) => input.send(message),
            Self::Http(http) => http.send(message).await,
            Self::Sse(poster) => poster.send(message).await,
        }
    }

    /// Closes sockets that have long been unused.
    pub fn sweep(&self) {
        match self {
            Self::Stdio(_) => {}
            Self::Http(http) => http.sweep(),
            Self::Sse(poster) => poster.sweep(),
        }
    }
}
