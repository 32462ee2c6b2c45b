//! A Streamable HTTP client of any revision. Each convenience is built from public steps, so a test
//! can stop at any of them and send something else.

mod http;
mod sse;

use std::{
    fmt::Display,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use serde_json::{Value, json};

pub use self::{
    http::{Event, Request, Response},
    sse::SseClient,
};
use crate::{
    List, Message, Revision, eventually,
    message::{self, header_value, with_default},
    revision::{CAPABILITIES_KEY, VERSION_KEY, is_stateless},
};

/// Its fields are open: change `key` or `url` on a clone to present a session elsewhere.
#[derive(Clone, Debug)]
pub struct Client {
    pub url: String,
    pub key: String,
    pub revision: Revision,
    pub capabilities: Value,
    pub session: Option<String>,
    /// The result of `initialize` or `server/discover`.
    pub greeting: Value,
    next_id: Arc<AtomicU64>,
}

impl Client {
    /// Sends nothing until [`connect`](Self::connect), which a stateless client may skip.
    pub fn new(url: &str, key: &str, revision: Revision) -> Self {
        Self {
            url: url.into(),
            key: key.into(),
            revision,
            capabilities: json!({}),
            session: None,
            greeting: Value::Null,
            next_id: Arc::new(1.into()),
        }
    }

    pub fn capable_of(self, capabilities: Value) -> Self {
        Self { capabilities, ..self }
    }

    pub async fn connect(mut self) -> Self {
        let mut response = self.opening().send().await;
        self.greeting = response.reply().await.result().clone();
        self.session = response.header("mcp-session-id").map(String::from);
        if !is_stateless(self.revision) {
            assert_eq!(self.notify("notifications/initialized", "{}").await.status, 202);
        }
        self
    }

    /// `initialize` or `server/discover`, not yet sent.
    pub fn opening(&self) -> Request {
        if is_stateless(self.revision) {
            return self.prepare("server/discover", "{}");
        }
        let params = json!({
            "protocolVersion": self.revision,
            "capabilities": self.capabilities,
            "clientInfo": info(),
        });
        self.prepare("initialize", params).without("mcp-protocol-version")
    }

    /// A request with the key, the session and the version.
    pub fn http(&self, method: &'static str) -> Request {
        let mut request = Request::new(method, &self.url).key(&self.key);
        if let Some(session) = &self.session {
            request = request.header("mcp-session-id", session);
        }
        if self.revision >= "2025-06-18" {
            request = request.header("mcp-protocol-version", self.revision);
        }
        request.header("accept", "application/json, text/event-stream")
    }

    /// A POST of exactly this text, with the headers that the revision derives from it.
    pub fn post(&self, body: impl Display) -> Request {
        let body = body.to_string();
        let mut request = self.http("POST").header("content-type", "application/json");
        if is_stateless(self.revision) {
            let message = Message::new(&body);
            request = request.header("mcp-method", message.method());
            if let Some(name) = message.mirrored_name() {
                request = request.header("mcp-name", &header_value(name));
            }
        }
        request.body(body)
    }

    /// The text of a request, with the `_meta` that the revision requires.
    pub fn envelope(&self, id: impl Display, method: &str, params: impl Display) -> String {
        let mut params = params.to_string();
        if is_stateless(self.revision) {
            for (key, value) in [
                (VERSION_KEY, json!(self.revision)),
                (CAPABILITIES_KEY, self.capabilities.clone()),
                ("io.modelcontextprotocol/clientInfo", info()),
            ] {
                params = with_default(&params, &["_meta", key], value);
            }
        }
        message::request(id, method, params)
    }

    /// A request under a fresh id, not yet sent.
    pub fn prepare(&self, method: &str, params: impl Display) -> Request {
        self.post(self.envelope(self.next_id.fetch_add(1, Ordering::Relaxed), method, params))
    }

    pub fn prepare_call(&self, tool: &str, arguments: impl Display) -> Request {
        self.prepare("tools/call", format!(r#"{{"name":{},"arguments":{arguments}}}"#, json!(tool)))
    }

    pub async fn request(&self, method: &str, params: impl Display) -> Message {
        self.prepare(method, params).send().await.reply().await
    }

    pub async fn notify(&self, method: &str, params: impl Display) -> Response {
        self.post(message::notification(method, params)).send().await
    }

    /// The future borrows nothing, so it can be spawned.
    pub fn call<A: Display>(
        &self,
        tool: &str,
        arguments: A,
    ) -> impl Future<Output = Message> + use<A> {
        let request = self.prepare_call(tool, arguments);
        async { request.send().await.reply().await }
    }

    /// Answers a request that arrived on a stream.
    pub async fn answer(&self, question: &Message, result: impl Display) -> Response {
        self.post(message::response(question.raw_at("/id"), "result", result)).send().await
    }

    /// Makes a request and answers its questions in the manner of the client's era. `answer` is given
    /// an object with `method` and `params`, and returns the result.
    pub async fn request_answering(
        &self,
        method: &str,
        params: Value,
        mut answer: impl FnMut(&Value) -> Value,
    ) -> Message {
        let mut response = self.prepare(method, &params).send().await;
        loop {
            let message = response.next().await.expect("a reply before the stream ends");
            let result = &message["result"];
            if message.is_request() {
                assert_eq!(self.answer(&message, answer(&message)).await.status, 202);
            } else if result["resultType"] == "input_required" {
                let mut retry = params.clone();
                for (key, question) in result["inputRequests"].as_object().into_iter().flatten() {
                    retry["inputResponses"][key] = answer(question);
                }
                if let Some(state) = result.get("requestState") {
                    retry["requestState"] = state.clone();
                }
                response = self.prepare(method, retry).send().await;
            } else if message.is_response() {
                return message;
            }
        }
    }

    /// The entries of the first page, which is all that some apps read.
    pub async fn list(&self, list: List) -> Vec<Value> {
        let (method, member, _) = list.names();
        let reply = self.request(method, "{}").await;
        reply.result()[member].as_array().unwrap_or_else(|| panic!("no list in {reply:?}")).clone()
    }

    pub async fn tool_names(&self) -> Vec<String> {
        let tools = self.list(List::Tools).await;
        tools.iter().map(|tool| tool["name"].as_str().expect("a name").into()).collect()
    }

    pub async fn sees_tool(&self, name: &str) {
        eventually(name, async || self.tool_names().await.iter().any(|tool| tool == name)).await;
    }

    /// An acknowledged `subscriptions/listen`.
    pub async fn listen(&self, filter: Value) -> Response {
        let request = self.prepare("subscriptions/listen", json!({"notifications": filter}));
        let mut stream = request.send().await;
        let first = stream.next().await.expect("an acknowledgement");
        assert_eq!(first.method(), "notifications/subscriptions/acknowledged", "{first:?}");
        stream
    }

    /// The stream on which lists' changes arrive: a GET, or a listen for all of them.
    pub async fn changes(&self) -> Response {
        if is_stateless(self.revision) {
            let flags = ["toolsListChanged", "promptsListChanged", "resourcesListChanged"];
            return self.listen(flags.into_iter().map(|flag| (flag, true)).collect()).await;
        }
        let stream = self.http("GET").header("accept", "text/event-stream").send().await;
        assert!(stream.is_stream(), "expected a stream: {stream:?}");
        stream
    }
}

fn info() -> Value {
    json!({"name": "testkit", "version": "1.0.0"})
}
