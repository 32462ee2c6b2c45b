//! Callers' own tokens, for token exchange. They stay in memory, and go only to the issuer that the
//! operator named.

use std::sync::atomic::Ordering;

use auth::oauth::{AccessToken, Ticket};
use config::{Config, Grant, OIDC_PREFIX};
use http::HeaderMap;
use wire::{
    User,
    call::{Failure, FailureKind, Ran},
};

use super::OAuth;
use crate::{Gateway, door::bearer};

impl OAuth {
    pub fn apply(&self, config: &Config) {
        let exchanges = config.servers.iter().any(|it| it.grant() == Some(Grant::TokenExchange));
        self.keeps_subjects.store(exchanges, Ordering::Relaxed);
        if !exchanges {
            self.subjects.clear();
        }
    }
}

impl Gateway {
    /// For a request that has been let in.
    pub(crate) fn keep_subject_token(&self, user: &User, headers: &HeaderMap) {
        let OAuth { subjects, keeps_subjects, .. } = &self.accounts.oauth;
        if !keeps_subjects.load(Ordering::Relaxed) {
            return;
        }
        let presented = bearer(headers).ok().flatten().and_then(|it| str::from_utf8(it).ok());
        let Some(token) = presented.filter(|token| is_issuers_token(user, token)) else { return };
        if subjects.get(user).is_none_or(|known| *known != token)
            && subjects.insert(user.clone(), token.into()).is_none()
        {
            self.catalogues.invalidate(Some(user));
        }
    }

    /// No link helps with a server that takes exchanged tokens.
    pub(crate) fn check_subject_token(
        &self,
        user: &User,
        server: &config::Server,
    ) -> Result<(), Failure> {
        if server.grant() != Some(Grant::TokenExchange) {
            return Ok(());
        }
        let cause = format!(
            "The server {:?} needs a token in exchange for the caller's own, and {user} has none to \
             exchange. Their app must call with an access token of the team's issuer, not with a key or a \
             token of the gateway's",
            server.name
        );
        Err(Failure::new(FailureKind::Refused, Ran::No, cause))
    }
}

/// Keys and the gateway's own tokens must not leave it. The provider's people have no keys, so whatever
/// else let one of them in is the issuer's.
fn is_issuers_token(user: &User, token: &str) -> bool {
    user.as_str().starts_with(OIDC_PREFIX) && !token.starts_with(AccessToken::PREFIX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_is_the_issuers_by_who_it_let_in_and_not_by_its_shape() {
        let (person, key_holder) = (User::new("oidc:ann@example.com"), User::new("ann"));
        assert!(is_issuers_token(&person, "a.b.c"));
        assert!(
            !is_issuers_token(&person, "tla_sealed") && !is_issuers_token(&key_holder, "a.b.c")
        );
    }
}
