//! Opening a database that replicas share.

use std::time::Duration;

use sqlx::any::{AnyPoolOptions, install_default_drivers};

use crate::{Result, Store, StoreError, migrations};

const CONNECTIONS: u32 = 8;
const WAIT_FOR_CONNECTION: Duration = Duration::from_secs(5);

impl Store {
    /// Brings the database to the current format.
    pub async fn open_postgres(url: &str) -> Result<Self> {
        let open = async {
            let store = Self::connect_postgres(url).await?;
            migrations::apply(&store).await?;
            Ok(store)
        };
        open.await.map_err(|source| StoreError::Postgres(Box::new(source)))
    }

    /// Changes nothing.
    pub async fn connect_postgres(url: &str) -> Result<Self> {
        install_default_drivers();
        let options =
            AnyPoolOptions::new().max_connections(CONNECTIONS).acquire_timeout(WAIT_FOR_CONNECTION);
        Ok(Self { pool: options.connect(url).await?, postgres: Some(url.into()) })
    }

    /// Whether other replicas may be using it.
    pub fn is_shared(&self) -> bool {
        self.postgres.is_some()
    }
}
