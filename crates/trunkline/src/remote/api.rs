//! A client of the gateway's HTTP API.

use std::time::Duration;

use admin::types::ErrorBody;
use http::{HeaderMap, Method, StatusCode};
use serde::{Serialize, de::DeserializeOwned};
use servers::{HttpError, HttpResponse, Origin};
use url::Url;
use wire::{Json, Rope};

const MAX_BODY: usize = 256 << 20;
const TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Debug, thiserror::Error)]
pub enum ApiError {
    #[error("--url (or TRUNKLINE_URL) must be an address such as http://127.0.0.1:8808")]
    BadUrl,
    #[error("--key (or TRUNKLINE_KEY) holds a character that no key has")]
    BadKey,
    #[error("--profile must be the name of a profile")]
    BadProfile,
    #[error(
        "the gateway at {origin} {source}.\n\
         Start it with `trunkline serve`, or name another with --url or TRUNKLINE_URL."
    )]
    Unreachable { origin: String, source: HttpError },
    #[error("the gateway did not answer within {0:?}")]
    Timeout(Duration),
    #[error("the gateway needs a valid key. Give one with TRUNKLINE_KEY or --key.")]
    Unauthorized,
    /// `code` is empty if the answer was not one of the API's errors.
    #[error("{message}")]
    Refused { status: StatusCode, code: String, message: String },
    #[error("the answer is not a Trunkline gateway's: {0}")]
    BadReply(#[from] serde_json::Error),
}

pub struct Api {
    http: Origin,
    root: Url,
    timeout: Duration,
}

impl Api {
    pub(super) fn new(root: Url, headers: HeaderMap) -> Result<Self, ApiError> {
        let http = Origin::new(root.clone(), headers, MAX_BODY).map_err(|_| ApiError::BadUrl)?;
        Ok(Self { http, root, timeout: TIMEOUT })
    }

    /// How long an answer, or the start of a stream, may take. The default is 30 seconds.
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// The URL of a path such as `["api", "servers", name]`, each part escaped.
    pub fn url(&self, path: &[&str]) -> Url {
        let mut url = self.root.clone();
        if let Ok(mut parts) = url.path_segments_mut() {
            parts.pop_if_empty().extend(path);
        }
        url
    }

    pub async fn get<T: DeserializeOwned>(&self, url: &Url) -> Result<T, ApiError> {
        self.exchange(Method::GET, url, Rope::new()).await
    }

    /// An empty answer reads as `null`.
    pub async fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        url: &Url,
        body: &impl Serialize,
    ) -> Result<T, ApiError> {
        self.exchange(method, url, Json::of(body).into_bytes().into()).await
    }

    /// Succeeds if a GET does, whatever its body.
    pub async fn probe(&self, url: &Url) -> Result<(), ApiError> {
        self.events(url).await.map(drop)
    }

    pub async fn events(&self, url: &Url) -> Result<EventStream<'_>, ApiError> {
        let response = self.in_time(self.open(Method::GET, url, Rope::new())).await?;
        Ok(EventStream { api: self, response })
    }

    async fn exchange<T: DeserializeOwned>(
        &self,
        method: Method,
        url: &Url,
        body: Rope,
    ) -> Result<T, ApiError> {
        let read = async {
            let response = self.open(method, url, body).await?;
            response.bytes().await.map_err(|error| self.unreachable(error))
        };
        let body = self.in_time(read).await?;
        Ok(serde_json::from_slice(if body.is_empty() { b"null" } else { &body })?)
    }

    async fn open(
        &self,
        method: Method,
        url: &Url,
        body: Rope,
    ) -> Result<HttpResponse<'_>, ApiError> {
        let response = self.http.send(method, url, HeaderMap::new(), body).await;
        let response = response.map_err(|error| self.unreachable(error))?;
        match response.status() {
            status if status.is_success() => Ok(response),
            StatusCode::UNAUTHORIZED => Err(ApiError::Unauthorized),
            status => Err(refusal(status, &response.bytes().await.unwrap_or_default())),
        }
    }

    async fn in_time<T>(
        &self,
        work: impl Future<Output = Result<T, ApiError>>,
    ) -> Result<T, ApiError> {
        tokio::time::timeout(self.timeout, work)
            .await
            .map_err(|_| ApiError::Timeout(self.timeout))?
    }

    fn unreachable(&self, source: HttpError) -> ApiError {
        ApiError::Unreachable { origin: self.root.origin().ascii_serialization(), source }
    }
}

fn refusal(status: StatusCode, body: &[u8]) -> ApiError {
    let (code, message) = match serde_json::from_slice(body) {
        Ok(ErrorBody { error }) => (error.code, error.message),
        Err(_) => (String::new(), format!("the gateway answered with HTTP {status}")),
    };
    ApiError::Refused { status, code, message }
}

/// Server-sent events whose data is JSON.
pub struct EventStream<'a> {
    api: &'a Api,
    response: HttpResponse<'a>,
}

impl EventStream<'_> {
    /// `None` once the gateway ends the stream.
    pub async fn next<T: DeserializeOwned>(&mut self) -> Result<Option<T>, ApiError> {
        let data = self.response.next_event().await.map_err(|error| self.api.unreachable(error))?;
        Ok(data.map(|data| serde_json::from_slice(&data)).transpose()?)
    }
}
