//! The gateway as one browser sees it: its URLs, its cookies and its session's secret.

use std::{sync::Arc, time::Duration};

use axum::{
    body::{Body, to_bytes},
    extract::{FromRequestParts, Request},
    http::{HeaderMap, HeaderName, Method, header, request::Parts},
};
use cookie::{Cookie, SameSite};
use gateway::Gateway;
use serde::{Serialize, de::DeserializeOwned};
use tokio::time::timeout;
use url::{Url, form_urlencoded};
use wire::{Json, User};

use super::{PageError, Result, Visitor};
use crate::input::{MAX_BODY, READ_WITHIN};

const PURPOSE: &str = "cookie";
/// A header, or a form's field.
const SECRET: &str = "trunkline-secret";

type SetCookie = [(HeaderName, String); 1];

#[derive(Clone)]
pub struct Site {
    pub gateway: Arc<Gateway>,
    base: Url,
    headers: HeaderMap,
    secret: Option<String>,
}

impl Site {
    pub fn new(gateway: Arc<Gateway>, headers: &HeaderMap) -> Self {
        let secret = headers.get(SECRET).map(|it| String::from_utf8_lossy(it.as_bytes()).into());
        Self { base: gateway.base_url_for(headers), gateway, headers: headers.clone(), secret }
    }

    pub fn admit(&self, method: &Method) -> Result<()> {
        self.gateway.setup().door.check_site(&self.headers)?;
        self.gateway.check_contact()?;
        self.is_own_page(method)
            .then_some(())
            .ok_or_else(|| PageError::OtherSite(self.base.clone()))
    }

    /// Takes the secret out of a form, which cannot send it as a header.
    pub async fn take_secret(&mut self, request: Request) -> Result<Request> {
        if request.method().is_safe() {
            return Ok(request);
        }
        let (parts, body) = request.into_parts();
        let form = timeout(READ_WITHIN, to_bytes(body, MAX_BODY)).await;
        let form = form.map_err(|_| PageError::SlowForm)?.map_err(|_| PageError::LargeForm)?;
        let mut rest = form_urlencoded::Serializer::new(String::new());
        for (name, value) in form_urlencoded::parse(&form) {
            if name == SECRET {
                self.secret = Some(value.into());
            } else {
                rest.append_pair(&name, &value);
            }
        }
        Ok(Request::from_parts(parts, Body::from(rest.finish())))
    }

    /// What the browser gave as its session's secret, right or wrong.
    pub fn secret(&self) -> Option<&str> {
        self.secret.as_deref()
    }

    /// Browsers name the `Origin` of all that is not a plain read, and a page cannot forge it.
    pub fn is_own_page(&self, method: &Method) -> bool {
        let own = self.base.origin().ascii_serialization();
        self.headers.get(header::ORIGIN).map_or(method.is_safe(), |origin| *origin == own)
    }

    /// For a link to one of the gateway's paths, such as `/signin`, under any path prefix.
    pub fn path(&self, path: &str) -> String {
        format!("{}{}", self.base.path(), path.trim_start_matches(['/', '\\']))
    }

    /// Always on this site, whatever `path` holds.
    pub fn url(&self, path: &str) -> Url {
        let whole = format!("{}{}", self.base, path.trim_start_matches(['/', '\\']));
        Url::parse(&whole).unwrap_or_else(|_| self.base.clone())
    }

    /// The name of whoever is signed in.
    pub fn signed_in(&self) -> Option<User> {
        Visitor::of(self).map(|visitor| visitor.identity.user.clone())
    }

    pub fn has_cookie(&self, name: &str) -> bool {
        self.sealed(name).next().is_some()
    }

    /// Its value, and when it ends.
    pub fn cookie<T: DeserializeOwned>(&self, name: &str, secret: &str) -> Option<(T, i64)> {
        let binding = binding(name, secret);
        self.sealed(name).find_map(|sealed| {
            let plain = self.gateway.sealer().open(PURPOSE, &binding, sealed.value().as_bytes())?;
            let (ends_at, value): (i64, T) = serde_json::from_slice(&plain).ok()?;
            (store::now_ms() < ends_at).then_some((value, ends_at))
        })
    }

    fn sealed(&self, name: &str) -> impl Iterator<Item = Cookie<'_>> {
        let full_name = self.full_name(name);
        let lines = self.headers.get_all(header::COOKIE).into_iter();
        let lines = lines.map(|line| String::from_utf8_lossy(line.as_bytes()));
        lines.flat_map(Cookie::split_parse).flatten().filter(move |it| it.name() == full_name)
    }

    /// The value is sealed with its end, and opens only with the same `secret`.
    pub fn set_cookie(
        &self,
        name: &str,
        secret: &str,
        value: &impl Serialize,
        life: Duration,
    ) -> SetCookie {
        let plain = Json::of(&(store::now_ms() + life.as_millis() as i64, value));
        let sealed = self.gateway.sealer().seal(PURPOSE, &binding(name, secret), plain.as_bytes());
        self.header(name, sealed, life)
    }

    pub fn clear_cookie(&self, name: &str) -> SetCookie {
        self.header(name, String::new(), Duration::ZERO)
    }

    fn header(&self, name: &str, value: String, life: Duration) -> SetCookie {
        let cookie = Cookie::build((self.full_name(name), value))
            .path("/")
            .http_only(true)
            .secure(self.is_secure())
            // Not `Strict`: people arrive from their apps, and come back from other sites' sign-in.
            .same_site(SameSite::Lax)
            .max_age(life.try_into().unwrap_or_default());
        [(header::SET_COOKIE, cookie.to_string())]
    }

    /// The prefix keeps a neighbouring subdomain from planting one.
    fn full_name(&self, name: &str) -> String {
        format!("{}trunkline-{name}", if self.is_secure() { "__Host-" } else { "" })
    }

    fn is_secure(&self) -> bool {
        self.base.scheme() == "https"
    }
}

fn binding(name: &str, secret: &str) -> User {
    User::new(&format!("{name} {secret}"))
}

impl<S: Sync> FromRequestParts<S> for Site {
    type Rejection = PageError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        parts.extensions.get().cloned().ok_or(PageError::Internal("a page is unguarded".into()))
    }
}
