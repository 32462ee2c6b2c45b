//! The same sockets, proxies and TLS for callers that are not the client of a server.

use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, Method, StatusCode};
use url::Url;
use wire::{
    Rope,
    sse::{SseEvent, SseParser},
};

use super::{Client, Endpoint, Reach, Response, Route};
use crate::fault::Fault;

/// An HTTP client for one origin. Its headers never reach another.
pub struct Origin {
    client: Client,
    base: Route,
    limit: usize,
}

/// Its text follows the name of the peer, and holds no URL or header.
#[derive(Clone, Debug, thiserror::Error)]
#[error(transparent)]
pub struct HttpError(pub(super) Fault);

impl HttpError {
    /// Whether the peer may have acted on the request.
    pub fn was_sent(&self) -> bool {
        !matches!(self.0, Fault::Unavailable(_))
    }
}

impl Origin {
    /// Every request carries `headers`. `limit` bounds a body, or one event of a stream.
    pub fn new(url: Url, headers: HeaderMap, limit: usize) -> Result<Self, HttpError> {
        let (client, base) = Client::new(&Endpoint::new(url, headers)).map_err(HttpError)?;
        Ok(Self { client, base, limit })
    }

    /// Hands every redirect to the caller, who may follow it to another origin.
    pub fn without_redirects(mut self) -> Self {
        self.client.follows_redirects = false;
        self
    }

    pub(super) fn within(mut self, reach: Reach) -> Self {
        self.client.dialer.reach = reach;
        self
    }

    pub async fn send(
        &self,
        method: Method,
        url: &Url,
        headers: HeaderMap,
        body: Rope,
    ) -> Result<HttpResponse<'_>, HttpError> {
        let route = Route(self.base.0.load_full().into());
        self.client.reroute(&route, None, url.as_str().as_bytes()).map_err(HttpError)?;
        let fill = |all: &mut HeaderMap| {
            all.extend(headers.clone());
            body.clone()
        };
        let response = self.client.send(&route, method, fill).await.map_err(HttpError)?;
        Ok(HttpResponse {
            response,
            events: SseParser::new(self.limit),
            limit: self.limit,
            patience: Duration::MAX,
        })
    }
}

/// Dropping it closes its socket.
pub struct HttpResponse<'a> {
    response: Response<'a>,
    events: SseParser,
    patience: Duration,
    limit: usize,
}

impl HttpResponse<'_> {
    pub fn status(&self) -> StatusCode {
        self.response.status
    }

    pub fn headers(&self) -> &HeaderMap {
        &self.response.headers
    }

    pub fn is_event_stream(&self) -> bool {
        self.response.is_event_stream()
    }

    pub async fn bytes(mut self) -> Result<Bytes, HttpError> {
        let body = self.response.bytes(self.limit).await.map_err(HttpError)?;
        self.release();
        Ok(body)
    }

    /// The next piece of a body that is not to be held whole. The caller bounds their sum.
    pub async fn chunk(&mut self) -> Result<Option<Bytes>, HttpError> {
        self.response.chunk().await.map_err(HttpError)
    }

    /// How long a stream may go without a byte. By default, for ever.
    pub fn patience(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    /// The data of the next event; `None` at the end of the stream.
    pub async fn next_event(&mut self) -> Result<Option<Bytes>, HttpError> {
        loop {
            let overflow = match self.events.next_event() {
                Some(SseEvent::Data { data, .. }) => return Ok(Some(data)),
                Some(SseEvent::TooLarge(event)) => Some(event.why),
                None => self.events.overflow(),
            };
            if let Some(why) = overflow {
                return Err(HttpError(Fault::overflow(why, self.limit)));
            }
            let chunk = tokio::time::timeout(self.patience, self.response.chunk()).await;
            let silence = |_| Err(Fault::Lost("its stream fell silent".into()));
            match chunk.unwrap_or_else(silence).map_err(HttpError)? {
                Some(chunk) => self.events.push(chunk),
                None => return Ok(None),
            }
        }
    }

    /// Keeps the socket for another request.
    pub fn release(self) {
        self.response.release();
    }
}
