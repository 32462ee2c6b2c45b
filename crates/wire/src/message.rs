//! JSON-RPC envelopes.

use std::{borrow::Cow, fmt};

use bytes::Bytes;

use crate::{Json, JsonError, Object, Rope};

/// Every message of a batch runs at once, and every response is held until the last.
const MAX_BATCH: usize = 1000;

/// JSON-RPC error codes.
pub mod code {
    pub const PARSE_ERROR: i64 = -32700;
    pub const INVALID_REQUEST: i64 = -32600;
    pub const METHOD_NOT_FOUND: i64 = -32601;
    pub const INVALID_PARAMS: i64 = -32602;
    pub const INTERNAL_ERROR: i64 = -32603;
    /// Handshake era only.
    pub const RESOURCE_NOT_FOUND: i64 = -32002;
    pub const HEADER_MISMATCH: i64 = -32020;
    pub const MISSING_CAPABILITY: i64 = -32021;
    pub const UNSUPPORTED_VERSION: i64 = -32022;
    /// 2025-11-25 only.
    pub const URL_ELICITATION_REQUIRED: i64 = -32042;
}

/// A JSON-RPC error object, whole.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RpcError(pub Object);

impl RpcError {
    pub fn new(code: i64, message: impl fmt::Display) -> Self {
        Self(Object::new().with("code", code).with("message", message.to_string()))
    }

    pub fn with_data(self, data: impl Into<Json>) -> Self {
        Self(self.0.with("data", data))
    }

    pub fn with_code(self, code: i64) -> Self {
        Self(self.0.with("code", code))
    }

    pub fn code(&self) -> Option<i64> {
        self.0.get("code")?.as_i64()
    }

    pub fn message(&self) -> Cow<'_, str> {
        self.0.str("message").unwrap_or_default()
    }

    pub fn data(&self) -> Option<Json> {
        self.0.get("data")
    }
}

impl fmt::Display for RpcError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (error {})", self.message(), self.code().unwrap_or_default())
    }
}

impl std::error::Error for RpcError {}

pub type Reply = Result<Object, RpcError>;

/// One JSON-RPC message. Ids stay as they were written; absent `params` read as empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Message {
    Request {
        id: Json,
        method: String,
        params: Object,
    },
    Notification {
        method: String,
        params: Object,
    },
    /// The id is `null` if the peer could not read ours.
    Response {
        id: Json,
        reply: Reply,
    },
}

/// The body of a POST, or a line on stdio.
#[derive(Debug)]
pub enum Payload {
    One(Message),
    Batch(Vec<Result<Message, MessageError>>),
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum MessageError {
    #[error(transparent)]
    Json(#[from] JsonError),
    #[error("not a JSON-RPC message: {reason}")]
    Shape { id: Option<Json>, reason: Cow<'static, str> },
    #[error("A batch may hold {MAX_BATCH} messages. None of these ran.")]
    LongBatch,
}

impl MessageError {
    /// The id of the faulty message, if it could be read.
    pub fn id(&self) -> Option<&Json> {
        match self {
            Self::Json(_) | Self::LongBatch => None,
            Self::Shape { id, .. } => id.as_ref(),
        }
    }
}

impl From<&MessageError> for RpcError {
    fn from(error: &MessageError) -> Self {
        match error {
            MessageError::Json(_) => Self::new(code::PARSE_ERROR, error),
            MessageError::Shape { .. } | MessageError::LongBatch => {
                Self::new(code::INVALID_REQUEST, error)
            }
        }
    }
}

impl Payload {
    pub fn parse(text: Bytes) -> Result<Self, MessageError> {
        if !text.trim_ascii_start().starts_with(b"[") {
            return Message::parse(text).map(Self::One);
        }
        let items = Json::parse(text)?.first_items(MAX_BATCH + 1).unwrap_or_default();
        if items.len() > MAX_BATCH {
            return Err(MessageError::LongBatch);
        }
        if items.is_empty() {
            return Err(MessageError::Shape { id: None, reason: "the batch is empty".into() });
        }
        Ok(Self::Batch(items.into_iter().map(|item| Message::parse(item.into_bytes())).collect()))
    }
}

impl Message {
    pub fn parse(text: Bytes) -> Result<Self, MessageError> {
        if !text.trim_ascii_start().starts_with(b"{") {
            Json::parse(text)?;
            return Err(MessageError::Shape { id: None, reason: "expected an object".into() });
        }
        let (envelope, opened) = Object::parse_opening(text, &["params", "result"])?;
        let id = envelope.get("id");
        let is_id = |id: &Json| id.is_string() || id.is_number();
        let refuse = |reason: Cow<'static, str>| {
            Err(MessageError::Shape { id: id.clone().filter(is_id), reason })
        };

        if let Some(key) = envelope.ambiguous_key(&[]) {
            return refuse(format!("the key {key:?} is repeated").into());
        }
        if envelope.raw("jsonrpc") != Some(br#""2.0""#) {
            return refuse(r#""jsonrpc" must be "2.0""#.into());
        }
        // Some peers write every member, and `null` for those that do not apply.
        let has = |key| envelope.raw(key).is_some_and(|value| value != b"null");
        match (has("method"), has("result"), has("error")) {
            (true, false, false) => {
                let Some(method) = envelope.str("method").map(Cow::into_owned) else {
                    return refuse(r#""method" must be a string"#.into());
                };
                if opened.is_none() && has("params") {
                    return refuse(r#""params" must be an object"#.into());
                }
                let params = opened.unwrap_or_default();
                match id {
                    None => Ok(Self::Notification { method, params }),
                    Some(id) if is_id(&id) => Ok(Self::Request { id, method, params }),
                    Some(_) => refuse(r#""id" must be a string or a number"#.into()),
                }
            }
            (false, true, false) => match opened {
                Some(result) if !has("params") => {
                    Ok(Self::Response { id: id.unwrap_or(Json::NULL), reply: Ok(result) })
                }
                _ => refuse(r#""result" must be an object"#.into()),
            },
            (false, false, true) => match envelope.object("error") {
                Some(error) => {
                    Ok(Self::Response { id: id.unwrap_or(Json::NULL), reply: Err(RpcError(error)) })
                }
                None => refuse(r#""error" must be an object"#.into()),
            },
            _ => refuse(r#"expected exactly one of "method", "result" and "error""#.into()),
        }
    }

    /// Writes a request, or without an id a notification. `method` must need no escapes.
    pub fn encode_request(id: Option<&Json>, method: &str, params: &Object) -> Rope {
        let mut out = Self::open(id);
        out.push(br#","method":""#);
        out.push(method.as_bytes());
        out.push(br#"","params":"#);
        params.write(&mut out);
        out.push(b"}");
        out
    }

    pub fn encode_response(id: &Json, reply: &Reply) -> Rope {
        let mut out = Self::open(Some(id));
        let (member, body) = match reply {
            Ok(result) => (&br#","result":"#[..], result),
            Err(error) => (&br#","error":"#[..], &error.0),
        };
        out.push(member);
        body.write(&mut out);
        out.push(b"}");
        out
    }

    pub fn encode(&self) -> Rope {
        let escaped = |method: &str| {
            let json = Json::from(method);
            json.text()[1..json.text().len() - 1].to_owned()
        };
        match self {
            Self::Request { id, method, params } => {
                Self::encode_request(Some(id), &escaped(method), params)
            }
            Self::Notification { method, params } => {
                Self::encode_request(None, &escaped(method), params)
            }
            Self::Response { id, reply } => Self::encode_response(id, reply),
        }
    }

    fn open(id: Option<&Json>) -> Rope {
        let mut out = Rope::new();
        out.push(br#"{"jsonrpc":"2.0""#);
        if let Some(id) = id {
            out.push(br#","id":"#);
            id.write(&mut out);
        }
        out
    }
}
