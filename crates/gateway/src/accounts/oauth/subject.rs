//! Callers' own tokens, for token exchange. They stay in memory, and go only to the issuer that the
//! operator named.

use std::sync::atomic::Ordering;

use config::{Config, Grant};
use http::{HeaderMap, header};
use wire::{
    User,
    call::{Failure, FailureKind, Ran},
};

use super::OAuth;
use crate::Gateway;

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
        let presented = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
        let Some(token) = presented.and_then(|value| value.split_whitespace().nth(1)) else {
            return;
        };
        if subjects.get(user).is_none_or(|known| *known != token)
            && self.is_issuers_token(token)
            && subjects.insert(user.clone(), token.into()).is_none()
        {
            self.catalogues.invalidate(Some(user));
        }
    }

    /// Keys and the gateway's own tokens mean nothing elsewhere, and must not leave it.
    fn is_issuers_token(&self, token: &str) -> bool {
        token.split('.').count() == 3 && self.setup().door.keys.identify(token.as_bytes()).is_none()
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
