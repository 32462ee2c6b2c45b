use std::{future::poll_fn, sync::Arc};

use bytes::Bytes;
use http::{HeaderMap, StatusCode, header};
use hyper::body::{Body, Incoming};
use wire::{Account, Gather};

use super::{EVENT_STREAM, Target, gzip::Gunzip, pool::Pool, socket::Socket};
use crate::fault::{Fault, root_cause};

/// After this many bytes other tasks get a turn, and so does the call's own timer.
const TURN: usize = 1 << 20;

/// A response being read. Dropping it closes its socket, which is how a stateless call is cancelled.
pub(crate) struct Response<'a> {
    pub status: StatusCode,
    pub headers: HeaderMap,
    /// Where it came from, after any redirects.
    pub(super) source: Arc<Target>,
    body: Incoming,
    /// An error waits for a reader, since many a response matters only for its status.
    gunzip: Result<Option<Box<Gunzip>>, Box<Fault>>,
    socket: Box<Socket>,
    pool: &'a Pool,
    read_this_turn: usize,
}

impl<'a> Response<'a> {
    pub(super) fn new(
        response: http::Response<Incoming>,
        source: Arc<Target>,
        socket: Box<Socket>,
        pool: &'a Pool,
    ) -> Self {
        let (head, body) = response.into_parts();
        let coding = head.headers.get(header::CONTENT_ENCODING);
        let gunzip = coding.map_or(Ok(None), Gunzip::for_coding).map_err(Box::new);
        let (status, headers) = (head.status, head.headers);
        Self { status, headers, source, body, gunzip, socket, pool, read_this_turn: 0 }
    }

    pub fn is_event_stream(&self) -> bool {
        let expected = EVENT_STREAM;
        let given = self.headers.get(header::CONTENT_TYPE).map(|value| value.as_bytes());
        let start = given.and_then(|given| given.get(..expected.len()));
        self.status.is_success()
            && start.is_some_and(|start| start.eq_ignore_ascii_case(expected.as_bytes()))
    }

    /// The next piece of the body, decoded.
    pub async fn chunk(&mut self) -> Result<Option<Bytes>, Fault> {
        let Self { socket, body, gunzip, read_this_turn, .. } = self;
        let gunzip = match gunzip {
            Ok(None) => {
                if *read_this_turn > TURN {
                    *read_this_turn = 0;
                    tokio::task::yield_now().await;
                }
                let chunk = read(socket, body).await?;
                *read_this_turn += chunk.as_ref().map_or(0, Bytes::len);
                return Ok(chunk);
            }
            Ok(Some(gunzip)) => gunzip,
            Err(fault) => return Err(Fault::clone(fault)),
        };
        if gunzip.input.is_empty() {
            match read(socket, body).await? {
                Some(input) => gunzip.input = input,
                None => return gunzip.finish().map(|()| None),
            }
        } else {
            // One read may hold seconds of work.
            tokio::task::yield_now().await;
        }
        gunzip.step().map(Some)
    }

    /// The whole body, which is not copied if it came in one piece.
    pub async fn bytes(&mut self, limit: usize) -> Result<Bytes, Fault> {
        self.bytes_sent_by(limit, None).await
    }

    /// As [`bytes`](Self::bytes), charging a large body to its sender too.
    pub async fn bytes_sent_by(
        &mut self,
        limit: usize,
        sender: Option<&Arc<Account>>,
    ) -> Result<Bytes, Fault> {
        let overflow = |why| Fault::overflow(why, limit);
        let mut whole =
            Gather::expecting(limit, self.body.size_hint().lower()).map_err(overflow)?;
        if let Some(sender) = sender {
            whole = whole.sent_by(|| sender.clone());
        }
        let is_plain = matches!(self.gunzip, Ok(None));
        while !(is_plain && self.body.is_end_stream())
            && let Some(chunk) = self.chunk().await?
        {
            whole.push(chunk).map_err(overflow)?;
        }
        Ok(whole.finish())
    }

    /// Gives the socket back, to be used again once the rest of this response has passed.
    pub fn release(self) {
        let unread = Some(self.body).filter(|body| !body.is_end_stream());
        self.pool.put(self.socket, unread);
    }
}

async fn read(socket: &mut Socket, body: &mut Incoming) -> Result<Option<Bytes>, Fault> {
    let chunk = poll_fn(|context| socket.poll_chunk(body, context)).await;
    chunk.transpose().map_err(|error| Fault::Lost(root_cause(&error)))
}
