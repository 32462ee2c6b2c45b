//! What a connection needs in order to act as one person.

use std::collections::BTreeMap;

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
