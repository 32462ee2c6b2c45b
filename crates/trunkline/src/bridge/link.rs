//! One HTTP exchange with the gateway, and the lines that go to the app.

use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, Method, StatusCode};
use servers::{HttpError, HttpResponse, Origin};
use tokio::{sync::mpsc, time::timeout};
use url::Url;
use wire::{Json, ListKind, Message, Object, Payload, Reply, Rope, RpcError, code, meta};

use super::MAX_MESSAGE;
use crate::remote::{ApiError, Remote};

/// The gateway starts an answer within seconds, and says something on a stream every 15.
const SILENCE: Duration = Duration::from_secs(50);
/// Between attempts to open a stream again.
pub const RETRY: Duration = Duration::from_secs(1);

pub struct Request {
    pub id: Json,
    pub method: String,
    pub params: Object,
    /// As the app wrote it.
    pub line: Bytes,
}

impl Request {
    /// A request of the bridge's own, whose reply the app never sees.
    pub fn own(method: &str, params: Object) -> Self {
        let id = Json::from("trunkline-bridge");
        let line = Message::encode_request(Some(&id), method, &params).into_bytes();
        Self { id, method: method.into(), params, line }
    }

    /// Only a stateless request names one.
    pub fn revision(&self) -> Option<String> {
        self.params.object(meta::META)?.str(meta::PROTOCOL_VERSION).map(String::from)
    }
}

/// An id, however its string was escaped.
pub fn key(id: &Json) -> String {
    id.as_str().map_or_else(|| id.text().into(), |text| format!("\"{text}"))
}

/// Why a request has no reply.
#[derive(Debug, thiserror::Error)]
pub enum Trouble {
    #[error("The gateway {0}. The request {ran}.", ran = if .0.was_sent() { "may have run" } else { "did not run" })]
    Http(#[from] HttpError),
    #[error("The gateway stopped answering. The request may have run.")]
    Unanswered,
    #[error("The gateway refused the key. Set TRUNKLINE_KEY to a valid one, and restart the app.")]
    Unauthorized,
    #[error("The gateway answered with HTTP {0}.")]
    Status(StatusCode, Option<RpcError>),
}

impl From<Trouble> for RpcError {
    fn from(trouble: Trouble) -> Self {
        match trouble {
            Trouble::Status(_, Some(error)) => error,
            other => Self::new(code::INTERNAL_ERROR, other),
        }
    }
}

pub struct Link {
    http: Origin,
    url: Url,
    output: mpsc::Sender<Rope>,
}

impl Link {
    pub fn new(remote: &Remote, output: mpsc::Sender<Rope>) -> Result<Self, ApiError> {
        let url = remote.mcp_url()?;
        let http = Origin::new(url.clone(), remote.headers()?, MAX_MESSAGE);
        Ok(Self { http: http.map_err(|_| ApiError::BadUrl)?, url, output })
    }

    pub async fn send(
        &self,
        method: Method,
        headers: HeaderMap,
        body: Bytes,
    ) -> Result<Answer<'_>, Trouble> {
        let answer = async {
            let response = self.http.send(method, &self.url, headers, body.into()).await?;
            let (status, headers) = (response.status(), response.headers().clone());
            if response.is_event_stream() {
                return Ok(Answer {
                    headers,
                    body: None,
                    stream: Some(response.patience(SILENCE)),
                });
            }
            let body = Some(response.bytes().await?).filter(|body| !body.is_empty());
            match status {
                _ if status.is_success() => Ok(Answer { headers, body, stream: None }),
                StatusCode::UNAUTHORIZED => Err(Trouble::Unauthorized),
                _ => Err(Trouble::Status(status, body.and_then(|body| reply_in(body)?.err()))),
            }
        };
        timeout(SILENCE, answer).await.map_err(|_| Trouble::Unanswered)?
    }

    /// Passes on an answer's messages, and strikes from `open` the requests that got their reply.
    /// If none was open, it goes on to the answer's end.
    pub async fn pass_on(
        &self,
        mut answer: Answer<'_>,
        open: &mut Vec<Json>,
    ) -> Result<(), Trouble> {
        while let Some(text) = answer.next().await? {
            // What is not protocol, such as a proxy's page, must not reach stdout.
            let messages = match Payload::parse(text.clone()) {
                Ok(Payload::One(message)) => vec![Ok(message)],
                Ok(Payload::Batch(messages)) if messages.iter().all(Result::is_ok) => messages,
                _ => continue,
            };
            self.write(text.into()).await;
            for message in messages {
                if let Ok(Message::Response { id, .. }) = message {
                    open.retain(|asked| key(asked) != key(&id));
                    if open.is_empty() {
                        answer.stream.take().into_iter().for_each(HttpResponse::release);
                    }
                }
            }
        }
        if open.is_empty() { Ok(()) } else { Err(Trouble::Unanswered) }
    }

    pub async fn write(&self, message: Rope) {
        let _ = self.output.send(message).await;
    }

    pub async fn answer(&self, id: &Json, reply: Reply) {
        self.write(Message::encode_response(id, &reply)).await;
    }

    /// After a gap in a stream, any list that the app follows may have changed.
    pub async fn announce_changes(&self, follows: impl Fn(ListKind) -> bool, params: &Object) {
        for kind in [ListKind::Tools, ListKind::Prompts, ListKind::Resources] {
            if follows(kind) {
                self.write(Message::encode_request(None, kind.changed(), params)).await;
            }
        }
    }

    /// Ends once a write to stdout has failed.
    pub async fn app_left(&self) {
        self.output.closed().await;
    }
}

/// The messages of a successful response, be it plain or a stream.
pub struct Answer<'a> {
    pub headers: HeaderMap,
    body: Option<Bytes>,
    stream: Option<HttpResponse<'a>>,
}

impl Answer<'_> {
    pub async fn next(&mut self) -> Result<Option<Bytes>, Trouble> {
        match &mut self.stream {
            Some(stream) => Ok(stream.next_event().await?),
            None => Ok(self.body.take()),
        }
    }

    /// Skips to the reply.
    pub async fn reply(&mut self) -> Result<Reply, Trouble> {
        loop {
            if let Some(reply) = reply_in(self.next().await?.ok_or(Trouble::Unanswered)?) {
                return Ok(reply);
            }
        }
    }
}

fn reply_in(text: Bytes) -> Option<Reply> {
    match Message::parse(text) {
        Ok(Message::Response { reply, .. }) => Some(reply),
        _ => None,
    }
}
