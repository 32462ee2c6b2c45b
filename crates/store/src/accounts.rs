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

fn account(
    (holder, place, issuer, sealed): (String, String, String, String),
) -> (AccountKey, String) {
    (AccountKey { holder, place, issuer }, sealed)
}

impl Store {
    /// Each with its sealed text, the least recently changed first.
    pub async fn accounts(&self) -> Result<Vec<(AccountKey, String)>> {
        let sql = "SELECT holder, place, issuer, sealed FROM accounts ORDER BY updated_at";
        Ok(sqlx::query_as(sql).fetch_all(&self.pool).await?.into_iter().map(account).collect())
    }

    /// The same, of one holder at one place.
    pub async fn accounts_at(
        &self,
        holder: &str,
        place: &str,
    ) -> Result<Vec<(AccountKey, String)>> {
        let sql =
            "SELECT holder, place, issuer, sealed FROM accounts WHERE holder = $1 AND place = $2";
        let rows = sqlx::query_as(sql).bind(holder).bind(place).fetch_all(&self.pool);
        Ok(rows.await?.into_iter().map(account).collect())
    }

    /// Changes nothing if the text is no longer `old`.
    pub async fn reseal_account(&self, key: &AccountKey, old: &str, new: &str) -> Result<()> {
        let sql = "UPDATE accounts SET sealed = $5
                   WHERE holder = $1 AND place = $2 AND issuer = $3 AND sealed = $4";
        let query = sqlx::query(sql).bind(&key.holder).bind(&key.place).bind(&key.issuer);
        query.bind(old).bind(new).execute(&self.pool).await?;
        Ok(())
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
