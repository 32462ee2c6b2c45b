//! The gateway over stdio. Messages pass as the bytes they are; the bridge adds what Streamable HTTP
//! asks of a client, in whichever era the app speaks.
//!
//! | Module | Its job |
//! |---|---|
//! | `link` | One HTTP exchange with the gateway, and the lines that go to the app. |
//! | `handshake` | The session, its GET stream, and their renewal after a restart. |
//! | `stateless` | The `Mcp-*` headers, and listens that outlast a restart. |

mod handshake;
mod link;
mod stateless;

use std::{collections::HashMap, sync::Arc, time::Duration};

use bytes::{Bytes, BytesMut};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    sync::{mpsc, oneshot},
    task::JoinSet,
    time::timeout,
};
use wire::{Json, Line, LineSplitter, Message, Payload, Rope, RpcError, code, method};

use self::{handshake::Handshake, link::Link, stateless::Stateless};
use crate::{error::Error, process::StopSignals, remote::Remote};

/// Above any gateway's `max_message`, which is the limit that counts.
const MAX_MESSAGE: usize = 256 << 20;
const MAX_IN_FLIGHT: usize = 4096;
/// How long calls get to finish once the app has closed our stdin.
const LAST_REPLIES: Duration = Duration::from_secs(10);
const LAST_WRITES: Duration = Duration::from_secs(2);

pub async fn serve(remote: &Remote) -> Result<(), Error> {
    let mut signals = StopSignals::catch().map_err(Error::io("catch signals"))?;
    let (output, lines) = mpsc::channel(64);
    let link = Arc::new(Link::new(remote, output)?);
    let writer = tokio::spawn(write_lines(lines));
    let mut bridge = Bridge {
        handshake: Arc::new(Handshake::new(link.clone())),
        stateless: Arc::new(Stateless::new(link.clone())),
        link: link.clone(),
        calls: JoinSet::new(),
        streams: JoinSet::new(),
        cancels: HashMap::new(),
    };
    let outcome = tokio::select! {
        outcome = bridge.read_lines() => outcome,
        () = link.app_left() => Ok(()),
        () = signals.next() => Ok(()),
    };
    bridge.close().await;
    drop(link);
    let _ = timeout(LAST_WRITES, writer).await;
    outcome
}

async fn write_lines(mut lines: mpsc::Receiver<Rope>) -> std::io::Result<()> {
    let mut stdout = tokio::io::stdout();
    while let Some(message) = lines.recv().await {
        stdout.write_all_buf(&mut message.into_line()).await?;
        stdout.flush().await?;
    }
    Ok(())
}

struct Bridge {
    link: Arc<Link>,
    handshake: Arc<Handshake>,
    stateless: Arc<Stateless>,
    calls: JoinSet<()>,
    /// These have no end to wait for.
    streams: JoinSet<()>,
    /// By request id. Each takes the notification that cancels its request.
    cancels: HashMap<String, oneshot::Sender<Bytes>>,
}

impl Bridge {
    async fn read_lines(&mut self) -> Result<(), Error> {
        let (mut stdin, mut lines) = (tokio::io::stdin(), LineSplitter::new(MAX_MESSAGE));
        let mut is_open = true;
        while is_open {
            let mut chunk = BytesMut::with_capacity(64 << 10);
            is_open = stdin.read_buf(&mut chunk).await.map_err(Error::io("read stdin"))? > 0;
            lines.push(if is_open { chunk.freeze() } else { Bytes::from_static(b"\n") });
            while let Some(line) = lines.next_line() {
                match line {
                    Line::Whole(line) if line.trim_ascii().is_empty() => {}
                    Line::Whole(line) => self.relay(line).await,
                    Line::TooLong(_) => {
                        let error =
                            RpcError::new(code::INVALID_REQUEST, "the message is too large");
                        self.link.answer(&Json::NULL, Err(error)).await;
                    }
                }
            }
        }
        let finished = async { while self.calls.join_next().await.is_some() {} };
        let _ = timeout(LAST_REPLIES, finished).await;
        Ok(())
    }

    async fn relay(&mut self, line: Bytes) {
        while self.calls.try_join_next().or_else(|| self.streams.try_join_next()).is_some() {}
        self.cancels.retain(|_, cancel| !cancel.is_closed());
        let handshake = self.handshake.clone();
        let ids = match Payload::parse(line.clone()) {
            Err(error) => {
                let id = error.id().cloned().unwrap_or(Json::NULL);
                return self.link.answer(&id, Err((&error).into())).await;
            }
            Ok(Payload::One(Message::Request { id, method, params })) => {
                return self.request(link::Request { id, method, params, line }).await;
            }
            Ok(Payload::One(Message::Notification { method, params })) => {
                let id = params.get("requestId").filter(|_| method == method::CANCELLED);
                if let Some(cancel) = id.and_then(|id| self.cancels.remove(&link::key(&id))) {
                    return drop(cancel.send(line));
                }
                Vec::new()
            }
            Ok(Payload::One(Message::Response { .. })) => Vec::new(),
            Ok(Payload::Batch(messages)) => {
                let id = |message| match message {
                    Ok(Message::Request { id, .. }) => Some(id),
                    _ => None,
                };
                messages.into_iter().filter_map(id).collect()
            }
        };
        self.calls.spawn(async move { handshake.forward(line, ids).await });
    }

    async fn request(&mut self, request: link::Request) {
        let (handshake, stateless) = (self.handshake.clone(), self.stateless.clone());
        if self.calls.len() + self.streams.len() >= MAX_IN_FLIGHT {
            let error = RpcError::new(code::INTERNAL_ERROR, "too many requests are in flight");
            return self.link.answer(&request.id, Err(error)).await;
        }
        if request.method == method::INITIALIZE {
            // Awaited here, because the lines that follow need its session.
            if handshake.initialize(request).await {
                self.streams.shutdown().await;
                self.streams.spawn(async move { handshake.follow_stream().await });
            }
            return;
        }
        let (cancel, cancelled) = oneshot::channel();
        self.cancels.insert(link::key(&request.id), cancel);
        let cancelled = async {
            match cancelled.await {
                Ok(notification) => notification,
                Err(_) => std::future::pending().await,
            }
        };
        if request.revision().is_none() {
            self.calls.spawn(async move { handshake.request(request, cancelled).await });
            return;
        }
        let tasks =
            if request.method == method::LISTEN { &mut self.streams } else { &mut self.calls };
        // Hanging up is what cancels a stateless request.
        tasks.spawn(async move {
            tokio::select! {
                biased;
                _ = cancelled => {}
                () = stateless.request(request) => {}
            }
        });
    }

    async fn close(mut self) {
        self.streams.shutdown().await;
        self.calls.shutdown().await;
        let _ = timeout(LAST_WRITES, self.handshake.end()).await;
    }
}
