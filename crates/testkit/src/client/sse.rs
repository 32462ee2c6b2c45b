use std::fmt::Display;

use super::{Request, Response};

/// A client of the HTTP+SSE transport. It sends only what the test tells it to.
pub struct SseClient {
    /// Carries every message from the server.
    pub stream: Response,
    pub endpoint: String,
    key: String,
}

impl SseClient {
    /// `url` ends in `/sse`.
    pub async fn open(url: &str, key: &str) -> Self {
        let request = Request::new("GET", url).key(key).header("accept", "text/event-stream");
        let mut stream = request.send().await;
        let event = stream.next_event().await.unwrap_or_else(|| panic!("no event in {stream:?}"));
        assert_eq!(event.name, "endpoint");
        let origin = if event.data.starts_with('/') { url.trim_end_matches("/sse") } else { "" };
        Self { stream, endpoint: format!("{origin}{}", event.data), key: key.into() }
    }

    pub async fn post(&self, message: impl Display) -> Response {
        let request = Request::new("POST", &self.endpoint).key(&self.key);
        request.header("content-type", "application/json").body(message.to_string()).send().await
    }
}
