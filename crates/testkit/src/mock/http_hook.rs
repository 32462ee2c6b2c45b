//! HTTP as a script sees it.

use std::io;

use bytes::Bytes;
use futures_util::{Stream, StreamExt, TryStreamExt, stream, stream::BoxStream};
use http::{HeaderMap, Method, Uri, response};
use http_body_util::StreamBody;
use hyper::body::Frame;

use crate::Message;

#[derive(Clone, Debug)]
pub struct HttpRequest {
    pub method: Method,
    pub uri: Uri,
    pub headers: HeaderMap,
    pub body: Message,
}

impl HttpRequest {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The JSON-RPC response that gives this request a result.
    pub fn response(&self, result: impl std::fmt::Display) -> String {
        crate::message::response(self.body.raw_at("/id"), "result", result)
    }
}

pub(super) type Body = StreamBody<BoxStream<'static, io::Result<Frame<Bytes>>>>;

/// A response whose body is sent chunk by chunk.
pub struct HttpReply {
    head: response::Builder,
    body: BoxStream<'static, io::Result<Bytes>>,
}

impl HttpReply {
    pub fn status(status: u16) -> Self {
        Self { head: response::Builder::new().status(status), body: stream::empty().boxed() }
    }

    pub fn json(status: u16, body: impl Into<Bytes>) -> Self {
        Self::status(status).header("content-type", "application/json").chunk(body)
    }

    pub fn event_stream() -> Self {
        Self::status(200).header("content-type", "text/event-stream")
    }

    pub fn header(self, name: &str, value: &str) -> Self {
        Self { head: self.head.header(name, value), ..self }
    }

    pub fn chunk(self, bytes: impl Into<Bytes>) -> Self {
        self.chunks([bytes.into()])
    }

    /// The iterator is read as the peer reads, so it may be huge.
    pub fn chunks(self, chunks: impl IntoIterator<Item = Bytes, IntoIter: Send + 'static>) -> Self {
        self.then(stream::iter(chunks).map(Ok))
    }

    /// Holds the rest of the body back until `event`.
    pub fn pause(self, event: impl Future<Output = ()> + Send + 'static) -> Self {
        self.then(stream::once(event).filter_map(|()| async { None }))
    }

    /// Closes the socket in the middle of the body.
    pub fn cut(self) -> Self {
        self.then(stream::iter([Err(io::ErrorKind::ConnectionAborted.into())]))
    }

    pub(super) fn then(self, more: impl Stream<Item = io::Result<Bytes>> + Send + 'static) -> Self {
        Self { body: self.body.chain(more).boxed(), ..self }
    }

    pub(super) fn into_response(self) -> http::Response<Body> {
        // Yielding makes hyper write what it has, so chunks arrive apart and before a cut.
        let paced = self.body.then(|chunk| async {
            tokio::task::yield_now().await;
            chunk
        });
        self.head.body(StreamBody::new(paced.map_ok(Frame::data).boxed())).expect("a valid head")
    }
}
