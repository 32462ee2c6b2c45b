//! Endpoints as OAuth sees them: what a token is for.

use std::fmt;

use http::{HeaderMap, HeaderValue};
use url::Url;

use crate::{Gateway, TurnedAway};

pub const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";

/// Says nothing of whether its profile exists. Shown, it is its path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Resource<'a> {
    pub(crate) is_sse: bool,
    pub profile: Option<&'a str>,
}

impl<'a> Resource<'a> {
    pub const MCP: Self = Self { is_sse: false, profile: None };

    pub fn at(path: &'a str) -> Option<Self> {
        crate::endpoint::Route::of(path).map(|(route, profile)| route.resource(profile))
    }

    /// The one that a resource indicator names. The bare `base` stands for `/mcp`.
    pub fn named(url: &'a Url, base: &Url) -> Option<Self> {
        if url.origin() != base.origin() || url.fragment().is_some() {
            return None;
        }
        match url.path().strip_prefix(base.path().trim_end_matches('/'))? {
            "" | "/" => Some(Self::MCP),
            path => Self::at(path),
        }
    }

    pub fn url(&self, base: &Url) -> Url {
        under(base, &self.to_string())
    }
}

impl fmt::Display for Resource<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.is_sse { "/sse" } else { "/mcp" })?;
        self.profile.map_or(Ok(()), |profile| write!(f, "/{profile}"))
    }
}

fn under(base: &Url, path: &str) -> Url {
    let mut url = base.clone();
    url.set_path(&format!("{}{path}", base.path().trim_end_matches('/')));
    url
}

impl Gateway {
    /// The issuer at which apps sign in, if there is one.
    pub fn authorization_server(&self, base: &Url) -> Option<String> {
        let config = self.config();
        let own = config.auth.oauth.enabled.then(|| base.as_str().trim_end_matches('/').into());
        own.or_else(|| Some(config.oidc.as_ref()?.issuer.clone()))
    }

    /// The `WWW-Authenticate` that tells an app where to sign in for `path`.
    pub(crate) fn challenge(
        &self,
        why: &TurnedAway,
        path: &str,
        headers: &HeaderMap,
    ) -> Option<HeaderValue> {
        let (bare, base) = (why.challenge()?, self.base_url_for(headers));
        self.authorization_server(&base)?;
        // Apps compare the metadata with the URL as it was typed.
        let slash = if path.ends_with('/') { "/" } else { "" };
        let resource = Resource::at(path)?.url(&base);
        // Under `base`, where even a proxy that forwards only that path lets it through.
        let metadata = under(&base, &format!("{METADATA_PATH}{}{slash}", resource.path()));
        let comma = if bare.contains('=') { "," } else { "" };
        format!(r#"{bare}{comma} resource_metadata="{metadata}""#).try_into().ok()
    }
}
