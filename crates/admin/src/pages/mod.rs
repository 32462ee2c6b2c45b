//! The pages that people open in a browser, and what holds for them all.
//!
//! A handler takes the [`Site`], and a [`Visitor`] if it wants someone signed in. It renders a template
//! of `templates/`, which escapes every value, and fails with the one [`PageError`].

mod assets;
mod callback;
mod connect;
mod console;
mod error;
mod person;
mod signin;
mod site;
mod visitor;

use std::sync::Arc;

use axum::{
    Router,
    extract::{Request, State},
    http::header,
    middleware::{Next, from_fn_with_state},
    response::{IntoResponse, Response},
};
use gateway::Gateway;

pub use self::{
    error::{PageError, Result},
    person::Person,
    site::Site,
    visitor::Visitor,
};

type Routes = Router<Arc<Gateway>>;

/// No `form-action`: browsers hold the redirect after a form to it, and sign-in redirects to apps.
const POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; \
                      img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'";

pub fn routes(gateway: &Arc<Gateway>) -> Routes {
    Router::new()
        .merge(callback::routes())
        .merge(connect::routes())
        .merge(console::routes())
        .merge(signin::routes())
        .merge(crate::oauth::authorize::routes())
        .route_layer(from_fn_with_state(gateway.clone(), guard))
        .merge(assets::routes())
}

/// Stands before every page, so that none takes a form from another site by oversight.
async fn guard(State(gateway): State<Arc<Gateway>>, request: Request, next: Next) -> Response {
    let mut site = Site::new(gateway, request.headers());
    let admitted = async {
        site.admit(request.method())?;
        site.take_secret(request).await
    };
    let mut response = match admitted.await {
        Ok(mut request) => {
            request.extensions_mut().insert(site.clone());
            next.run(request).await
        }
        Err(error) => error.into_response(),
    };
    response = error::dress(&site, response);
    let headers = [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        // With `no-referrer`, a form would send `Origin: null`.
        (header::REFERRER_POLICY, "same-origin"),
    ];
    (headers, response).into_response()
}
