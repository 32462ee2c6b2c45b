//! The shape of `[auth.oauth]`.

use std::{num::NonZeroUsize, time::Duration};

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Setting, kinds::Age, shown};
use crate::AuthServer;

/// The built-in authorization server, through which [apps sign in](sign-in.md) with only the URL.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table, headed [auth.oauth]")]
pub(crate) struct AuthServerTable {
    /// Whether it runs. While it is off, none of its tokens work.
    #[schemars(extend("default" = AuthServer::default().enabled))]
    pub enabled: Option<Setting<bool>>,
    /// How long an access token works.
    #[schemars(extend("default" = shown(AuthServer::default().access_token_life)))]
    pub access_token_life: Option<Setting<Duration>>,
    /// An app that has not refreshed its token for this long must sign in again.
    #[schemars(extend("default" = shown(AuthServer::default().refresh_token_life)))]
    pub refresh_token_life: Option<Setting<Age>>,
    /// How long the refresh token that was used last still works. By default a second use ends the app's access.
    pub refresh_grace: Option<Setting<Duration>>,
    /// The most apps that one user has connected. One more ends the least recently refreshed.
    #[schemars(extend("default" = AuthServer::default().grants_per_user))]
    pub grants_per_user: Option<Setting<NonZeroUsize>>,
    /// Fetch an app's metadata document from private and loopback addresses too.
    #[schemars(extend("default" = AuthServer::default().private_clients))]
    pub private_clients: Option<Setting<bool>>,
    /// Schemes of desktop apps that a redirect may use besides HTTPS and loopback, such as `cursor`.
    pub redirect_schemes: Option<Vec<Setting<String>>>,
}
