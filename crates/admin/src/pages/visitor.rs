//! The person who is signed in to the pages.
//!
//! A browser sends a host's cookies to all its ports, so to any program there. A session is therefore
//! a cookie and a secret, without which the cookie does not open. The browser is given the secret once,
//! and keeps it in `localStorage`, which only the gateway's origin can read.

use std::{sync::Arc, time::Duration};

use askama::Template;
use auth::{Credential, Identity, Proof};
use axum::{
    extract::FromRequestParts,
    http::request::Parts,
    response::{Html, IntoResponse, Redirect, Response},
};
use gateway::PageSession;
use url::Url;

use super::{PageError, Result, Site};

const COOKIE: &str = "session";
const LIFE: Duration = Duration::from_hours(12);

/// Anyone else is sent to sign in, and then back.
pub struct Visitor {
    pub identity: Arc<Identity>,
    pub credential: Credential,
    pub proof: Proof,
}

/// A page that only runs `passage.js`.
#[derive(Template)]
#[template(path = "passage.html")]
struct Passage<'a> {
    site: &'a Site,
    /// A secret to keep, and where to go then. With none, it asks for this page again with the one it has.
    handover: Option<(&'a str, Url)>,
}

impl Passage<'_> {
    fn page(self) -> Result<Html<String>> {
        Ok(Html(self.render()?))
    }
}

impl Visitor {
    pub fn of(site: &Site) -> Option<Self> {
        let PageSession { proof, .. } = session(site)?;
        let credential = site.gateway.setup().door.vouch(&proof).ok()?;
        Some(Self { identity: credential.identity(), credential, proof })
    }

    /// As when a browser follows a link, with which it cannot send the secret.
    pub fn has_only_cookie(site: &Site) -> bool {
        site.secret().is_none() && site.has_cookie(COOKIE)
    }

    /// `next` is the path to go on to.
    pub fn sign_in(site: &Site, proof: &Proof, next: &str) -> Result<Response> {
        site.gateway.setup().door.vouch(proof)?;
        let secret = format!("{:032x}", auth::random_id());
        let onward = Passage { site, handover: Some((&secret, site.url(next))) }.page()?;
        Ok((site.set_cookie(COOKIE, &secret, proof, LIFE), onward).into_response())
    }

    /// Ends the session, and takes its cookie and secret from the browser.
    pub async fn sign_out(site: &Site, next: &str) -> Result<Response> {
        if let Some(session) = session(site) {
            site.gateway.sign_out(&session).await;
        }
        let onward = Passage { site, handover: Some(("", sign_in_page(site, next))) }.page()?;
        Ok((site.clear_cookie(COOKIE), onward).into_response())
    }
}

fn session(site: &Site) -> Option<PageSession<'_>> {
    let secret = site.secret()?;
    let (proof, ends_at) = site.cookie(COOKIE, secret)?;
    Some(PageSession { proof, secret, ends_at }).filter(|it| !site.gateway.has_signed_out(it))
}

fn sign_in_page(site: &Site, next: &str) -> Url {
    let mut page = site.url("/signin");
    page.query_pairs_mut().append_pair("next", next);
    page
}

impl<S: Sync> FromRequestParts<S> for Visitor {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Response> {
        let site =
            Site::from_request_parts(parts, state).await.map_err(PageError::into_response)?;
        if parts.method.is_safe() && Self::has_only_cookie(&site) {
            return Err(Passage { site: &site, handover: None }.page().into_response());
        }
        let here = parts.uri.path_and_query().map_or("/", |here| here.as_str());
        Self::of(&site)
            .ok_or_else(|| Redirect::to(sign_in_page(&site, here).as_str()).into_response())
    }
}
