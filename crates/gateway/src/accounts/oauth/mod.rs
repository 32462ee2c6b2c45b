//! OAuth as a client of servers.
//!
//! rmcp's client is not used: it keeps to itself the `resource` that it discovers, which every later
//! grant needs, and with our HTTP client it refuses an authorization server on a private network.

mod bearer;
mod challenge;
mod client;
mod detect;
mod discovery;
mod error;
mod flow;
mod grant;
mod renew;
mod subject;

use std::sync::{Arc, OnceLock, Weak, atomic::AtomicBool};

use config::Grant;
use dashmap::DashMap;
pub use detect::asks_for_oauth;
pub use error::OAuthError;
pub use flow::{OAuthCallback, OAuthFlow};
use servers::Access;
use store::AccountKey;
use wire::User;

use self::{bearer::Source, grant::Tokens, renew::Purse};
use super::Accounts;
use crate::Gateway;

/// The holder of what is nobody's own.
pub(super) const EVERYONE: &str = "";
/// The kind of the note that a server asks for OAuth.
pub(super) const DETECTED: &str = "detected";

#[derive(Default)]
pub(crate) struct OAuth {
    /// Weak, because the gateway holds this.
    pub gateway: OnceLock<Weak<Gateway>>,
    /// By holder and place.
    purses: DashMap<(String, String), Arc<Purse>>,
    /// The token that each caller last presented, while any server needs it exchanged.
    subjects: DashMap<User, String>,
    keeps_subjects: AtomicBool,
}

impl OAuth {
    fn purse(&self, holder: &str, server: &config::Server) -> Arc<Purse> {
        self.purses.entry((holder.into(), server.place())).or_default().clone()
    }
}

impl Accounts {
    /// Adds a server's tokens to `access`. `None` if someone must sign in first.
    pub(super) fn add_oauth(
        &self,
        server: &config::Server,
        user: Option<&User>,
        access: &mut Access,
    ) -> Option<()> {
        let gateway = self.oauth.gateway.get()?;
        let Some(grant) = server.grant() else {
            access.detector = detect::detector(gateway, server);
            return Some(());
        };
        let holder = if server.has_own_tokens() { user?.as_str() } else { EVERYONE };
        let is_ready = match grant {
            Grant::User | Grant::Shared => self.tokens(holder, server).is_some(),
            Grant::TokenExchange => self.oauth.subjects.contains_key(user?),
            Grant::ClientCredentials => true,
        };
        let purse = is_ready.then(|| self.oauth.purse(holder, server))?;
        access.bearer = Some(Source::new(gateway.clone(), server.clone(), holder, purse));
        Some(())
    }

    /// What the holder's last sign-in gave.
    fn tokens(&self, holder: &str, server: &config::Server) -> Option<Tokens> {
        let wanted = server.oauth.as_ref()?.issuer.as_deref();
        let is_wanted = |key: &AccountKey| {
            !key.issuer.is_empty()
                && wanted.is_none_or(|it| discovery::is_same_issuer(it, &key.issuer))
        };
        let mut stored = self.vault.at(holder, &server.place()).into_iter();
        stored.find_map(|(key, tokens)| is_wanted(&key).then(|| tokens.decode().ok())?)
    }
}

/// Whether both are tokens, and come from one sign-in.
pub(super) fn is_same_sign_in(one: &wire::Json, other: &wire::Json) -> bool {
    let time = |tokens: &wire::Json| Some(tokens.decode::<Tokens>().ok()?.signed_in_at);
    time(one).is_some_and(|one| time(other) == Some(one))
}

/// For what the gateway notes for itself in the vault. No server's place has a space in it.
fn note_key(kind: &str, about: &str) -> AccountKey {
    AccountKey { holder: EVERYONE.into(), place: format!("{kind} {about}"), issuer: kind.into() }
}
