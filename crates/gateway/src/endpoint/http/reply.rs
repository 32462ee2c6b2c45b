//! Answers in plain JSON where it can, and as an event stream where it must.

use std::time::Duration;

use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use http::{HeaderMap, HeaderValue, Response, StatusCode, header};
use tokio::time::timeout;
use wire::{Rope, sse};

use super::Body;
use crate::endpoint::exchange::{Exchange, Final, Turn};

/// Apps and proxies give up on a reply whose first byte is late.
const STREAM_AFTER: Duration = Duration::from_secs(3);
const KEEP_ALIVE_EVERY: Duration = Duration::from_secs(15);

/// The forms of reply that a client takes.
#[derive(Clone, Copy)]
pub struct Accepts {
    json: bool,
    pub stream: bool,
}

impl Accepts {
    pub fn of(headers: &HeaderMap) -> Self {
        let (mut json, mut stream) = (false, false);
        for range in headers
            .get_all(header::ACCEPT)
            .iter()
            .flat_map(|value| value.as_bytes().split(|byte| *byte == b','))
        {
            let range = range.split(|byte| *byte == b';').next().unwrap_or_default().trim_ascii();
            let is = |name: &str| range.eq_ignore_ascii_case(name.as_bytes());
            json |= is("application/json") || is("*/*") || is("application/*");
            stream |= is("text/event-stream");
        }
        // A client that does not name streams is unlikely to parse one.
        Self { json: json || !stream, stream }
    }
}

pub fn accepted() -> Response<Body> {
    let mut response = Response::new(Body::default());
    *response.status_mut() = StatusCode::ACCEPTED;
    response
}

pub(super) fn json(status: StatusCode, message: Rope) -> Response<Body> {
    let mut response = Response::new(message.into());
    *response.status_mut() = status;
    response
        .headers_mut()
        .insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}

/// A response that is already complete.
pub fn answer(accepts: Accepts, last: Final) -> Response<Body> {
    if accepts.json || last.status != StatusCode::OK {
        return json(last.status, last.message);
    }
    with_stream_headers(sse::message(last.message).into())
}

pub async fn respond(accepts: Accepts, mut exchange: impl Exchange) -> Response<Body> {
    let first = loop {
        match timeout(STREAM_AFTER, exchange.next()).await {
            Ok(Turn::Last(Some(last))) => return answer(accepts, last),
            Ok(Turn::Last(None)) if accepts.stream => return with_stream_headers(Body::default()),
            Ok(Turn::Last(None)) => return accepted(),
            _ if !accepts.stream => {}
            Ok(Turn::Say(message)) => break sse::message(message),
            Err(_) => break keep_alive(),
        }
    };
    let rest = stream::unfold(Some(exchange), |exchange| async {
        let mut exchange = exchange?;
        match exchange.next().await {
            Turn::Say(message) => Some((sse::message(message), Some(exchange))),
            Turn::Last(last) => Some((sse::message(last?.message), None)),
        }
    });
    event_stream(Some(first), rest)
}

/// A stream of ready-framed events. Without a first one it opens with a comment, so that proxies pass
/// the headers on at once.
pub fn event_stream(
    first: Option<Rope>,
    rest: impl Stream<Item = Rope> + Send + 'static,
) -> Response<Body> {
    let kept_alive = stream::unfold(Box::pin(rest), |mut rest| async {
        let next =
            timeout(KEEP_ALIVE_EVERY, rest.next()).await.unwrap_or_else(|_| Some(keep_alive()));
        Some((next?, rest))
    });
    with_stream_headers(Body::stream(
        stream::iter([first.unwrap_or_else(keep_alive)]).chain(kept_alive),
    ))
}

fn keep_alive() -> Rope {
    Bytes::from_static(sse::KEEP_ALIVE).into()
}

fn with_stream_headers(body: Body) -> Response<Body> {
    let mut response = Response::new(body);
    let headers = response.headers_mut();
    headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("text/event-stream"));
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-cache, no-transform"));
    headers.insert("x-accel-buffering", HeaderValue::from_static("no"));
    response
}

#[cfg(test)]
mod tests {
    use http_body_util::BodyExt;
    use tokio::time::Instant;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_quiet_stream_has_a_comment_at_once_and_every_fifteen_seconds() {
        let (mut body, start) = (event_stream(None, stream::pending()).into_body(), Instant::now());
        for second in [0, 15, 30] {
            let chunk = body.frame().await.unwrap().unwrap().into_data().ok().unwrap();
            assert_eq!(
                (&chunk.into_bytes()[..], start.elapsed().as_secs()),
                (&b":\n\n"[..], second)
            );
        }
    }
}
