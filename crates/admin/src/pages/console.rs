//! The frame of the console. Its scripts, in `assets/console`, do the rest through the API.

use askama::Template;
use auth::Identity;
use axum::{
    Router,
    extract::Path,
    response::{Html, Redirect},
    routing::get,
};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::{Person, Result, Routes, Site};

pub fn routes() -> Routes {
    let onward = get(async |site: Site| Redirect::to(&site.path("/console")));
    Router::new()
        .route("/console", get(show))
        .route("/console/approvals/{id}", get(to_call))
        .route("/console/", onward.clone())
        .route("/", onward)
}

/// The webhook's link.
async fn to_call(site: Site, Path(id): Path<String>) -> Redirect {
    let id = utf8_percent_encode(&id, NON_ALPHANUMERIC);
    Redirect::to(&format!("{}#/approvals/{id}", site.path("/console")))
}

#[derive(Template)]
#[template(path = "console.html")]
struct Page<'a> {
    site: &'a Site,
    identity: &'a Identity,
    /// The one that this request came with. Empty for the anonymous user.
    secret: &'a str,
}

async fn show(site: Site, person: Person) -> Result<Html<String>> {
    let secret = site.signed_in().and(site.secret()).unwrap_or_default();
    Ok(Html(Page { site: &site, identity: &person.identity, secret }.render()?))
}
