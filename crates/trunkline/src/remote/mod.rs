//! Reaching a running gateway.

mod api;

use std::env;

use http::{HeaderMap, HeaderValue, header};
use secrecy::{ExposeSecret, SecretString};
use url::Url;

pub use self::api::{Api, ApiError, EventStream};

const DEFAULT_URL: &str = "http://127.0.0.1:8808";

/// Flatten this into each command that talks to a running gateway. The variables are read and the
/// values checked here and not by clap, whose help and messages would quote them.
#[derive(Clone, clap::Args)]
pub struct Remote {
    /// The gateway, with or without /mcp [default: $TRUNKLINE_URL, or http://127.0.0.1:8808]
    #[arg(long)]
    url: Option<String>,
    /// Your key to the gateway [default: $TRUNKLINE_KEY]
    #[arg(long, allow_hyphen_values = true)]
    key: Option<SecretString>,
}

/// A [`Remote`] for commands that speak MCP.
#[derive(clap::Args)]
pub struct Endpoint {
    #[command(flatten)]
    pub gateway: Remote,
    /// Use the gateway's /mcp/NAME
    #[arg(long, value_name = "NAME")]
    pub profile: Option<String>,
}

impl Endpoint {
    /// With the profile in its URL.
    pub fn remote(&self) -> Result<Remote, ApiError> {
        let Some(profile) = &self.profile else { return Ok(self.gateway.clone()) };
        // A URL drops these, which would leave the endpoint that offers everything.
        if profile.trim_matches(|c: char| c == '.' || c.is_whitespace()).is_empty() {
            return Err(ApiError::BadProfile);
        }
        let url = self.gateway.api()?.url(&["mcp", profile]);
        Ok(Remote { url: Some(url.into()), ..self.gateway.clone() })
    }
}

impl Remote {
    /// The profile that the URL names.
    pub fn profile(&self) -> Option<String> {
        let (root, endpoint) = self.urls().ok()?;
        let below = endpoint.path().strip_prefix(root.path().trim_end_matches('/'))?;
        below.strip_prefix("/mcp/").map(String::from)
    }

    pub fn api(&self) -> Result<Api, ApiError> {
        Api::new(self.urls()?.0, self.headers()?)
    }

    /// The MCP endpoint: `/mcp`, or the `/mcp/<profile>` that was given.
    pub fn mcp_url(&self) -> Result<Url, ApiError> {
        Ok(self.urls()?.1)
    }

    pub fn key(&self) -> Option<String> {
        let flag = self.key.as_ref().map(|key| key.expose_secret().into());
        filled(flag.or_else(|| env::var("TRUNKLINE_KEY").ok()))
    }

    /// For commands whose `--url` may be any MCP server: whether it is the gateway that the
    /// environment names.
    pub fn is_gateway(&self) -> bool {
        let home = Self { url: None, key: None }.urls();
        let (Ok((home, _)), Ok((root, _))) = (home, self.urls()) else { return self.url.is_none() };
        let sse = format!("{}/sse", home.path().trim_end_matches('/'));
        home.origin() == root.origin() && [home.path(), &sse].contains(&root.path())
    }

    /// Whether there is a key, and the URL is known to be a gateway's.
    pub fn reaches_api(&self) -> bool {
        let is_root = || self.given().is_ok_and(|url| url.path() == "/");
        let is_named = self.key.is_some() && (is_root() || self.profile().is_some());
        self.key().is_some() && (self.is_gateway() || is_named)
    }

    /// Takes `--url` to be a gateway, wherever it is.
    pub fn into_gateway(self) -> Self {
        let key = Some(self.key().unwrap_or_default().into());
        Self { url: self.mcp_url().map(String::from).ok().or(self.url), key }
    }

    /// Any MCP URL, and the key that may go there: `TRUNKLINE_KEY` reaches only its own gateway.
    pub fn any_endpoint(&self) -> Result<(Url, Option<String>), ApiError> {
        let (given, (root, endpoint)) = (self.given()?, self.urls()?);
        let is_gateway = self.is_gateway();
        let is_root = match is_gateway {
            true => !root.path().ends_with("/sse"),
            false => self.key.is_some() && given.path() == "/",
        };
        let key = self.key().filter(|_| is_gateway || self.key.is_some());
        Ok((if is_root { endpoint } else { given }, key))
    }

    /// The key as a header, if there is one.
    pub fn headers(&self) -> Result<HeaderMap, ApiError> {
        let mut headers = HeaderMap::new();
        if let Some(key) = self.key() {
            let mut value =
                HeaderValue::try_from(format!("Bearer {key}")).map_err(|_| ApiError::BadKey)?;
            value.set_sensitive(true);
            headers.insert(header::AUTHORIZATION, value);
        }
        Ok(headers)
    }

    fn given(&self) -> Result<Url, ApiError> {
        let given = filled(self.url.clone().or_else(|| env::var("TRUNKLINE_URL").ok()));
        let url = Url::parse(given.as_deref().unwrap_or(DEFAULT_URL)).ok();
        url.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or(ApiError::BadUrl)
    }

    /// The gateway's root and its MCP endpoint.
    fn urls(&self) -> Result<(Url, Url), ApiError> {
        let given = self.given()?;
        let path: Vec<_> = given.path().split('/').filter(|part| !part.is_empty()).collect();
        let (root, endpoint) = match path[..] {
            [.., "mcp"] => path.split_at(path.len() - 1),
            [.., "mcp", _] => path.split_at(path.len() - 2),
            _ => (&path[..], &["mcp"][..]),
        };
        let at = |parts: &[&str]| {
            let mut url = given.clone();
            url.set_path(&parts.join("/"));
            url
        };
        Ok((at(root), at(&[root, endpoint].concat())))
    }
}

fn filled(value: Option<String>) -> Option<String> {
    value.map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_url_may_name_the_root_the_endpoint_or_a_profile() {
        for (given, root, endpoint) in [
            ("", "/", "/mcp"),
            ("http://gw/", "/", "/mcp"),
            ("http://gw/mcp/", "/", "/mcp"),
            ("http://gw/mcp/lean", "/", "/mcp/lean"),
            ("https://gw/team", "/team", "/team/mcp"),
            ("https://gw/team/mcp", "/team", "/team/mcp"),
        ] {
            let urls = Remote { url: Some(given.into()), key: None }.urls().unwrap();
            assert_eq!((urls.0.path(), urls.1.path()), (root, endpoint), "{given}");
        }
    }
}
