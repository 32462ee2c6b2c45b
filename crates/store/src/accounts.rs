//! People's credentials for servers. They arrive here sealed.

use crate::{Result, Store};

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct AccountKey {
    /// The user; empty for an account that everyone shares.
    pub holder: String,
    /// Where the credential may be sent.
    pub place: String,
    /// The authorization server; empty for secrets that were typed in.
    pub issuer: String,
}

impl Store {
    /// Each with its sealed text, the least recently changed first.
    pub async fn accounts(&self) -> Result<Vec<(AccountKey, String)>> {
        let sql = "SELECT holder, place, issuer, sealed FROM accounts ORDER BY updated_at";
        let account =
            |(holder, place, issuer, sealed)| (AccountKey { holder, place, issuer }, sealed);
        Ok(sqlx::query_as(sql).fetch_all(&self.pool).await?.into_iter().map(account).collect())
    }

    pub async fn put_account(&self, key: &AccountKey, sealed: &str) -> Result<()> {
        let sql =
            "INSERT INTO accounts VALUES ($1, $2, $3, $4, $5) ON CONFLICT (holder, place, issuer)
                   DO UPDATE SET sealed = excluded.sealed, updated_at = excluded.updated_at";
        let query = sqlx::query(sql).bind(&key.holder).bind(&key.place).bind(&key.issuer);
        query.bind(sealed).bind(crate::now_ms()).execute(&self.pool).await?;
        Ok(())
    }

    pub async fn remove_account(&self, key: &AccountKey) -> Result<()> {
        let sql = "DELETE FROM accounts WHERE holder = $1 AND place = $2 AND issuer = $3";
        sqlx::query(sql)
            .bind(&key.holder)
            .bind(&key.place)
            .bind(&key.issuer)
            .execute(&self.pool)
            .await?;
        Ok(())
    }
}
