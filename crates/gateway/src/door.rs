//! Who gets in: the Host and Origin checks that stop DNS rebinding, and the key.

use std::{net::IpAddr, sync::Arc};

use auth::{
    Credential, Ended, Identity, IssuerError, Keys, Members, Proof,
    oauth::{AccessToken, Ticket},
};
use config::Config;
use http::{HeaderMap, HeaderValue, StatusCode, header};
use secrecy::ExposeSecret;
use url::Url;

use crate::digest::digest_of;

#[derive(Debug, thiserror::Error)]
pub enum TurnedAway {
    #[error("The Host {0:?} is not this gateway's. Set public_url, or add it to allowed_hosts.")]
    Host(String),
    #[error(
        "The Origin {0:?} may not call this gateway. Set public_url, or add it to allowed_origins."
    )]
    Origin(String),
    #[error("A key is needed. Send it as \"Authorization: Bearer <key>\".")]
    NoKey,
    #[error("The key is not valid.")]
    WrongKey,
    #[error("An access token works only at an MCP endpoint. Send a key here.")]
    TokenForKey,
    #[error("The access token has expired.")]
    TokenExpired,
    #[error("The access token works only at {0}.")]
    OtherEndpoint(String),
    #[error("The gateway cannot check the access token now. Try again shortly.")]
    CannotCheck,
    #[error(
        "The gateway has been without its database for too long to know who may call (limits.database_outage). Nothing ran; try again shortly."
    )]
    CutOff,
    #[error("{0}.")]
    Ended(#[from] Ended),
    #[error(transparent)]
    Issuer(#[from] IssuerError),
}

impl TurnedAway {
    pub fn status(&self) -> StatusCode {
        // On a 401 an app would throw a good token away.
        if matches!(self, Self::CannotCheck | Self::CutOff | Self::Issuer(IssuerError::Unavailable))
        {
            return StatusCode::SERVICE_UNAVAILABLE;
        }
        self.challenge().map_or(StatusCode::FORBIDDEN, |_| StatusCode::UNAUTHORIZED)
    }

    /// For `WWW-Authenticate`.
    pub fn challenge(&self) -> Option<&'static str> {
        match self {
            Self::Host(_) | Self::Origin(_) | Self::CannotCheck | Self::CutOff => None,
            // Another token would fare no better.
            Self::Issuer(
                IssuerError::Unavailable | IssuerError::NotAdmitted(_) | IssuerError::Claim(_),
            ) => None,
            Self::NoKey => Some("Bearer"),
            Self::WrongKey
            | Self::TokenForKey
            | Self::TokenExpired
            | Self::OtherEndpoint(_)
            | Self::Ended(_)
            | Self::Issuer(_) => Some(r#"Bearer error="invalid_token""#),
        }
    }
}

pub struct Door {
    pub keys: Keys,
    pub members: Arc<Members>,
    hosts: Vec<String>,
    origins: Vec<String>,
    anonymous: Option<Credential>,
    /// The digest of `metrics_token`, so that the time of a comparison tells nothing of it.
    scraper: Option<String>,
}

impl Door {
    pub(crate) fn new(config: &Config, keys: Keys, members: Arc<Members>) -> Self {
        let public = config.public_url.as_ref();
        let hosts = config
            .allowed_hosts
            .iter()
            .map(|host| without_port(host))
            .chain(public.and_then(Url::host_str));
        let origins = config.allowed_origins.iter().cloned();
        Self {
            keys,
            members,
            hosts: hosts.map(str::to_owned).collect(),
            origins: origins.chain(public.map(|url| url.origin().ascii_serialization())).collect(),
            scraper: config.metrics_token.as_ref().map(|token| digest_of(token.expose_secret())),
            anonymous: config.auth.anonymous.then(|| Credential::new(Identity::anonymous().into())),
        }
    }

    /// Returns the `Origin`, if the request comes from a page that may make it.
    pub fn check_site(&self, headers: &HeaderMap) -> Result<Option<HeaderValue>, TurnedAway> {
        self.check_host(headers)?;
        match headers.get(header::ORIGIN) {
            Some(origin) if !origin.to_str().is_ok_and(|origin| self.is_our_origin(origin)) => {
                Err(TurnedAway::Origin(text(origin)))
            }
            origin => Ok(origin.cloned()),
        }
    }

    pub fn check_host(&self, headers: &HeaderMap) -> Result<(), TurnedAway> {
        match headers.get(header::HOST) {
            Some(host) if !host.to_str().is_ok_and(|host| self.is_our_host(without_port(host))) => {
                Err(TurnedAway::Host(text(host)))
            }
            _ => Ok(()),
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

    /// Who a person who signed in earlier is now.
    pub fn vouch(&self, proof: &Proof) -> Result<Credential, TurnedAway> {
        match proof {
            Proof::Key(hash) => {
                Ok(self.keys.identify_by_hash(hash).ok_or(TurnedAway::WrongKey)??)
            }
            Proof::Issuer { issuer, subject, at } => {
                Ok(self.members.vouch(issuer, subject, *at)?)
            }
        }
    }

    /// By key alone: a token works only at the MCP endpoint that it was issued for.
    pub fn identify(&self, headers: &HeaderMap) -> Result<Credential, TurnedAway> {
        let Some(key) = bearer(headers)? else { return self.stranger() };
        // Every JWT starts with `{"` in base64.
        let is_token = [AccessToken::PREFIX, "eyJ"].iter().any(|it| key.starts_with(it.as_bytes()));
        let unknown = if is_token { TurnedAway::TokenForKey } else { TurnedAway::WrongKey };
        Ok(self.keys.identify(key).ok_or(unknown)??)
    }

    pub fn is_scraper(&self, headers: &HeaderMap) -> bool {
        matches!(bearer(headers), Ok(Some(token)) if Some(digest_of(token)) == self.scraper)
    }

    /// Whoever presents nothing.
    pub(crate) fn stranger(&self) -> Result<Credential, TurnedAway> {
        self.anonymous.clone().ok_or(TurnedAway::NoKey)
    }
}

pub(crate) fn bearer(headers: &HeaderMap) -> Result<Option<&[u8]>, TurnedAway> {
    let Some(credential) = headers.get(header::AUTHORIZATION) else { return Ok(None) };
    match credential.as_bytes().split_at_checked(BEARER.len()) {
        Some((scheme, rest)) if scheme.eq_ignore_ascii_case(BEARER) => Ok(Some(rest.trim_ascii())),
        _ => Err(TurnedAway::NoKey),
    }
}

const BEARER: &[u8] = b"bearer ";

fn text(value: &HeaderValue) -> String {
    String::from_utf8_lossy(value.as_bytes()).into_owned()
}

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
