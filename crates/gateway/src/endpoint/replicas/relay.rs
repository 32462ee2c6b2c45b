//! Passes another replica's response on as it is, and mends the end of one that breaks off.

use bytes::{Bytes, BytesMut};
use futures_util::stream;
use http::{Response, header};
use http_body::Body as _;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use wire::{Rope, sse};

use super::{Arrival, unanswered::Unanswered};
use crate::{
    cluster::{Peer, Undelivered},
    endpoint::{
        Body, Route,
        http::{lasting, until},
    },
};

/// A response up to this size is passed on only once it is whole. A larger one waits where it is
/// charged to its user.
const HELD_BYTES: u64 = 256 << 10;

struct Flow {
    body: Incoming,
    peer: Peer,
    /// For an event stream: the start of an event whose end has not come.
    partial: Option<BytesMut>,
    unanswered: Option<Unanswered>,
}

impl Arrival<'_> {
    pub(super) async fn relay(
        &self,
        peer: &Peer,
        response: Response<Incoming>,
    ) -> Result<Response<Body>, Undelivered> {
        let (head, body) = response.into_parts();
        if body.size_hint().exact().is_some_and(|size| size <= HELD_BYTES) {
            let whole = peer.gone.run_until_cancelled(body.collect()).await.and_then(Result::ok);
            let whole = Rope::from(whole.ok_or(Undelivered::Lost)?.to_bytes());
            return Ok(Response::from_parts(head, whole.into()));
        }
        let is_events = !head.headers.contains_key(header::CONTENT_LENGTH);
        let flow = Flow {
            body,
            peer: Peer { gone: peer.gone.child_token(), ..peer.clone() },
            partial: is_events.then(BytesMut::new),
            unanswered: (is_events && !self.is_open_ended()).then(|| self.unanswered()),
        };
        let chunks = stream::unfold(Some(flow), async |flow| flow?.next().await);
        let response = Response::from_parts(head, Body::stream(chunks));
        if !self.is_open_ended() {
            return Ok(response);
        }
        // The client opens it again through another replica. A pipe, which cannot be, ends last.
        let (gateway, route) = (self.endpoint.gateway.clone(), self.line.route);
        let end = async move {
            match route {
                Route::Sse => gateway.calls.wait().await,
                _ => gateway.stopping().await,
            }
        };
        Ok(lasting(until(end, response)))
    }
}

impl Flow {
    async fn next(mut self) -> Option<(Rope, Option<Self>)> {
        while let Some(frame) = self.peer.gone.run_until_cancelled(self.body.frame()).await {
            let Ok(frame) = frame? else { break };
            let chunk = frame.into_data().unwrap_or_default();
            let whole = match &mut self.partial {
                Some(partial) => whole_events(partial, &chunk),
                None => chunk,
            };
            if !whole.is_empty() {
                return Some((whole.into(), Some(self)));
            }
        }
        Some((sse::message(self.unanswered?.last_word(&self.peer)?), None))
    }
}

/// Adds a chunk, and takes out the events that have ended.
fn whole_events(partial: &mut BytesMut, chunk: &[u8]) -> Bytes {
    let seen = partial.len().saturating_sub(1);
    partial.extend_from_slice(chunk);
    let end = partial[seen..].windows(2).rposition(|pair| pair == b"\n\n");
    let Some(end) = end else { return Bytes::new() };
    // A new buffer, so that a quiet stream does not keep the room of its largest event.
    let rest = BytesMut::from(&partial[seen + end + 2..]);
    std::mem::replace(partial, rest).freeze().slice(..seen + end + 2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_events_pass_however_they_are_cut() {
        let mut partial = BytesMut::new();
        let passed = ["data: 1\n", "\ndata", ": 2", "\n\n:\n\nda"]
            .map(|chunk| whole_events(&mut partial, chunk.as_bytes()));
        assert_eq!(passed, ["", "data: 1\n\n", "", "data: 2\n\n:\n\n"]);
        assert_eq!(partial, "da");
    }
}
