//! The built-in authorization server, and the metadata through which apps find it.
//!
//! Apps call the routes of this module with no cookie, from any origin. People see only `authorize`,
//! which is one of the pages.

mod apps;
pub(crate) mod authorize;
mod error;
mod metadata;
mod register;
mod token;

use std::sync::Arc;

use axum::{
    Router,
    extract::{DefaultBodyLimit, FromRequest, Request},
    http::{Method, StatusCode, header},
    middleware::{Next, from_fn, from_fn_with_state},
    response::{IntoResponse, Response},
    routing::post,
};
use gateway::Gateway;

use self::error::{Error, Result};
use crate::{api::finish_changes, input};

type Routes = Router<Arc<Gateway>>;
type State = axum::extract::State<Arc<Gateway>>;

pub fn routes(gateway: &Arc<Gateway>) -> Routes {
    Router::new()
        .merge(metadata::server_routes())
        .route("/oauth/register", post(register::register))
        .route("/oauth/token", post(token::issue))
        .route("/oauth/revoke", post(token::revoke))
        .route_layer(from_fn_with_state(gateway.clone(), while_enabled))
        .merge(metadata::resource_routes())
        .route_layer(DefaultBodyLimit::max(input::MAX_BODY))
        .route_layer(from_fn(finish_changes))
        .route_layer(from_fn_with_state(gateway.clone(), open_to_apps))
}

async fn while_enabled(gateway: State, request: Request, next: Next) -> Result<Response> {
    if !gateway.config().auth.oauth.enabled {
        return Err(Error::Off);
    }
    Ok(next.run(request).await)
}

async fn open_to_apps(gateway: State, request: Request, next: Next) -> Response {
    let host = gateway.setup().door.check_host(request.headers());
    let response = match host {
        Err(why) => Error::from(why).into_response(),
        Ok(()) if request.method() == Method::OPTIONS => StatusCode::NO_CONTENT.into_response(),
        Ok(()) => next.run(request).await,
    };
    let headers = [
        (header::ACCESS_CONTROL_ALLOW_ORIGIN, "*"),
        (header::ACCESS_CONTROL_ALLOW_HEADERS, "*, authorization"),
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    (headers, response).into_response()
}

async fn read<T: FromRequest<(), Rejection: ToString>>(request: Request) -> Result<T> {
    let body = tokio::time::timeout(input::READ_WITHIN, T::from_request(request, &())).await;
    let body = body.map_err(|_| Error::Request("the body did not arrive in time".into()))?;
    body.map_err(|why| Error::Request(why.to_string()))
}
