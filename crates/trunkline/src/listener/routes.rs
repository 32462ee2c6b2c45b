//! Which part of the gateway answers a path.

use std::{convert::Infallible, sync::Arc, time::Duration};

use axum::{Router, extract::State, routing::get};
use gateway::{Endpoint, Gateway, Refusal};
use http::{Request, Response, StatusCode};
use http_body_util::{BodyExt, Either, combinators::UnsyncBoxBody};
use hyper::body::Incoming;
use tower_service::Service;
use wire::Rope;

pub type Body = Either<gateway::Body, UnsyncBoxBody<Rope, axum::Error>>;

/// The limits as they stood when a connection opened.
#[derive(Clone, Copy)]
pub struct Terms {
    /// Over `limits.client_connections`. It gets one answer, so that probes and admins still work.
    pub is_surplus: bool,
    pub header_size: usize,
    pub patience: Duration,
}

impl Terms {
    fn check(self, request: &Request<Incoming>, is_mcp: bool) -> Result<(), Refusal> {
        let url = request.uri().path_and_query().map_or(0, |url| url.as_str().len());
        let headers =
            request.headers().iter().map(|(name, value)| name.as_str().len() + value.len());
        if url + headers.sum::<usize>() > self.header_size {
            return Err(Refusal::LargeHeaders { limit: self.header_size });
        }
        if self.is_surplus && is_mcp { Err(Refusal::Crowded) } else { Ok(()) }
    }
}

#[derive(Clone)]
pub struct Routes {
    gateway: Arc<Gateway>,
    endpoint: Arc<Endpoint>,
    /// Everything that is not MCP.
    router: Router,
}

impl Routes {
    pub fn new(gateway: &Arc<Gateway>) -> Self {
        let endpoint = Endpoint::new(gateway.clone());
        let router = Router::new()
            .route("/health", get("ok\n"))
            .route("/ready", get(ready))
            .fallback((StatusCode::NOT_FOUND, "Not found. The MCP endpoint is at /mcp.\n"))
            .with_state(gateway.clone())
            .merge(admin::router(gateway.clone(), endpoint.clone()));
        Self { gateway: gateway.clone(), endpoint, router }
    }

    pub async fn respond(
        &self,
        mut request: Request<Incoming>,
        terms: Terms,
    ) -> Result<Response<Body>, Infallible> {
        super::prefix::remove(request.uri_mut(), &self.gateway);
        let is_mcp = Endpoint::serves(request.uri().path());
        if let Err(refusal) = terms.check(&request, is_mcp) {
            return Ok(Response::from(refusal).map(Either::Left));
        }
        if is_mcp {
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
