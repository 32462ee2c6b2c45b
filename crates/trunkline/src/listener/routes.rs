//! Which part of the gateway answers a path.

use std::{convert::Infallible, sync::Arc};

use axum::{Router, extract::State, routing::get};
use gateway::{Endpoint, Gateway};
use http::{Request, Response, StatusCode};
use http_body_util::{BodyExt, Either, combinators::UnsyncBoxBody};
use hyper::body::Incoming;
use tower_service::Service;
use wire::Rope;

type Body = Either<gateway::Body, UnsyncBoxBody<Rope, axum::Error>>;

#[derive(Clone)]
pub struct Routes {
    endpoint: Arc<Endpoint>,
    /// Everything that is not MCP.
    router: Router,
}

impl Routes {
    pub fn new(gateway: &Arc<Gateway>) -> Self {
        let router = Router::new()
            .route("/health", get("ok\n"))
            .route("/ready", get(ready))
            .fallback((StatusCode::NOT_FOUND, "Not found. The MCP endpoint is at /mcp.\n"))
            .with_state(gateway.clone())
            .merge(admin::router(gateway.clone()));
        Self { endpoint: Endpoint::new(gateway.clone()), router }
    }

    pub async fn respond(&self, request: Request<Incoming>) -> Result<Response<Body>, Infallible> {
        if Endpoint::serves(request.uri().path()) {
            return Ok(self.endpoint.clone().handle(request).await.map(Either::Left));
        }
        // A router is always ready, so it needs no `poll_ready`.
        let response = self.router.clone().call(request).await?;
        Ok(response.map(|body| {
            Either::Right(body.map_frame(|frame| frame.map_data(Rope::from)).boxed_unsync())
        }))
    }
}

async fn ready(State(gateway): State<Arc<Gateway>>) -> (StatusCode, &'static str) {
    if gateway.is_ready() {
        (StatusCode::OK, "ready\n")
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, "not ready\n")
    }
}
