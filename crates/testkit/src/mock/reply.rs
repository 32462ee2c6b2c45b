use std::fmt::Display;

use serde_json::json;

/// How a handler ends its request.
#[derive(Clone, Debug)]
pub enum Reply {
    /// The text of a result. A stateless mock adds the members that its revision requires.
    Result(String),
    /// The text of a JSON-RPC error object.
    Error(String),
    /// A whole message, valid or not, framed for the transport.
    Verbatim(String),
    /// No reply. An HTTP response ends cleanly.
    Nothing,
    /// The process exits, or the socket closes.
    Cut,
}

impl Reply {
    pub fn result(json: impl Display) -> Self {
        Self::Result(json.to_string())
    }

    pub fn text(text: impl Display) -> Self {
        Self::result(json!({"content": [{"type": "text", "text": text.to_string()}]}))
    }

    pub fn error(code: i64, message: &str) -> Self {
        Self::Error(json!({"code": code, "message": message}).to_string())
    }
}

/// Lets a handler use `?` on [`Call::ask`](super::Call::ask).
impl From<Result<Self, Self>> for Reply {
    fn from(outcome: Result<Self, Self>) -> Self {
        outcome.unwrap_or_else(|early| early)
    }
}
