//! What a connection needs in order to act as one person.

use std::{collections::BTreeMap, sync::Arc};

use futures_util::future::BoxFuture;
use http::{HeaderValue, StatusCode};
use policy::Mask;
use wire::User;

/// Asked whenever a connection opens. Must be quick and never block.
pub trait Accounts: Send + Sync {
    /// `None` if the person has not connected an account that this server needs.
    fn access(&self, server: &config::Server, user: Option<&User>) -> Option<Access>;
}

#[derive(Default)]
pub struct Access {
    /// The values of `${secret:NAME}`.
    pub secrets: BTreeMap<String, String>,
    pub bearer: Option<Arc<dyn Bearer>>,
    pub detector: Option<Detector>,
}

impl Access {
    /// Hides the secrets, if there are any.
    pub fn mask(&self) -> Option<Mask> {
        let secrets = self.secrets.values().cloned();
        (!self.secrets.is_empty()).then(|| telemetry::secrets::own_mask(secrets))
    }
}

/// For servers that run apart from a gateway.
pub struct NoAccounts;

impl Accounts for NoAccounts {
    fn access(&self, server: &config::Server, _: Option<&User>) -> Option<Access> {
        (!server.needs_own_account()).then(Access::default)
    }
}

/// The OAuth tokens of one connection, each as an `Authorization` header.
pub trait Bearer: Send + Sync {
    /// The token at hand, unless it is about to expire.
    fn fresh(&self) -> Option<HeaderValue>;
    fn obtain(&self) -> BoxFuture<'_, Result<HeaderValue, NoToken>>;
    /// `Ok` if there is now another token to try.
    fn refused(&self, refusal: Refused) -> BoxFuture<'_, Result<(), NoToken>>;
}

/// A server's 401 or 403.
pub struct Refused {
    pub token: HeaderValue,
    pub status: StatusCode,
    /// The parameters of its `Bearer` challenge.
    pub challenge: String,
    /// False if the request has already been sent with another token.
    pub is_first: bool,
}

#[derive(Clone, Debug)]
pub enum NoToken {
    /// Someone must sign in again.
    SignIn,
    /// Signing in would not help.
    Denied(String),
    Unavailable(String),
}

/// Takes the `Bearer` challenge of a server that was sent no token, and says whether it uses OAuth.
pub type Detector = Arc<dyn Fn(String) -> BoxFuture<'static, bool> + Send + Sync>;
