//! Accounts that other replicas change.

use auth::Replaced;
use store::{Lock, StoreError};
use wire::User;

use super::oauth::{self, EVERYONE};
use crate::Gateway;

impl Gateway {
    /// Keeps other replicas from an account, and reads what they stored.
    pub(super) async fn lock_account(
        &self,
        holder: &str,
        server: &config::Server,
    ) -> Result<Lock, StoreError> {
        let place = server.place();
        let lock = self.lock(&format!("account {place} {holder}")).await?;
        if self.store.is_shared() {
            self.reread_accounts(Some((holder, &place))).await?;
        }
        Ok(lock)
    }

    /// Of one holder at one place, or all of them.
    pub(crate) async fn reread_accounts(
        &self,
        only: Option<(&str, &str)>,
    ) -> Result<(), StoreError> {
        let mut is_detected = false;
        for Replaced { key, old, new } in self.accounts.vault.reread(only).await? {
            // A connection finds a refreshed token by itself.
            if old.zip(new).is_some_and(|(old, new)| oauth::is_same_sign_in(&old, &new)) {
                continue;
            }
            if key.holder == EVERYONE {
                is_detected |= key.issuer == oauth::DETECTED;
                self.restart_sharers(&key.place);
                continue;
            }
            let user = User::new(&key.holder);
            for server in self.start_afresh(&user, &key.place) {
                let _ = self.accounts.connected.send((user.clone(), server.name().clone()));
            }
        }
        if is_detected { self.restate().await } else { Ok(()) }
    }
}
