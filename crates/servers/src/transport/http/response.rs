use std::future::poll_fn;

use bytes::Bytes;
use http::{HeaderMap, StatusCode, header};
use hyper::body::{Body, Incoming};
use wire::Gather;

use super::{EVENT_STREAM, pool::Pool, socket::Socket};
use crate::fault::{Fault, root_cause};

/// A response being read. Dropping it closes its socket, which is how a stateless call is cancelled.
pub(crate) struct Response<'a> {
    pub status: StatusCode,
    pub headers: HeaderMap,
    body: Incoming,
    socket: Box<Socket>,
    pool: &'a Pool,
}

impl<'a> Response<'a> {
    pub(super) fn new(
        response: http::Response<Incoming>,
        socket: Box<Socket>,
        pool: &'a Pool,
    ) -> Self {
        let (head, body) = response.into_parts();
        Self { status: head.status, headers: head.headers, body, socket, pool }
    }

    pub fn is_event_stream(&self) -> bool {
        let expected = EVENT_STREAM;
        let given = self.headers.get(header::CONTENT_TYPE).map(|value| value.as_bytes());
        let start = given.and_then(|given| given.get(..expected.len()));
        self.status.is_success()
            && start.is_some_and(|start| start.eq_ignore_ascii_case(expected.as_bytes()))
    }

    pub fn is_compressed(&self) -> bool {
        self.headers.get(header::CONTENT_ENCODING).is_some_and(|coding| coding != "identity")
    }

    pub async fn chunk(&mut self) -> Result<Option<Bytes>, Fault> {
        let chunk = poll_fn(|context| self.socket.poll_chunk(&mut self.body, context)).await;
        chunk.transpose().map_err(|error| Fault::Lost(root_cause(&error)))
    }

    /// The whole body, which is not copied if it came in one piece.
    pub async fn bytes(&mut self, limit: usize) -> Result<Bytes, Fault> {
        let overflow = |why| Fault::overflow(why, limit);
        let mut whole =
            Gather::expecting(limit, self.body.size_hint().lower()).map_err(overflow)?;
        while !self.body.is_end_stream()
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
