//! How often each server was told to restart, so that every replica does it, and once.

use std::collections::HashMap;

use crate::{Result, Store};

impl Store {
    pub async fn restarts(&self) -> Result<HashMap<String, i64>> {
        let rows = sqlx::query_as("SELECT server, times FROM restarts").fetch_all(&self.pool);
        Ok(rows.await?.into_iter().collect())
    }

    pub async fn count_restart(&self, server: &str) -> Result<()> {
        let sql = "INSERT INTO restarts VALUES ($1, 1)
                   ON CONFLICT (server) DO UPDATE SET times = restarts.times + 1";
        sqlx::query(sql).bind(server).execute(&self.pool).await?;
        Ok(())
    }
}
