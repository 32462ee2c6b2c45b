//! The workspace servers that an admin has approved, each pinned to a digest of what it would run.

use std::collections::HashMap;

use crate::{Result, Store};

impl Store {
    /// From server name to digest.
    pub async fn workspace_approvals(&self) -> Result<HashMap<String, String>> {
        let rows =
            sqlx::query_as("SELECT server, digest FROM workspace_approvals").fetch_all(&self.pool);
        Ok(rows.await?.into_iter().collect())
    }

    pub async fn approve_workspace_server(
        &self,
        server: &str,
        digest: &str,
        by: &str,
    ) -> Result<()> {
        let sql = "INSERT INTO workspace_approvals VALUES ($1, $2, $3, $4) ON CONFLICT (server) DO UPDATE
                   SET digest = excluded.digest, approved_by = excluded.approved_by, approved_at = excluded.approved_at";
        sqlx::query(sql)
            .bind(server)
            .bind(digest)
            .bind(by)
            .bind(crate::now_ms())
            .execute(&self.pool)
            .await?;
        Ok(())
    }
}
