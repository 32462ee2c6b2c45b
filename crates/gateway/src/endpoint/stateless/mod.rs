//! Clients of the stateless era: 2026-07-28.

mod call;
mod listen;
mod parking;
mod promised;
mod request;
mod state;
mod tasks;

use std::sync::{Arc, LazyLock};

use http::{Response, StatusCode};
pub use parking::Parking;
pub use promised::Promised;
use request::Request;
pub use request::is_stateless;
pub use state::parked_at;
use wire::{Era, Json, ListKind, Message, Object, Reply, Revision, RpcError, code, meta, method};

use super::{
    Endpoint, Visit,
    exchange::{self, Final},
    http::{Body, answer, respond},
};
use crate::{Caller, road};

impl Endpoint {
    pub(super) async fn stateless(
        self: &Arc<Self>,
        visit: &Visit,
        id: Json,
        method: &str,
        params: Object,
    ) -> Response<Body> {
        let request = match Request::check(&visit.headers, method, params) {
            Ok(request) => request,
            Err(error) => {
                return answer(
                    visit.accepts,
                    Final { status: StatusCode::BAD_REQUEST, ..reply(&id, Err(error)) },
                );
            }
        };
        let answered =
            if let Some(method) = road::forwarded(method).or_else(|| tasks::forwarded(method)) {
                match self.start_call(visit, id.clone(), method, request).await {
                    Ok(call) => return respond(visit.accepts, call).await,
                    Err(error) => Err(error),
                }
            } else if method == method::LISTEN {
                match Box::pin(self.listen(&visit.caller, id.clone(), request)).await {
                    Ok(stream) => return stream,
                    Err(error) => Err(error),
                }
            } else {
                Box::pin(self.describe(&visit.caller, method, &request.params)).await
            };
        answer(visit.accepts, reply(&id, answered))
    }

    /// Answers from the catalogue.
    async fn describe(&self, caller: &Caller, method: &str, params: &Object) -> Reply {
        let kind = ListKind::from_method(method);
        if kind.is_none() && method != method::DISCOVER {
            return Err(exchange::no_such_method(method));
        }
        let catalogue = self.gateway.settled_catalogue(caller).await;
        self.promised.advertise(&catalogue.capabilities);
        let mut result = Object::new();
        if let Some(kind) = kind {
            if !self.promised.has(kind) {
                return Err(exchange::no_such_method(method));
            }
            exchange::refuse_cursor(params)?;
            result.set(kind.member(), catalogue.render(kind, Era::Stateless, tasks::definition));
        } else {
            result.set(
                "supportedVersions",
                Json::array(Revision::ALL.into_iter().rev().map(Revision::to_json)),
            );
            result.set("capabilities", tasks::capabilities(&catalogue));
            if let Some(instructions) = &catalogue.instructions {
                result.set("instructions", instructions);
            }
        }
        Ok(cacheable(result))
    }
}

/// What passes the gateway depends on who asks, so no shared cache may keep it. Without a server's word
/// it is stale at once: our lists are cheap, and any server can change them at any time.
fn cacheable(mut result: Object) -> Object {
    if result.get("ttlMs").and_then(|ttl| ttl.as_i64()).is_none_or(|ttl| ttl < 0) {
        result.set("ttlMs", 0_u64);
    }
    result.with("cacheScope", Json::from_static(r#""private""#))
}

/// Adds what this era wants in every response.
pub fn reply(id: &Json, reply: Reply) -> Final {
    let status = reply.as_ref().err().map_or(StatusCode::OK, status);
    Final { status, message: Message::encode_response(id, &reply.map(signed)) }
}

fn signed(mut result: Object) -> Object {
    static ONLY_SERVER_INFO: LazyLock<&str> = LazyLock::new(|| {
        Object::new().with(meta::SERVER_INFO, wire::implementation()).to_json().to_string().leak()
    });
    if !result.contains("resultType") {
        result.set("resultType", Json::from_static(r#""complete""#));
    }
    let meta = match result.object(meta::META) {
        Some(meta) => meta.with(meta::SERVER_INFO, wire::implementation()).to_json(),
        None => Json::from_static(&ONLY_SERVER_INFO),
    };
    result.with(meta::META, meta)
}

fn status(error: &RpcError) -> StatusCode {
    match error.code() {
        Some(code::METHOD_NOT_FOUND) => StatusCode::NOT_FOUND,
        Some(code::UNSUPPORTED_VERSION..=code::HEADER_MISMATCH) => StatusCode::BAD_REQUEST,
        _ => StatusCode::OK,
    }
}
