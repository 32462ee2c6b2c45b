//! Who gets in: the Host and Origin checks that stop DNS rebinding, and the key.

use std::{net::IpAddr, sync::Arc};

use auth::{Identity, Keys};
use config::Config;
use http::{HeaderMap, HeaderValue, Response, StatusCode, header};
use url::Url;

use super::{Body, Refusal};

pub struct Door {
    hosts: Vec<String>,
    origins: Vec<String>,
    anonymous: Option<Arc<Identity>>,
}

impl Door {
    pub fn new(config: &Config) -> Self {
        let public = config.public_url.as_ref();
        let hosts = config
            .allowed_hosts
            .iter()
            .map(|host| without_port(host))
            .chain(public.and_then(Url::host_str));
        let origins = config.allowed_origins.iter().cloned();
        Self {
            hosts: hosts.map(str::to_owned).collect(),
            origins: origins.chain(public.map(|url| url.origin().ascii_serialization())).collect(),
            anonymous: config.auth.anonymous.then(|| Identity::anonymous().into()),
        }
    }

    /// Returns the `Origin`, if the request comes from a page that may make it.
    pub fn check_site(&self, headers: &HeaderMap) -> Result<Option<HeaderValue>, Refusal> {
        let text = |value: &HeaderValue| String::from_utf8_lossy(value.as_bytes()).into_owned();
        if let Some(host) = headers.get(header::HOST)
            && !host.to_str().is_ok_and(|host| self.is_our_host(without_port(host)))
        {
            return Err(Refusal::Host(text(host)));
        }
        match headers.get(header::ORIGIN) {
            Some(origin) if !origin.to_str().is_ok_and(|origin| self.is_our_origin(origin)) => {
                Err(Refusal::Origin(text(origin)))
            }
            origin => Ok(origin.cloned()),
        }
    }

    /// Rebinding needs a name, so any address passes.
    fn is_our_host(&self, host: &str) -> bool {
        address(host).is_some()
            || host.eq_ignore_ascii_case("localhost")
            || is_among(host, &self.hosts)
    }

    fn is_our_origin(&self, origin: &str) -> bool {
        let host = ["http://", "https://"]
            .iter()
            .find_map(|scheme| origin.strip_prefix(scheme))
            .map(without_port);
        let is_local = |host: &str| {
            host == "localhost" || address(host).is_some_and(|address| address.is_loopback())
        };
        host.is_some_and(is_local) || is_among(origin, &self.origins)
    }

    pub fn identify(&self, keys: &Keys, headers: &HeaderMap) -> Result<Arc<Identity>, Refusal> {
        let Some(credential) = headers.get(header::AUTHORIZATION) else {
            return self.anonymous.clone().ok_or(Refusal::NoKey);
        };
        let (scheme, key) =
            credential.as_bytes().split_at_checked(BEARER.len()).ok_or(Refusal::NoKey)?;
        if !scheme.eq_ignore_ascii_case(BEARER) {
            return Err(Refusal::NoKey);
        }
        keys.identify(key.trim_ascii()).ok_or(Refusal::WrongKey)
    }
}

const BEARER: &[u8] = b"bearer ";

fn is_among(name: &str, allowed: &[String]) -> bool {
    allowed.iter().any(|allowed| allowed.eq_ignore_ascii_case(name))
}

fn without_port(authority: &str) -> &str {
    match authority.rsplit_once(':') {
        Some((host, port)) if port.bytes().all(|byte| byte.is_ascii_digit()) => host,
        _ => authority,
    }
}

fn address(host: &str) -> Option<IpAddr> {
    host.strip_prefix('[').and_then(|host| host.strip_suffix(']')).unwrap_or(host).parse().ok()
}

/// Answers a browser that asks whether a page, whose origin has passed, may call.
pub fn preflight(request: &HeaderMap) -> Response<Body> {
    let mut response = Response::new(Body::default());
    *response.status_mut() = StatusCode::NO_CONTENT;
    let headers = response.headers_mut();
    headers.insert(
        header::ACCESS_CONTROL_ALLOW_METHODS,
        HeaderValue::from_static("GET, POST, DELETE"),
    );
    headers.insert(header::ACCESS_CONTROL_MAX_AGE, HeaderValue::from_static("7200"));
    if let Some(wanted) = request.get(header::ACCESS_CONTROL_REQUEST_HEADERS) {
        headers.insert(header::ACCESS_CONTROL_ALLOW_HEADERS, wanted.clone());
    }
    response
}

pub fn allow_origin(response: &mut Response<Body>, origin: HeaderValue) {
    let headers = response.headers_mut();
    headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
    headers.insert(
        header::ACCESS_CONTROL_EXPOSE_HEADERS,
        HeaderValue::from_static("mcp-session-id, www-authenticate"),
    );
    headers.insert(header::VARY, HeaderValue::from_static("origin"));
}
