//! The keys of a gateway that was given none.

use config::Config;
use secrecy::SecretString;
use store::{Store, StoreError};

use crate::Grants;

#[derive(Debug)]
pub struct FirstKeys {
    /// For the user `admin`.
    pub admin: SecretString,
    /// For the user `app`, who is no admin.
    pub app: SecretString,
}

/// Mints two keys if there has never been any. They cannot be shown again.
pub async fn first_keys(config: &Config, store: &Store) -> Result<Option<FirstKeys>, StoreError> {
    if config.auth.anonymous || !config.keys.is_empty() {
        return Ok(None);
    }
    // Replicas may start together.
    let _lock = store.lock("first keys").await?;
    if !store.keys().await?.is_empty() {
        return Ok(None);
    }
    let (admin, stored_admin) = Grants { admin: true, ..Grants::default() }.mint("admin");
    let (app, stored_app) = Grants::default().mint("app");
    store.add_keys(&[stored_admin, stored_app]).await?;
    Ok(Some(FirstKeys { admin, app }))
}
