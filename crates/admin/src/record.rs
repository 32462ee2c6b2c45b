//! Gives every request that may change something its audit row, whichever route takes or refuses it.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    http::{StatusCode, header},
    middleware::Next,
    response::Response,
};
use gateway::{AdminAction, Gateway};
use parking_lot::Mutex;
use serde_json::{Map, Value};
use store::audit::Outcome;

/// The members of a body whose values are recorded. Any other may be secret, and is only named.
const SHOWN: &[&str] = &[
    "admin",
    "digest",
    "expires",
    "expires_at",
    "expires_in",
    "groups",
    "id",
    "label",
    "name",
    "profiles",
    "reason",
    "save",
    "scope",
    "server",
    "tool",
    "tools",
    "user",
    "wait",
];

/// The row of the request that carries it.
#[derive(Clone)]
pub struct Record(Arc<Mutex<AdminAction>>);

/// Carried by the response to a request that failed.
#[derive(Clone, Copy)]
pub struct ErrorCode(pub &'static str);

impl Record {
    pub fn of(request: &Request) -> Option<Self> {
        request.extensions().get().cloned()
    }

    pub fn set_user(&self, user: &str) {
        self.0.lock().user = user.into();
    }

    pub fn set_body(&self, body: &str) {
        let mut members: Map<_, _> = serde_json::from_str(body).unwrap_or_default();
        for (_, value) in members.iter_mut().filter(|(name, _)| !SHOWN.contains(&name.as_str())) {
            *value = "...".into();
        }
        let mut action = self.0.lock();
        action.request_bytes = body.len() as u64;
        action.arguments = Value::Object(members).to_string();
    }
}

pub async fn record(
    State(gateway): State<Arc<Gateway>>,
    mut request: Request,
    next: Next,
) -> Response {
    if !crate::api::is_change(&request) {
        return next.run(request).await;
    }
    let path = request.uri().path();
    let mut action = gateway.begin_action(request.method().as_str(), &format!("/api{path}"));
    let server = ["/servers/", "/pins/", "/accounts/"].iter().find_map(|it| path.strip_prefix(it));
    let server = server.and_then(|rest| rest.split('/').next());
    action.server =
        percent_encoding::percent_decode_str(server.unwrap_or_default()).decode_utf8_lossy().into();
    let app = request.headers().get(header::USER_AGENT).and_then(|app| app.to_str().ok());
    action.app = app.unwrap_or_default().into();
    let record = Record(Arc::new(Mutex::new(action)));
    request.extensions_mut().insert(record.clone());

    let response = next.run(request).await;
    let mut action = record.0.lock();
    action.outcome = match response.status() {
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => Outcome::Denied,
        status if status.is_client_error() || status.is_server_error() => Outcome::Failed,
        _ => Outcome::Ok,
    };
    action.detail = response.extensions().get().map_or("", |ErrorCode(code)| code).into();
    response
}
