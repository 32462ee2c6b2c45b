//! JSON-RPC messages, both parsed and as they were written.

use std::{fmt, ops::Deref, sync::Arc};

use indexmap::IndexMap;
use serde_json::{Value, json, value::RawValue};

/// Index it like a [`Value`]; use [`raw_at`](Self::raw_at) where the spelling matters.
#[derive(Clone)]
pub struct Message {
    raw: Arc<str>,
    json: Arc<Value>,
}

impl Message {
    /// Text that is not JSON reads as `null`.
    pub fn new(raw: &str) -> Self {
        Self { raw: raw.into(), json: parse_leniently(raw).into() }
    }

    pub fn raw(&self) -> &str {
        &self.raw
    }

    /// The exact text at a JSON pointer, such as `/result/tools/0`.
    #[track_caller]
    pub fn raw_at(&self, pointer: &str) -> &str {
        let found = pointer.split('/').skip(1).try_fold(self.raw(), |json, step| {
            let value = match step.parse::<usize>() {
                Ok(index) if json.starts_with('[') => *items(json)?.get(index)?,
                _ => *members(json)?.get(&step.replace("~1", "/"))?,
            };
            Some(value.get())
        });
        let Some(found) = found else { panic!("no {pointer} in {self:?}") };
        found
    }

    /// Empty for a response.
    pub fn method(&self) -> &str {
        self["method"].as_str().unwrap_or_default()
    }

    pub fn is_response(&self) -> bool {
        self.get("result").or(self.get("error")).is_some()
    }

    pub fn is_request(&self) -> bool {
        self.get("id").and(self.get("method")).is_some()
    }

    #[track_caller]
    pub fn result(&self) -> &Value {
        let Some(result) = self.get("result") else { panic!("expected a result: {self:?}") };
        result
    }

    #[track_caller]
    pub fn error_code(&self) -> i64 {
        let Some(code) = self["error"]["code"].as_i64() else {
            panic!("expected a JSON-RPC error: {self:?}")
        };
        code
    }

    /// The text of a tool's result, which must not be an error.
    #[track_caller]
    pub fn text(&self) -> String {
        assert_ne!(self.result()["isError"], true, "the call failed: {self:?}");
        self.text_blocks()
    }

    /// The text of an `isError` result.
    #[track_caller]
    pub fn failure(&self) -> String {
        assert_eq!(self.result()["isError"], true, "the call did not fail: {self:?}");
        self.text_blocks()
    }

    fn text_blocks(&self) -> String {
        let blocks = self["result"]["content"].as_array().into_iter().flatten();
        blocks.filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n")
    }

    /// What `Mcp-Name` must say, if this request needs that header.
    pub(crate) fn mirrored_name(&self) -> Option<&str> {
        let member = match self.method() {
            "tools/call" | "prompts/get" => "name",
            "resources/read" => "uri",
            "tasks/get" | "tasks/update" | "tasks/cancel" => "taskId",
            _ => return None,
        };
        self["params"][member].as_str()
    }
}

impl Deref for Message {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.json
    }
}

impl fmt::Debug for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.2000}", self.raw)
    }
}

fn members(json: &str) -> Option<IndexMap<String, &RawValue>> {
    serde_json::from_str(json).ok()
}

fn items(json: &str) -> Option<Vec<&RawValue>> {
    serde_json::from_str(json).ok()
}

/// What a [`Value`] cannot hold, such as `1e999`, becomes `null`, and the rest stays readable.
fn parse_leniently(json: &str) -> Value {
    let inner = |value: &RawValue| parse_leniently(value.get());
    serde_json::from_str(json)
        .ok()
        .or_else(|| Some(members(json)?.into_iter().map(|(k, v)| (k, inner(v))).collect()))
        .or_else(|| Some(items(json)?.into_iter().map(inner).collect()))
        .unwrap_or_default()
}

/// Adds a member to the text of an object that lacks it. Other members keep their spelling.
pub(crate) fn with_default(object: &str, path: &[&str], value: impl fmt::Display) -> String {
    let (Some((key, rest)), Some(members)) = (path.split_first(), members(object)) else {
        return object.to_owned();
    };
    let mut members: IndexMap<_, _> =
        members.into_iter().map(|(key, value)| (key, value.get().to_owned())).collect();
    let member = members.entry(key.to_string());
    if rest.is_empty() {
        member.or_insert_with(|| value.to_string());
    } else {
        let inner = member.or_insert_with(|| "{}".into());
        *inner = with_default(inner, rest, value);
    }
    let members: Vec<_> =
        members.iter().map(|(key, value)| format!("{}:{value}", json!(key))).collect();
    format!("{{{}}}", members.join(","))
}

pub(crate) fn request(id: impl fmt::Display, method: &str, params: impl fmt::Display) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{params}}}"#)
}

pub(crate) fn notification(method: &str, params: impl fmt::Display) -> String {
    format!(r#"{{"jsonrpc":"2.0","method":"{method}","params":{params}}}"#)
}

/// `member` is `result` or `error`.
pub(crate) fn response(id: &str, member: &str, body: impl fmt::Display) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":{id},"{member}":{body}}}"#)
}

/// Text as the value of an `Mcp-*` header.
pub(crate) fn header_value(text: &str) -> String {
    use base64::{Engine, prelude::BASE64_STANDARD};
    if text.trim() == text && text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        text.to_owned()
    } else {
        format!("=?base64?{}?=", BASE64_STANDARD.encode(text))
    }
}
