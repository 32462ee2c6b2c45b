//! Reaching a running gateway.

mod api;

use http::{HeaderMap, HeaderValue, header};
use secrecy::{ExposeSecret, SecretString};
use url::Url;

pub use self::api::{Api, ApiError, EventStream};

const DEFAULT_URL: &str = "http://127.0.0.1:8808";

/// Flatten this into each command that talks to a running gateway. Values are checked here and not
/// by clap, whose messages would quote them.
#[derive(clap::Args)]
pub struct Remote {
    /// The gateway's address, with or without /mcp [default: http://127.0.0.1:8808]
    #[arg(long, env = "TRUNKLINE_URL", hide_env_values = true)]
    url: Option<String>,
    /// Your key to the gateway
    #[arg(long, env = "TRUNKLINE_KEY", hide_env_values = true, allow_hyphen_values = true)]
    key: Option<SecretString>,
}

impl Remote {
    pub fn api(&self) -> Result<Api, ApiError> {
        Api::new(self.urls()?.0, self.headers()?)
    }

    /// The MCP endpoint: `/mcp`, or the `/mcp/<profile>` that was given.
    pub fn mcp_url(&self) -> Result<Url, ApiError> {
        Ok(self.urls()?.1)
    }

    pub fn key(&self) -> Option<&str> {
        self.key.as_ref().map(|key| key.expose_secret().trim()).filter(|key| !key.is_empty())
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

    /// The gateway's root and its MCP endpoint.
    fn urls(&self) -> Result<(Url, Url), ApiError> {
        let given = self.url.as_deref().map(str::trim).filter(|url| !url.is_empty());
        let given = http_url(given.unwrap_or(DEFAULT_URL)).ok_or(ApiError::BadUrl)?;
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

pub fn http_url(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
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
