//! Opening a database that replicas share, and taking turns on it.

use std::{sync::Arc, time::Duration};

use sqlx::{
    Any, AnyConnection, AnyPool, Connection, Transaction,
    any::{AnyPoolOptions, install_default_drivers},
};

use crate::{Result, Store, StoreError, migrations, storable};

const CONNECTIONS: u32 = 8;
/// How long the database may take to show that it is there.
const PATIENCE: Duration = Duration::from_secs(5);

/// The second timeout frees what a frozen replica has locked.
const FOR_QUERIES: &str = "SET statement_timeout = '15s'; SET idle_in_transaction_session_timeout = '15s';
                           SET client_min_messages = warning; SET default_transaction_isolation = 'read committed'";
/// A lock may be held across a request to an authorization server.
const FOR_LOCKS: &str =
    "SET statement_timeout = '60s'; SET idle_in_transaction_session_timeout = '120s'";

pub(crate) struct Postgres {
    pub url: String,
    /// A pool of their own, or those who hold locks could leave no connection for their work.
    locks: AnyPool,
}

/// Held until it is dropped, or its replica dies.
#[must_use]
pub struct Lock {
    _held_by: Option<Transaction<'static, Any>>,
}

impl Store {
    /// Brings the database to the current format.
    pub async fn open_postgres(url: &str) -> Result<Self> {
        let store = Self::connect_postgres(url).await?;
        migrations::apply(&store).await.map_err(StoreError::opening_postgres)?;
        Ok(store)
    }

    /// Changes nothing. `None` if no gateway has used the database yet.
    pub async fn read_postgres(url: &str) -> Result<Option<Self>> {
        let store = Self::connect_postgres(url).await?;
        let tables = sqlx::query_scalar("SELECT COUNT(to_regclass('migrations'))");
        let tables: i64 = tables.fetch_one(&store.pool).await?;
        Ok((tables > 0).then_some(store))
    }

    async fn connect_postgres(url: &str) -> Result<Self> {
        install_default_drivers();
        // A pool would try again until its time is up, and then not say why.
        let probe = promptly(async { AnyConnection::connect(url).await?.close().await });
        probe.await.map_err(StoreError::opening_postgres)?;
        let postgres = Postgres { url: url.into(), locks: pool(url, FOR_LOCKS)? };
        Ok(Self { pool: pool(url, FOR_QUERIES)?, postgres: Some(Arc::new(postgres)) })
    }

    /// Whether other replicas may be using it.
    pub fn is_shared(&self) -> bool {
        self.postgres.is_some()
    }

    /// Waits until no other replica holds the lock of this name. On SQLite there is no other.
    pub async fn lock(&self, name: &str) -> Result<Lock> {
        let Some(postgres) = &self.postgres else { return Ok(Lock { _held_by: None }) };
        let mut transaction = postgres.locks.begin().await?;
        let take = sqlx::query("SELECT pg_advisory_xact_lock(hashtextextended($1, 0))::text");
        take.bind(storable(name)).execute(&mut *transaction).await?;
        Ok(Lock { _held_by: Some(transaction) })
    }
}

impl Postgres {
    /// Does not wait for a database that hangs.
    pub async fn close(&self, queries: &AnyPool) {
        let both = async { tokio::join!(queries.close(), self.locks.close()) };
        let _ = tokio::time::timeout(PATIENCE, both).await;
    }
}

fn pool(url: &str, settings: &'static str) -> sqlx::Result<AnyPool> {
    let options = AnyPoolOptions::new().max_connections(CONNECTIONS).acquire_timeout(PATIENCE);
    let options = options.after_connect(move |connection, _| {
        Box::pin(async move { sqlx::raw_sql(settings).execute(connection).await.map(drop) })
    });
    options.connect_lazy(url)
}

pub(crate) async fn promptly<T>(work: impl Future<Output = sqlx::Result<T>>) -> Result<T> {
    Ok(tokio::time::timeout(PATIENCE, work).await.map_err(|_| StoreError::Unreachable)??)
}
