//! Minting and revoking keys.

use auth::{Credential, Key, KeyError, Minted, Wish};
use secrecy::SecretString;

use super::{ControlError, Turn};
use crate::Gateway;

impl Gateway {
    /// The secret cannot be had again.
    pub async fn add_key(
        &self,
        wish: Wish,
        by: &Credential,
    ) -> Result<(SecretString, Key), ControlError> {
        let turn = self.steering.lock().await;
        let setup = self.setup();
        let Minted { secret, stored, forgotten } = setup.door.keys.mint(wish, by, &setup.config)?;
        for id in forgotten {
            self.store.forget_key(&id).await?;
        }
        self.store.add_keys(std::slice::from_ref(&stored)).await?;
        Ok((secret, self.key_in_force(&turn, &stored.id).await?))
    }

    /// Also ends its streams and calls.
    pub async fn revoke_key(&self, id: &str, by: &Credential) -> Result<Key, ControlError> {
        let turn = self.steering.lock().await;
        self.setup().door.keys.check_revocable(id, by)?;
        self.store.revoke_key(id).await?;
        self.key_in_force(&turn, id).await
    }

    async fn key_in_force(&self, turn: &Turn<'_>, id: &str) -> Result<Key, ControlError> {
        self.refresh(turn, self.config()).await?;
        Ok(self.setup().door.keys.get(id).ok_or(KeyError::Unknown)?.clone())
    }
}
