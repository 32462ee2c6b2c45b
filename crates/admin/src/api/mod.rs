//! The routes under `/api`, one file for each resource, and what holds for them all.

pub(crate) mod accounts;
mod activity;
mod approvals;
mod audit;
pub(crate) mod call;
mod document;
mod grants;
mod keys;
mod pins;
mod policy;
mod reload;
mod servers;
mod setup;
pub(crate) mod status;
mod tools;

use std::sync::Arc;

use axum::{
    Router,
    extract::{DefaultBodyLimit, Request},
    http::header,
    middleware::{Next, from_fn, from_fn_with_state, map_response},
    response::{IntoResponse, Response},
};
use gateway::Gateway;

use crate::{
    access,
    error::{Error, Result},
    input,
    openapi::Routes,
    record,
};

type State = axum::extract::State<Arc<Gateway>>;

fn declared() -> Routes {
    Routes::new()
        .merge(accounts::routes())
        .merge(activity::routes())
        .merge(approvals::routes())
        .merge(pins::routes())
        .merge(policy::routes())
        .merge(grants::routes())
        .merge(keys::routes())
        .merge(audit::routes())
        .merge(reload::routes())
        .merge(servers::routes())
        .merge(status::routes())
        .merge(setup::routes())
        .merge(tools::routes())
        .merge(call::routes())
        .merge(document::routes())
}

pub fn routes(gateway: &Arc<Gateway>) -> Router<Arc<Gateway>> {
    declared()
        .into_router()
        .fallback(async || Error::NoSuchPath)
        .method_not_allowed_fallback(async || Error::WrongMethod)
        .layer(DefaultBodyLimit::max(input::MAX_BODY))
        .layer(from_fn_with_state(gateway.clone(), access::admit))
        .layer(from_fn_with_state(gateway.clone(), record::record))
        .layer(from_fn(finish_changes))
        .layer(map_response(keep_private))
}

/// A tool's call is none: it leaves its own audit row, and hanging up cancels it.
pub fn is_change(request: &Request) -> bool {
    !request.method().is_safe() && request.uri().path() != call::PATH
}

/// A caller that hangs up must not leave a change stored but not in force.
pub async fn finish_changes(request: Request, next: Next) -> Result<Response> {
    if !is_change(&request) {
        return Ok(next.run(request).await);
    }
    Ok(tokio::spawn(next.run(request)).await?)
}

async fn keep_private(response: Response) -> impl IntoResponse {
    ([(header::CACHE_CONTROL, "no-store"), (header::X_CONTENT_TYPE_OPTIONS, "nosniff")], response)
}
