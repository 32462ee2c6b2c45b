//! Signing in to the pages, and out.

use askama::Template;
use auth::Proof;
use axum::{
    Form, Router,
    extract::Query,
    http::StatusCode,
    response::{Html, IntoResponse, Response},
    routing::{get, post},
};
use serde::Deserialize;

use super::{Result, Routes, Site, Visitor};

pub fn routes() -> Routes {
    Router::new().route("/signin", get(show).post(with_key)).route("/signout", post(sign_out))
}

#[derive(Deserialize)]
struct Fields {
    #[serde(default = "home")]
    next: String,
    #[serde(default)]
    key: String,
}

fn home() -> String {
    "/connect".into()
}

#[derive(Template)]
#[template(path = "signin.html")]
struct Page<'a> {
    site: &'a Site,
    next: &'a str,
    problem: Option<String>,
}

async fn show(site: Site, Query(Fields { next, .. }): Query<Fields>) -> Result<Html<String>> {
    Ok(Html(Page { site: &site, next: &next, problem: None }.render()?))
}

async fn with_key(site: Site, Form(Fields { next, key }): Form<Fields>) -> Result<Response> {
    Visitor::sign_in(&site, &Proof::of_key(key.trim()), &next).or_else(|why| {
        let page = Page { site: &site, next: &next, problem: Some(why.to_string()) };
        Ok((StatusCode::FORBIDDEN, Html(page.render()?)).into_response())
    })
}

async fn sign_out(site: Site, Form(Fields { next, .. }): Form<Fields>) -> Response {
    Visitor::sign_out(&site, &next)
}
