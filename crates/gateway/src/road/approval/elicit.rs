//! Asking the caller in their own app.

use wire::{Json, Object, call::Client, method};

use super::{Request, Verdict};

/// An app may cut a longer question, and so hide an argument.
const MAX_CHARS: usize = 2000;
const MAX_LINES: usize = 40;

/// It has a field, since an app may accept an empty form without showing it.
const FORM: Json = Json::from_static(
    r#"{"type":"object","properties":{"approve":{"type":"boolean","title":"Approve this call","default":true}}}"#,
);

/// `None` if the call belongs in the queue.
pub fn question(request: &Request, arguments: &str, client: &Client) -> Option<Object> {
    if request.approvers.is_some() || arguments.chars().nth(MAX_CHARS).is_some() {
        return None;
    }
    let Request { server, method, name, message, .. } = request;
    let mut text = String::from("Trunkline: approve this call?\n\n");
    text.extend(message.iter().map(|message| format!("{message}\n\n")));
    let what = match name {
        Some(name) if method == method::CALL_TOOL => format!("Tool: {name}"),
        Some(name) => format!("Prompt: {name}"),
        None => format!("Request: {method}"),
    };
    // Indented, it is a code block to an app that renders Markdown, where nothing can hide.
    let call = format!("Server: {server}\n{what}\nArguments: {arguments}");
    text.extend(call.lines().map(|line| format!("    {line}\n")));

    let fits = text.chars().count() <= MAX_CHARS && text.lines().count() <= MAX_LINES;
    let question = Object::new().with("message", text.trim_end()).with("requestedSchema", FORM);
    let is_able = client.capabilities.missing_for(method::ELICIT, &question).is_none();
    (fits && is_able).then_some(question)
}

pub fn verdict(answer: &Object, by: String) -> Verdict {
    let field = answer.get("content").and_then(|content| content.at(&["approve"]));
    let approved = answer.str("action").as_deref() == Some("accept")
        && answer.ambiguous_key(&["action", "content"]).is_none()
        && field.is_none_or(|field| field.as_bool() == Some(true));
    Verdict { approved, by, reason: None }
}
