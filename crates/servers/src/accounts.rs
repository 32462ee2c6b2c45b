//! What a connection needs in order to act as one person.

use std::collections::BTreeMap;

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

/// For servers that run apart from a gateway.
pub struct NoAccounts;

impl Accounts for NoAccounts {
    fn access(&self, server: &config::Server, _: Option<&User>) -> Option<Access> {
        (!server.needs_own_account()).then(Access::default)
    }
}
