//! The exporters' HTTP client. It logs when a collector stops taking exports, and when it resumes.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use opentelemetry_http::{Bytes, HttpClient, HttpError, Request, Response};

/// Sends a request, and blocks until it is answered or the time is up. Only the SDK's threads call it.
pub type Post = fn(Request<Vec<u8>>, Duration) -> Result<Response<Bytes>, HttpError>;

#[derive(Debug)]
pub(super) struct Courier {
    signal: &'static str,
    post: Post,
    timeout: Duration,
    is_failing: AtomicBool,
}

impl Courier {
    pub fn new(signal: &'static str, post: Post, timeout: Duration) -> Self {
        Self { signal, post, timeout, is_failing: AtomicBool::new(false) }
    }
}

#[async_trait::async_trait]
impl HttpClient for Courier {
    async fn send_bytes(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        let answer = (self.post)(request.map(Vec::from), self.timeout);
        let trouble = match &answer {
            Ok(response) if response.status().is_success() => None,
            Ok(response) => Some(format!("it answered {}", response.status())),
            Err(error) => Some(error.to_string()),
        };
        let signal = self.signal;
        match (self.is_failing.swap(trouble.is_some(), Ordering::Relaxed), trouble) {
            (false, Some(cause)) => tracing::warn!(cause, "the collector does not take {signal}"),
            (true, None) => tracing::info!("the collector takes {signal} again"),
            _ => {}
        }
        answer
    }
}
