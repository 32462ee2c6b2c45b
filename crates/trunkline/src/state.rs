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
