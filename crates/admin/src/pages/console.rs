//! The frame of the console. Its scripts, in `assets/console`, do the rest through the API.

use askama::Template;
use auth::Identity;
use axum::{
    Router,
    response::{Html, Redirect},
    routing::get,
};

use super::{Person, Result, Routes, Site};

pub fn routes() -> Routes {
    let onward = get(async |site: Site| Redirect::to(&site.path("/console")));
    Router::new().route("/console", get(show)).route("/console/", onward.clone()).route("/", onward)
}

#[derive(Template)]
#[template(path = "console.html")]
struct Page<'a> {
    site: &'a Site,
    identity: &'a Identity,
}

async fn show(site: Site, person: Person) -> Result<Html<String>> {
    Ok(Html(Page { site: &site, identity: &person.identity }.render()?))
}
