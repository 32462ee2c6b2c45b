//! `[auth.oidc]`.

use std::time::Duration;

use schemars::JsonSchema;
use secrecy::SecretString;
use serde::Deserialize;
use url::Url;

use super::{Setting, kinds::Kind, shown};
use crate::Oidc;

/// The team's OpenID provider. It needs at least one of `users`, `groups`, `domains` and `admins`.
/// See [oidc.md](oidc.md).
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table, headed [auth.oidc]")]
pub(crate) struct OidcTable {
    /// The provider's issuer, exactly as its tokens spell it.
    pub issuer: Setting<Issuer>,
    /// The gateway's client at the provider, whose redirect URI is `<public_url>/signin/callback`.
    /// Without it, only the provider's access tokens are taken.
    pub client_id: Option<Setting<String>>,
    /// That client's secret, unless it is a public client.
    pub client_secret: Option<Setting<SecretString>>,
    /// What a sign-in asks for. `openid` is always among them.
    #[schemars(extend("default" = Oidc::SCOPES))]
    pub scopes: Option<Vec<Setting<String>>>,
    /// The claim that names a person, as `oidc:NAME`, when they are first seen. `email` counts only
    /// if it is verified. Choose no claim that people can set themselves.
    #[schemars(extend("default" = Oidc::EMAIL))]
    pub name_claim: Option<Setting<String>>,
    /// The claim that lists a person's groups. Dots lead into nested claims.
    #[schemars(extend("default" = Oidc::GROUPS))]
    pub groups_claim: Option<Setting<String>>,
    /// The people who get in, by name.
    pub users: Option<Vec<Setting<String>>>,
    /// The groups whose members get in.
    pub groups: Option<Vec<Setting<String>>>,
    /// The domains whose verified e-mail addresses get in.
    pub domains: Option<Vec<Setting<String>>>,
    /// Who gets in as an admin: names, and groups as `group:NAME`.
    pub admins: Option<Vec<Setting<String>>>,
    /// Audiences that an access token may have instead of the endpoint's URL.
    pub audiences: Option<Vec<Setting<String>>>,
    /// How long a sign-in counts before the person must pass the provider again.
    #[schemars(extend("default" = shown(Oidc::MAX_AGE)))]
    pub max_age: Option<Setting<Duration>>,
}

pub(crate) struct Issuer(pub String);

impl Kind for Issuer {
    const NAME: &str = "URL";
    const EXPECTED: &str = "an https:// URL without a query; http:// only on loopback";

    fn parse(text: &str) -> Option<Self> {
        let url = <Url as Kind>::parse(text)?;
        let is_safe = url.scheme() == "https" || crate::read::is_loopback(&url);
        (is_safe && !text.contains(['?', '#', ' '])).then(|| Self(text.into()))
    }
}
