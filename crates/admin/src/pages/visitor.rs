//! The person who is signed in to the pages.

use std::{sync::Arc, time::Duration};

use auth::{Credential, Identity, Proof};
use axum::{
    extract::FromRequestParts,
    http::request::Parts,
    response::{IntoResponse, Redirect, Response},
};

use super::{PageError, Result, Site, site::SetCookie};

const COOKIE: &str = "session";
const LIFE: Duration = Duration::from_hours(12);

/// Anyone else is sent to sign in, and then back.
pub struct Visitor {
    pub identity: Arc<Identity>,
    pub credential: Credential,
    pub proof: Proof,
}

impl Visitor {
    pub fn of(site: &Site) -> Option<Self> {
        let proof = site.cookie(COOKIE)?;
        let credential = site.gateway.setup().door.vouch(&proof).ok()?;
        Some(Self { identity: credential.identity(), credential, proof })
    }

    /// `next` is the path to go on to.
    pub fn sign_in(site: &Site, proof: &Proof, next: &str) -> Result<Response> {
        site.gateway.setup().door.vouch(proof)?;
        let onward = Redirect::to(site.url(next).as_str());
        Ok((site.set_cookie(COOKIE, proof, LIFE), onward).into_response())
    }

    pub fn sign_out(site: &Site, next: &str) -> Response {
        (Self::end_session(site), Self::send_to_sign_in(site, next)).into_response()
    }

    pub fn end_session(site: &Site) -> SetCookie {
        site.clear_cookie(COOKIE)
    }

    fn send_to_sign_in(site: &Site, next: &str) -> Redirect {
        let mut page = site.url("/signin");
        page.query_pairs_mut().append_pair("next", next);
        Redirect::to(page.as_str())
    }
}

impl<S: Sync> FromRequestParts<S> for Visitor {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Response> {
        let site =
            Site::from_request_parts(parts, state).await.map_err(PageError::into_response)?;
        let here = parts.uri.path_and_query().map_or("/", |here| here.as_str());
        Self::of(&site).ok_or_else(|| Self::send_to_sign_in(&site, here).into_response())
    }
}
