//! Streamable HTTP: each request is a POST, whose reply is read in the caller's own future.

use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use tokio::time::Instant;
use wire::{
    Era, Message, Reply, Revision, Rope, RpcError, code, headers, method,
    sse::{SseEvent, SseParser},
};

use super::{
    Inbox,
    http::{Client, Endpoint, Response, Route},
    incoming::{self, Envelope, our_id},
};
use crate::{backoff::Backoff, fault::Fault};

/// How often a call's stream is resumed without bringing a new event, and how often in all.
const FRUITLESS_RESUMES: usize = 3;
const MAX_RESUMES: usize = 1000;
const RESUME_PAUSE: Duration = Duration::from_millis(250);

/// A push stream that lasted this long was sound, and is reopened promptly.
const STEADY: Duration = Duration::from_secs(5);

const ERROR_BODY_LIMIT: usize = 1 << 20;

/// A request, written only when it is sent, so that no copy is kept in case it must go again.
pub(crate) trait Outgoing: Sync {
    fn method(&self) -> &'static str;
    fn era(&self) -> Era;
    fn body(&self, id: u64) -> Rope;
    fn add_headers(&self, headers: &mut HeaderMap);
}

pub(crate) struct Streamable {
    client: Client,
    route: Route,
    limit: usize,
}

/// Where a broken stream left off.
#[derive(Default)]
struct Bookmark {
    last_id: Option<HeaderValue>,
    retry: Option<Duration>,
}

impl Bookmark {
    /// Says whether the stream got any further.
    fn advance(&mut self, parser: &SseParser) -> bool {
        self.retry = parser.retry_ms().map(Duration::from_millis).or(self.retry);
        let id = parser.last_id().and_then(|id| HeaderValue::from_bytes(id).ok());
        let moved = id.is_some() && id != self.last_id;
        self.last_id = id.or(self.last_id.take());
        moved
    }
}

impl Streamable {
    pub fn new(endpoint: &Endpoint, limit: usize) -> Result<Self, Fault> {
        let (client, route) = Client::new(endpoint)?;
        Ok(Self { client, route, limit })
    }

    pub fn set_revision(&self, revision: Revision) {
        let value = HeaderValue::from_static(revision.as_str());
        self.route.set_header(headers::PROTOCOL_VERSION, &value);
    }

    pub async fn send(&self, message: Rope) -> Result<(), Fault> {
        self.client.post(&self.route, message).await
    }

    pub fn sweep(&self) {
        self.client.sweep();
    }

    /// Sends a request and reads to its reply. What comes before that goes to `inbox`.
    pub async fn exchange(
        &self,
        id: u64,
        request: &impl Outgoing,
        inbox: &dyn Inbox,
    ) -> Result<Reply, Fault> {
        let fill = |headers: &mut HeaderMap| {
            request.add_headers(headers);
            request.body(id)
        };
        let mut response = self.client.send(&self.route, Method::POST, fill).await?;
        if !response.status.is_success() {
            return Box::pin(self.refusal(response, Some(id))).await.map(Err);
        }
        if request.method() == method::INITIALIZE
            && let Some(session) = response.headers.get(headers::SESSION_ID)
        {
            self.route.set_header(headers::SESSION_ID, session);
        }
        if response.is_event_stream() {
            return Box::pin(self.follow(response, id, request.era(), inbox)).await;
        }
        let body = response.bytes_sent_by(self.limit, Some(inbox.account())).await?;
        response.release();
        let reply = if body.is_empty() { None } else { sort(body, id, inbox)? };
        reply.ok_or_else(|| Fault::BadReply("its response held no reply".into()))
    }

    /// Reads a call's event stream, resuming it where the era allows.
    async fn follow(
        &self,
        mut response: Response<'_>,
        id: u64,
        era: Era,
        inbox: &dyn Inbox,
    ) -> Result<Reply, Fault> {
        let mut bookmark = Bookmark::default();
        let mut fruitless = 0;
        for _ in 0..MAX_RESUMES {
            let mut parser = SseParser::new(self.limit).sent_by(inbox.account());
            loop {
                match response.chunk().await {
                    Ok(Some(chunk)) => parser.push(chunk),
                    Ok(None) | Err(Fault::Lost(_)) => break,
                    Err(fault) => return Err(fault),
                }
                if let Some(reply) = self.reply_among(&mut parser, id, inbox)? {
                    response.release();
                    return Ok(reply);
                }
            }
            fruitless = if bookmark.advance(&parser) { 0 } else { fruitless + 1 };
            if era == Era::Stateless || bookmark.last_id.is_none() || fruitless >= FRUITLESS_RESUMES
            {
                break;
            }
            match Box::pin(self.resume(&bookmark)).await {
                Some(resumed) => response = resumed,
                None => break,
            }
        }
        Err(Fault::Lost("its stream ended before the reply".into()))
    }

    /// Whatever cut the stream may also stand in the way of the first attempts.
    async fn resume(&self, bookmark: &Bookmark) -> Option<Response<'_>> {
        let mut backoff = Backoff::default();
        let mut pause = bookmark.retry.unwrap_or(RESUME_PAUSE);
        for _ in 0..FRUITLESS_RESUMES {
            tokio::time::sleep(pause).await;
            match self.client.get_events(&self.route, bookmark.last_id.as_ref()).await {
                Ok(response) if response.is_event_stream() => return Some(response),
                Ok(response) if !is_passing(response.status) => break,
                Ok(_) | Err(_) => pause += backoff.next_pause(),
            }
        }
        None
    }

    fn reply_among(
        &self,
        parser: &mut SseParser,
        id: u64,
        inbox: &dyn Inbox,
    ) -> Result<Option<Reply>, Fault> {
        let mut reply = None;
        while let Some(event) = parser.next_event() {
            match event {
                SseEvent::Data { name, data } if incoming::is_message(&name) => {
                    match sort(data.clone(), id, inbox) {
                        Ok(found) => reply = reply.or(found),
                        Err(fault) => match incoming::unreadable(&data) {
                            Some(Envelope::Reply(to)) if to == id => return Err(fault),
                            Some(Envelope::Request(theirs)) => inbox.refuse(&theirs, &fault),
                            _ => tracing::debug!(%fault, "skipped an event"),
                        },
                    }
                }
                // An HTTP+SSE server that opens its stream for any method.
                SseEvent::Data { name, data } if name == "endpoint" && data.contains(&b'/') => {
                    return Err(Fault::Status(StatusCode::METHOD_NOT_ALLOWED));
                }
                SseEvent::Data { .. } => {}
                SseEvent::TooLarge(event) => {
                    return reply.ok_or(Fault::overflow(event.why, self.limit)).map(Some);
                }
            }
        }
        match parser.overflow() {
            Some(why) if reply.is_none() => Err(Fault::overflow(why, self.limit)),
            _ => Ok(reply),
        }
    }

    /// Reads a response with an error status: the server's own error for request `id`, or a fault.
    async fn refusal(
        &self,
        mut response: Response<'_>,
        id: Option<u64>,
    ) -> Result<RpcError, Fault> {
        let status = response.status;
        let body = response.bytes(self.limit.min(ERROR_BODY_LIMIT)).await;
        if body.is_ok() {
            response.release();
        }
        read_refusal(
            status,
            body.unwrap_or_default(),
            id,
            self.route.has_header(&headers::SESSION_ID),
        )
    }

    /// Holds the GET stream open, calling `reopened` after each gap. Ends if the server has none,
    /// and fails if it has forgotten the session.
    pub async fn listen(&self, inbox: &dyn Inbox, reopened: impl Fn()) -> Result<(), Fault> {
        let (mut bookmark, mut backoff) = (Bookmark::default(), Backoff::default());
        let mut has_opened = false;
        loop {
            match self.client.get_events(&self.route, bookmark.last_id.as_ref()).await {
                Ok(mut response) if response.is_event_stream() => {
                    if std::mem::replace(&mut has_opened, true) {
                        reopened();
                    }
                    let (mut parser, since) =
                        (SseParser::new(self.limit).sent_by(inbox.account()), Instant::now());
                    while let Ok(Some(chunk)) = response.chunk().await {
                        parser.push(chunk);
                        while let Some(event) = parser.next_event() {
                            incoming::deliver_event(event, self.limit, inbox);
                        }
                    }
                    if bookmark.advance(&parser) || since.elapsed() > STEADY {
                        backoff.reset();
                    }
                }
                Ok(response) if has_opened => {
                    // It may be the event id that it refuses.
                    let resuming = bookmark.last_id.take().is_some();
                    if self.refusal(response, None).await == Err(Fault::SessionGone) && !resuming {
                        return Err(Fault::SessionGone);
                    }
                }
                Ok(response) if !is_passing(response.status) => return Ok(()),
                Ok(_) | Err(_) => {}
            }
            tokio::time::sleep(backoff.next_pause().max(bookmark.retry.unwrap_or_default())).await;
        }
    }

    pub async fn end_session(&self) {
        if self.route.has_header(&headers::SESSION_ID) {
            let _ = self.client.send(&self.route, Method::DELETE, |_| Rope::default()).await;
        }
    }
}

fn is_passing(status: StatusCode) -> bool {
    matches!(status.as_u16(), 408 | 409 | 429 | 500 | 502..)
}

/// Returns the reply to `id` if `frame` holds it, and gives everything else to `inbox`.
fn sort(frame: Bytes, id: u64, inbox: &dyn Inbox) -> Result<Option<Reply>, Fault> {
    let mut found = None;
    let parsed = incoming::parse(frame, |message| match message {
        Message::Response { id: theirs, reply }
            if our_id(&theirs) == Some(id) || (theirs.is_null() && reply.is_err()) =>
        {
            found = Some(reply);
        }
        other => inbox.receive(other, Some(id)),
    });
    parsed.map(|()| found).map_err(|error| Fault::BadReply(error.to_string()))
}

fn read_refusal(
    status: StatusCode,
    body: Bytes,
    id: Option<u64>,
    in_session: bool,
) -> Result<RpcError, Fault> {
    let text = String::from_utf8_lossy(&body).to_lowercase();
    let blames_session = text.contains("session") || text.contains("not initialized");
    let (error, is_ours) = match Message::parse(body) {
        Ok(Message::Response { id: theirs, reply: Err(error) }) => {
            (Some(error), id.is_some() && our_id(&theirs) == id)
        }
        _ => (None, false),
    };
    let code = error.as_ref().and_then(RpcError::code);
    let blames_request = matches!(code, Some(code::UNSUPPORTED_VERSION..=code::HEADER_MISMATCH))
        || (is_ours
            && (!in_session
                || matches!(code, Some(code::METHOD_NOT_FOUND | code::INVALID_PARAMS))));
    match (status.as_u16(), error) {
        (401 | 403, _) => Err(Fault::Status(status)),
        (_, Some(error)) if blames_request => Ok(error),
        (404, _) if in_session => Err(Fault::SessionGone),
        (400, _) if blames_session => Err(Fault::SessionGone),
        (_, Some(error)) if is_ours => Ok(error),
        _ => Err(Fault::Status(status)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(status: u16, id: &str, code: i64, message: &str) -> Result<Option<i64>, Fault> {
        let body = format!(
            r#"{{"jsonrpc":"2.0","id":{id},"error":{{"code":{code},"message":"{message}"}}}}"#
        );
        let status = StatusCode::from_u16(status).unwrap();
        read_refusal(status, body.into(), Some(1), true).map(|error| error.code())
    }

    #[test]
    fn a_forgotten_session_is_told_by_404_or_400() {
        assert_eq!(refusal(404, "null", -32001, "Not found"), Err(Fault::SessionGone));
        assert_eq!(refusal(400, "1", -32000, "No valid session ID"), Err(Fault::SessionGone));
    }

    #[test]
    fn an_error_about_the_request_passes_and_keeps_the_session() {
        assert_eq!(refusal(400, "1", -32602, "session_name is missing"), Ok(Some(-32602)));
        assert_eq!(refusal(404, "1", -32601, "Method not found"), Ok(Some(-32601)));
        assert_eq!(refusal(500, "1", -32603, "Out of disk"), Ok(Some(-32603)));
    }

    #[test]
    fn refused_credentials_are_never_the_calls_own_error() {
        assert_eq!(refusal(401, "1", -32602, "No"), Err(Fault::Status(StatusCode::UNAUTHORIZED)));
    }
}
