use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use super::{Setting, kinds::Word};
use crate::Grant;

/// How the gateway signs in to `url`. Most servers need none of this: one that asks for OAuth is
/// noticed. See [Servers that use OAuth](oauth-servers.md).
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table headed [servers.<name>.oauth]")]
pub(crate) struct OAuthTable {
    /// Where tokens come from: each person's sign-in, one sign-in by an admin for everyone, the
    /// gateway's own credentials, or an exchange of the caller's token. `none` never uses OAuth.
    #[schemars(extend("default" = "user"))]
    pub grant: Option<Setting<Option<Grant>>>,
    /// The only authorization server to deal with. Without it, the server names one. Needed for
    /// `token_exchange`.
    pub issuer: Option<Setting<String>>,
    /// The client that you registered there. Without it, the gateway registers itself.
    pub client_id: Option<Setting<String>>,
    /// The secret of `client_id`.
    pub client_secret: Option<Setting<String>>,
    /// In place of a secret, the text of an RSA, P-256 or P-384 key in PEM (`private_key_jwt`).
    pub private_key: Option<Setting<String>>,
    /// A public copy of the gateway's `/oauth/client.json`, for a gateway that the authorization
    /// server cannot reach.
    pub client_metadata_url: Option<Setting<Url>>,
    /// The scopes to ask for at first. Without this, those that the server names.
    pub scopes: Option<Vec<Setting<String>>>,
    /// The `audience` of a token exchange, if the authorization server wants one.
    pub audience: Option<Setting<String>>,
}

impl Word for Option<Grant> {
    const WORDS: &[(&str, Self)] = &[
        ("user", Some(Grant::User)),
        ("shared", Some(Grant::Shared)),
        ("client_credentials", Some(Grant::ClientCredentials)),
        ("token_exchange", Some(Grant::TokenExchange)),
        ("none", None),
    ];
    const LISTED: &str = r#""user", "shared", "client_credentials", "token_exchange" or "none""#;
}
