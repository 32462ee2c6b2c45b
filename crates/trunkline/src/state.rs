//! The store that a config names.

use std::{fs::DirBuilder, os::unix::fs::DirBuilderExt};

use config::Config;
use secrecy::ExposeSecret;
use store::{Store, StoreError};

use crate::error::Error;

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

/// With PostgreSQL nothing else makes it before the first sandbox does. It would then count as newly
/// private, and the next change of any kind would restart every sandboxed server.
pub fn create_folder(config: &Config) -> Result<(), Error> {
    let made = DirBuilder::new().recursive(true).mode(0o700).create(&config.state_dir);
    made.map_err(Error::io(format!("create {}", config.state_dir.display())))
}
