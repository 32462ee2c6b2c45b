//! What the two eras share in answering a request.

use std::sync::Arc;

use http::StatusCode;
use wire::{
    Json, Message, Object, Reply, Rope, RpcError,
    call::{Call, Client, Failure, LogLevel, task::Taking},
    code, meta, method,
};

use crate::content::text_block;

/// The messages that answer one request, or one batch.
pub trait Exchange: Send + 'static {
    /// Safe to cancel. Nothing follows [`Turn::Last`].
    fn next(&mut self) -> impl Future<Output = Turn> + Send;
}

pub enum Turn {
    /// A notification or a question, which only a stream can carry.
    Say(Rope),
    /// `None` for a cancelled request, which gets no response.
    Last(Option<Final>),
}

/// A response, and the HTTP status that it needs if the reply has not started yet.
pub struct Final {
    pub status: StatusCode,
    pub message: Rope,
}

pub fn notification(method: &str, params: &Object) -> Rope {
    Message::encode_request(None, method, params)
}

/// Who gets a call's progress and log lines, and under which token.
#[derive(Default)]
pub struct Audience {
    progress_token: Option<Json>,
    log_level: Option<LogLevel>,
}

impl Audience {
    pub fn new(meta: &Object, log_level: Option<LogLevel>) -> Self {
        let progress_token =
            meta.get(meta::PROGRESS_TOKEN).filter(|token| token.is_string() || token.is_number());
        Self { progress_token, log_level }
    }

    /// The inner shape of a client's request, whose `_meta` has been taken out of its params.
    pub fn call(
        &self,
        method: &'static str,
        params: Object,
        mut meta: Object,
        client: Arc<Client>,
    ) -> Call {
        meta.retain(|key| !meta::PER_HOP.contains(&key));
        let wants_progress = self.progress_token.is_some();
        Call {
            method,
            params,
            meta,
            client,
            wants_progress,
            log_level: self.log_level,
            param_headers: None,
            round: None,
            tasks: Taking::Unaware,
            as_task: None,
        }
    }

    pub fn progress(&self, params: Object) -> Option<Rope> {
        Some(notification(
            method::PROGRESS,
            &params.with(meta::PROGRESS_TOKEN, self.progress_token.as_ref()?),
        ))
    }

    pub fn log(&self, params: &Object) -> Option<Rope> {
        self.log_level?.admits(params).then(|| notification(method::LOG, params))
    }
}

pub fn take_meta(params: &mut Object) -> Object {
    params.remove(meta::META).and_then(|meta| meta.object()).unwrap_or_default()
}

/// A model reads a tool's result, but rarely sees a JSON-RPC error.
pub fn failure_reply(method: &str, failure: &Failure) -> Reply {
    if method != method::CALL_TOOL {
        return Err(RpcError::new(code::INTERNAL_ERROR, failure));
    }
    Ok(Object::new()
        .with("content", Json::array([text_block(failure.to_string())]))
        .with("isError", true))
}

/// The URL elicitations in an error that says "visit these, then call again".
pub fn urls_to_visit(error: &RpcError) -> Vec<Object> {
    let data = error.data().filter(|_| error.code() == Some(code::URL_ELICITATION_REQUIRED));
    let wanted = data.and_then(|data| data.at(&["elicitations"])?.items()).unwrap_or_default();
    wanted.iter().filter_map(Json::object).collect()
}

pub fn no_such_method(method: &str) -> RpcError {
    RpcError::new(code::METHOD_NOT_FOUND, format!("Method not found: {method}"))
}

pub fn cannot_answer(question: &str) -> RpcError {
    RpcError::new(code::METHOD_NOT_FOUND, format!("the client cannot answer {question}"))
}

pub fn invalid_params(why: impl std::fmt::Display) -> RpcError {
    RpcError::new(code::INVALID_PARAMS, format!("Invalid params: {why}"))
}

/// Lists come in one page, because some clients read no more. So no cursor is ours.
pub fn refuse_cursor(params: &Object) -> Result<(), RpcError> {
    match params.raw("cursor") {
        None | Some(b"null" | b"\"\"") => Ok(()),
        Some(_) => Err(invalid_params("unknown cursor")),
    }
}

pub fn log_level(name: &Json) -> Result<LogLevel, RpcError> {
    name.as_str()
        .and_then(|name| LogLevel::parse(&name))
        .ok_or_else(|| invalid_params(format!("{name} is not a log level")))
}
