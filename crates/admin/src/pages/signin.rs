//! Signing in to the pages, and out.

use std::time::Duration;

use askama::Template;
use auth::{IssuerError, Proof};
use axum::{
    Form, Router,
    extract::Query,
    response::{AppendHeaders, Html, IntoResponse, Redirect, Response},
    routing::{get, post},
};
use gateway::{Callback, SignIn, TurnedAway};
use serde::Deserialize;

use super::{PageError, Result, Routes, Site, Visitor};

const BEGUN: &str = "signin";
/// That cookie is of no use without the code, which the provider sends only to the gateway's own port.
const NO_SECRET: &str = "";
const CALLBACK: &str = "/signin/callback";
const TIME_AT_PROVIDER: Duration = Duration::from_mins(15);
/// Browsers drop a larger cookie in silence.
const MAX_COOKIE: usize = 4096;

pub fn routes() -> Routes {
    Router::new()
        .route("/signin", get(show).post(with_key))
        .route("/signin/provider", post(to_provider))
        .route(CALLBACK, get(from_provider))
        .route("/signout", post(sign_out))
}

#[derive(Deserialize)]
struct Fields {
    #[serde(default = "home")]
    next: String,
    #[serde(default)]
    key: String,
}

fn home() -> String {
    "/console".into()
}

#[derive(Template)]
#[template(path = "signin.html")]
struct Page<'a> {
    site: &'a Site,
    next: &'a str,
    problem: Option<String>,
}

impl Page<'_> {
    /// The provider's host, if people can sign in there.
    fn provider(&self) -> Option<String> {
        let oidc = self.site.gateway.config().oidc.clone().filter(|it| it.client_id.is_some())?;
        url::Url::parse(&oidc.issuer).ok()?.host_str().map(String::from)
    }
}

async fn show(site: Site, Query(Fields { next, .. }): Query<Fields>) -> Result<Html<String>> {
    Ok(Html(Page { site: &site, next: &next, problem: None }.render()?))
}

async fn with_key(site: Site, Form(Fields { next, key }): Form<Fields>) -> Result<Response> {
    Visitor::sign_in(&site, &Proof::of_key(key.trim()), &next)
        .or_else(|why| again(&site, &next, why))
}

async fn to_provider(site: Site, Form(Fields { next, .. }): Form<Fields>) -> Result<Response> {
    let (begun, provider) = match site.gateway.begin_sign_in(site.url(CALLBACK)).await {
        Ok(begun) => begun,
        Err(why) => return again(&site, &next, TurnedAway::from(why).into()),
    };
    let cookie = site.set_cookie(BEGUN, NO_SECRET, &(begun, &next), TIME_AT_PROVIDER);
    if cookie[0].1.len() > MAX_COOKIE {
        return again(&site, &home(), failed("the address to return to is too long"));
    }
    Ok((cookie, Redirect::to(provider.as_str())).into_response())
}

async fn from_provider(site: Site, Query(callback): Query<Callback>) -> Result<Response> {
    let Some(((begun, next), _)) = site.cookie::<(SignIn, String)>(BEGUN, NO_SECRET) else {
        return again(&site, &home(), failed("it took too long, or began in another browser"));
    };
    match site.gateway.finish_sign_in(&begun, callback).await {
        Ok(proof) => {
            let signed_in = Visitor::sign_in(&site, &proof, &next)?;
            Ok((AppendHeaders(site.clear_cookie(BEGUN)), signed_in).into_response())
        }
        Err(why) => {
            tracing::info!(cause = ?why.to_string(), "a sign-in through the provider failed");
            again(&site, &next, TurnedAway::from(why).into())
        }
    }
}

fn failed(why: &str) -> PageError {
    TurnedAway::from(IssuerError::SignIn(why.into())).into()
}

/// The form once more, with what went wrong.
fn again(site: &Site, next: &str, why: PageError) -> Result<Response> {
    let page = Page { site, next, problem: Some(why.to_string()) };
    Ok((why.status(), Html(page.render()?)).into_response())
}

async fn sign_out(site: Site, Form(Fields { next, .. }): Form<Fields>) -> Result<Response> {
    Visitor::sign_out(&site, &next).await
}
