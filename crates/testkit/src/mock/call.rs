//! What a handler sees, and what it can do before it replies.

use std::{fmt::Display, ops::Deref};

use bytes::Bytes;
use http::HeaderMap;
use serde_json::{Value, json};

use super::{
    Connection, Mock, Reply,
    connection::{Frame, Outlet, unique_number},
};
use crate::{Message, message, revision::is_stateless};

/// A message as it reached a mock.
#[derive(Clone, Debug)]
pub struct Received {
    pub message: Message,
    /// Empty over stdio.
    pub headers: HeaderMap,
    pub connection: Connection,
}

impl Received {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }
}

impl Deref for Received {
    type Target = Message;

    fn deref(&self) -> &Message {
        &self.message
    }
}

/// A request that awaits its reply.
#[derive(Clone)]
pub struct Call {
    pub request: Received,
    pub mock: Mock,
    pub(super) outlet: Outlet,
}

impl Call {
    pub fn params(&self) -> &Value {
        &self.request["params"]
    }

    pub fn arguments(&self) -> &Value {
        &self.params()["arguments"]
    }

    /// A text result that holds the arguments as they were written.
    pub fn echo(&self) -> Reply {
        match self.params().get("arguments") {
            Some(_) => Reply::text(self.request.raw_at("/params/arguments")),
            None => Reply::error(-32602, "the arguments are missing"),
        }
    }

    /// Writes bytes with no framing, to stdout or into the response's event stream.
    pub fn write(&self, bytes: impl Into<Bytes>) {
        self.outlet.send(Frame::Bytes(bytes.into()));
    }

    pub fn notify(&self, method: &str, params: impl Display) {
        self.outlet.send(Frame::Message(message::notification(method, params)));
    }

    /// Reports progress, if the caller asked for it.
    pub fn progress(&self, done: u64, total: u64) {
        if let Some(token) = self.params()["_meta"].get("progressToken") {
            let params = json!({"progressToken": token, "progress": done, "total": total});
            self.notify("notifications/progress", params);
        }
    }

    pub fn log(&self, level: &str, text: &str) {
        self.notify("notifications/message", json!({"level": level, "data": text}));
    }

    /// Sends a request of the server's own, and waits for the whole response.
    pub async fn send_request(&self, method: &str, params: impl Display) -> Received {
        let id = json!(format!("mock-{}", unique_number()));
        self.outlet.send(Frame::Message(message::request(&id, method, params)));
        self.mock.received.watch_for(0, |answer| answer.is_response() && answer["id"] == id).await
    }

    /// Asks a question in the manner of the mock's era; return the `Err` as the reply. A stateless
    /// handler runs again on the retry, and finds the answer by `key`.
    pub async fn ask(&self, key: &str, method: &str, params: Value) -> Result<Value, Reply> {
        if !is_stateless(self.mock.revision) {
            let answer = self.send_request(method, params).await;
            let refusal = || Reply::text(format!("refused: {}", answer["error"]));
            return answer.get("result").cloned().ok_or_else(refusal);
        }
        let earlier = Message::new(self.params()["requestState"].as_str().unwrap_or_default());
        let rounds = [&*earlier, &self.params()["inputResponses"]];
        let answers: Value = rounds
            .into_iter()
            .filter_map(Value::as_object)
            .flatten()
            .map(|(key, answer)| (key, answer.clone()))
            .collect();
        answers.get(key).cloned().ok_or_else(|| {
            Reply::result(json!({
                "resultType": "input_required",
                "inputRequests": {key: {"method": method, "params": params}},
                "requestState": answers.to_string(),
            }))
        })
    }

    /// Ends when the caller cancels in the manner of the mock's era, or the connection ends.
    pub async fn cancelled(&self) {
        let Received { connection, message: request, .. } = &self.request;
        let notice = self.mock.received.watch_for(0, |message| {
            message.method() == "notifications/cancelled"
                && message.connection == *connection
                && message["params"]["requestId"] == request["id"]
        });
        tokio::select! {
            _ = notice => {}
            () = connection.over.cancelled() => {}
            () = self.outlet.closed(), if is_stateless(self.mock.revision) => {}
        }
    }

    /// Never replies, and ends once cancelled.
    pub async fn hang(self) -> Reply {
        self.cancelled().await;
        Reply::Nothing
    }
}
