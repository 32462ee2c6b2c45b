//! The team's OpenID provider, and whom it may let in.

use std::time::Duration;

use policy::People;
use secrecy::SecretString;

/// Starts the name of each user from the provider. No key's user can hold a colon.
pub const OIDC_PREFIX: &str = "oidc:";

#[derive(Clone, Debug)]
pub struct Oidc {
    /// As written, since issuers are compared as text.
    pub issuer: String,
    /// Without one, only the issuer's access tokens are taken.
    pub client_id: Option<String>,
    pub client_secret: Option<SecretString>,
    pub scopes: Vec<String>,
    pub name_claim: String,
    pub groups_claim: String,
    /// Users here and in `admins` have their prefix.
    pub admitted: People,
    pub domains: Vec<String>,
    pub admins: People,
    pub audiences: Vec<String>,
    pub max_age: Duration,
}

impl Oidc {
    pub const EMAIL: &str = "email";
    pub(crate) const GROUPS: &str = "groups";
    pub(crate) const SCOPES: [&str; 3] = ["openid", "email", "profile"];
    pub(crate) const MAX_AGE: Duration = Duration::from_hours(24);
}
