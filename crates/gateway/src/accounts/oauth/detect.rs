//! A server that asks for OAuth gets the settings for it, as if the operator had written them.

use std::sync::{Arc, Weak};

use config::{Config, Launch};
use servers::Detector;
use store::{AccountKey, StoreError};
use wire::Json;

use super::{challenge::Challenge, discovery::discover, note_key};
use crate::{Accounts, Gateway};

/// `None` for a server whose settings say how it is let in.
pub fn detector(gateway: &Weak<Gateway>, server: &config::Server) -> Option<Detector> {
    let (gateway, server) = (gateway.clone(), Arc::new(server.with_detected_oauth()?));
    Some(Arc::new(move |challenge| {
        let (gateway, server) = (gateway.upgrade(), server.clone());
        // A task of its own, since success ends the connection that asks.
        let detection = tokio::spawn(async move {
            let noted = gateway?.detect_oauth(&server, Challenge::parse(&challenge)).await;
            noted
                .inspect_err(|error| tracing::warn!(%error, "cannot note that a server uses OAuth"))
                .ok()
        });
        Box::pin(async { matches!(detection.await, Ok(Some(true))) })
    }))
}

/// For a server that has answered 401: whether a gateway would have people sign in to it.
pub async fn asks_for_oauth(server: &config::Server) -> bool {
    server.with_detected_oauth().is_some() && discover(server, None).await.is_ok()
}

impl Gateway {
    async fn detect_oauth(
        &self,
        server: &config::Server,
        challenge: Challenge,
    ) -> Result<bool, StoreError> {
        // A server that takes a fixed key says `Bearer` too, but has no metadata.
        let is_oauth = challenge.metadata.is_some() || discover(server, None).await.is_ok();
        let Some(key) = key_of(server).filter(|_| is_oauth) else { return Ok(false) };
        if self.accounts.vault.get(&key).is_none() {
            self.accounts.vault.set(key, Some(Json::of(&challenge))).await?;
            tracing::info!(server = server.name, "the server asks for OAuth sign-in");
        }
        self.restate().await?;
        Ok(true)
    }
}

impl Accounts {
    pub(crate) fn with_detected_oauth(&self, config: Arc<Config>) -> Arc<Config> {
        let mut config = Arc::unwrap_or_clone(config);
        for server in &mut config.servers {
            if let Some(detected) =
                self.first_challenge(server).and_then(|_| server.with_detected_oauth())
            {
                *server = detected.into();
            }
        }
        config.into()
    }

    /// The one by which the server was detected.
    pub(super) fn first_challenge(&self, server: &config::Server) -> Option<Challenge> {
        self.vault.get(&key_of(server)?)?.decode().ok()
    }
}

/// With other headers it might not have asked.
fn key_of(server: &config::Server) -> Option<AccountKey> {
    let Ok(Launch::Http(http)) = &server.launch else { return None };
    Some(note_key(super::DETECTED, &http.digest()))
}
