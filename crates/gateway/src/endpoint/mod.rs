//! The MCP endpoint: admits a request, finds its era, and hands it to that era's adapter.

mod exchange;
mod handshake;
mod http;
mod stateless;

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use ::http::{HeaderMap, Method, Request, Response};
use auth::Identity;
use hyper::body::Incoming;
use wire::{Message, Payload};

pub use self::http::Body;
use self::{
    handshake::{Pipes, Sessions},
    http::{Accepts, Door, Refusal},
    stateless::Parking,
};
use crate::Gateway;

/// Also keeps a timer always due soon, so that a call's own timers never have to wake the runtime.
const SWEEP_EVERY: Duration = Duration::from_secs(1);

pub struct Endpoint {
    gateway: Arc<Gateway>,
    door: Door,
    sessions: Sessions,
    pipes: Pipes,
    parking: Parking,
}

/// An admitted request, but for its body.
struct Visit {
    identity: Arc<Identity>,
    headers: HeaderMap,
    accepts: Accepts,
}

#[derive(Clone, Copy)]
enum Route {
    Mcp,
    Sse,
    SseMessage,
}

impl Route {
    fn of(path: &str) -> Option<Self> {
        match path.strip_suffix('/').unwrap_or(path) {
            "/mcp" => Some(Self::Mcp),
            "/sse" => Some(Self::Sse),
            "/message" => Some(Self::SseMessage),
            _ => None,
        }
    }
}

impl Endpoint {
    pub fn new(gateway: Arc<Gateway>) -> Arc<Self> {
        let door = Door::new(&gateway.config);
        let (sessions, pipes, parking) = Default::default();
        let endpoint = Arc::new(Self { gateway, door, sessions, pipes, parking });
        tokio::spawn(Self::sweep(Arc::downgrade(&endpoint)));
        endpoint
    }

    pub fn serves(path: &str) -> bool {
        Route::of(path).is_some() || path.starts_with("/mcp/")
    }

    pub async fn handle(self: Arc<Self>, request: Request<Incoming>) -> Response<Body> {
        let origin = match self.door.check_site(request.headers()) {
            Ok(origin) => origin,
            Err(refusal) => return refusal.into(),
        };
        let mut response = if request.method() == Method::OPTIONS {
            http::preflight(request.headers())
        } else {
            self.serve(request).await.unwrap_or_else(Response::from)
        };
        if let Some(origin) = origin {
            http::allow_origin(&mut response, origin);
        }
        response
    }

    async fn serve(
        self: &Arc<Self>,
        request: Request<Incoming>,
    ) -> Result<Response<Body>, Refusal> {
        let (head, body) = request.into_parts();
        let identity = self.door.identify(&self.gateway.keys, &head.headers)?;
        let route = Route::of(head.uri.path()).ok_or(Refusal::NoSuchEndpoint)?;
        let visit = Visit { identity, accepts: Accepts::of(&head.headers), headers: head.headers };
        match (route, head.method) {
            (Route::Mcp, Method::POST) => {
                match http::read_payload(&visit.headers, body, self.gateway.config.max_message)
                    .await?
                {
                    Payload::One(message) if stateless::is_stateless(&visit.headers, &message) => {
                        match message {
                            Message::Request { id, method, params } => {
                                Ok(self.stateless(&visit, id, &method, params).await)
                            }
                            _ => Ok(http::accepted()),
                        }
                    }
                    payload => self.in_session(&visit, payload).await,
                }
            }
            (Route::Mcp, Method::GET) => self.open_stream(&visit),
            (Route::Mcp, Method::DELETE) => self.end_session(&visit),
            (Route::Mcp, _) => Err(Refusal::Method("GET, POST, DELETE")),
            (Route::Sse, Method::GET) => Ok(self.open_pipe(visit.identity)),
            (Route::Sse, _) => Err(Refusal::Method("GET")),
            (Route::SseMessage, Method::POST) => {
                Box::pin(self.post_to_pipe(&visit, &head.uri, body)).await
            }
            (Route::SseMessage, _) => Err(Refusal::Method("POST")),
        }
    }

    async fn sweep(endpoint: Weak<Self>) {
        loop {
            tokio::time::sleep(SWEEP_EVERY).await;
            let Some(endpoint) = endpoint.upgrade() else { return };
            endpoint.sessions.sweep();
            endpoint.parking.sweep(endpoint.gateway.stopping.is_cancelled());
        }
    }
}
