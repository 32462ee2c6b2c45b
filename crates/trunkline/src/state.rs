//! The store that a config names.

use config::Config;
use secrecy::ExposeSecret;
use store::{Store, StoreError};

pub async fn open(config: &Config) -> Result<Store, StoreError> {
    match &config.database {
        Some(url) => Store::open_postgres(url.expose_secret()).await,
        None => Store::open(&config.state_dir).await,
    }
}

/// Changes nothing. `None` if no gateway has used it yet.
pub async fn read_only(config: &Config) -> Result<Option<Store>, StoreError> {
    match &config.database {
        Some(url) => Store::read_postgres(url.expose_secret()).await,
        None => Store::read_only(&config.state_dir).await,
    }
}
