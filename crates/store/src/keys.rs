//! The keys that the gateway has minted. Only their hashes are kept.

use crate::{Result, Store};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredKey {
    /// Names the key in lists and commands, and is no secret.
    pub id: String,
    pub hash: String,
    pub user: String,
    /// What the key allows, as JSON.
    pub grants: String,
    pub created_at: i64,
    pub expires_at: Option<i64>,
    pub revoked_at: Option<i64>,
}

impl Store {
    /// Revoked and expired ones too, oldest first.
    pub async fn keys(&self) -> Result<Vec<StoredKey>> {
        let sql = "SELECT id, hash, owner, grants, created_at, expires_at, revoked_at FROM keys ORDER BY created_at, id";
        let key = |(id, hash, user, grants, created_at, expires_at, revoked_at)| StoredKey {
            id,
            hash,
            user,
            grants,
            created_at,
            expires_at,
            revoked_at,
        };
        Ok(sqlx::query_as(sql).fetch_all(&self.pool).await?.into_iter().map(key).collect())
    }

    /// Adds all of them or none.
    pub async fn add_keys(&self, keys: &[StoredKey]) -> Result<()> {
        let mut transaction = self.pool.begin().await?;
        for key in keys {
            sqlx::query("INSERT INTO keys VALUES ($1, $2, $3, $4, $5, $6, $7)")
                .bind(&key.id)
                .bind(&key.hash)
                .bind(&key.user)
                .bind(&key.grants)
                .bind(key.created_at)
                .bind(key.expires_at)
                .bind(key.revoked_at)
                .execute(&mut *transaction)
                .await?;
        }
        Ok(transaction.commit().await?)
    }

    /// A second time changes nothing.
    pub async fn revoke_key(&self, id: &str) -> Result<()> {
        let sql = "UPDATE keys SET revoked_at = $1 WHERE id = $2 AND revoked_at IS NULL";
        sqlx::query(sql).bind(crate::now_ms()).bind(id).execute(&self.pool).await?;
        Ok(())
    }

    pub async fn forget_key(&self, id: &str) -> Result<()> {
        sqlx::query("DELETE FROM keys WHERE id = $1").bind(id).execute(&self.pool).await?;
        Ok(())
    }
}
