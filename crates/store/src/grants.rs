//! The apps that people have let in. Each change is one statement, so replicas can share them.

use std::collections::HashSet;

use sqlx::{Row, any::AnyRow};

use crate::{Result, Store, now_ms, storable};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grant {
    /// Names the grant in lists, and is no secret.
    pub id: String,
    pub user: String,
    /// How the user proved who they are, as JSON.
    pub proof: String,
    pub client_id: String,
    /// What the app calls itself.
    pub app: String,
    /// Where the code was sent.
    pub returns_to: String,
    /// The path at which its tokens work.
    pub endpoint: String,
    pub created_at: i64,
    pub refreshed_at: i64,
    pub expires_at: i64,
}

fn read(row: AnyRow) -> sqlx::Result<Grant> {
    Ok(Grant {
        id: row.try_get("id")?,
        user: row.try_get("owner")?,
        proof: row.try_get("proof")?,
        client_id: row.try_get("client_id")?,
        app: row.try_get("app")?,
        returns_to: row.try_get("returns_to")?,
        endpoint: row.try_get("endpoint")?,
        created_at: row.try_get("created_at")?,
        refreshed_at: row.try_get("refreshed_at")?,
        expires_at: row.try_get("expires_at")?,
    })
}

impl Store {
    /// At generation 0.
    pub async fn add_grant(&self, grant: &Grant) -> Result<()> {
        sqlx::query("INSERT INTO grants VALUES ($1, $2, $3, $4, $5, $6, $7, 0, $8, $9, $10)")
            .bind(&grant.id)
            .bind(&grant.user)
            .bind(&grant.proof)
            .bind(storable(&grant.client_id))
            .bind(storable(&grant.app))
            .bind(storable(&grant.returns_to))
            .bind(storable(&grant.endpoint))
            .bind(grant.created_at)
            .bind(grant.refreshed_at)
            .bind(grant.expires_at)
            .execute(&self.pool)
            .await?;
        Ok(())
    }

    /// Unless it has expired.
    pub async fn grant(&self, id: &str) -> Result<Option<Grant>> {
        let query = sqlx::query("SELECT * FROM grants WHERE id = $1 AND expires_at > $2");
        Ok(query.bind(storable(id)).bind(now_ms()).try_map(read).fetch_optional(&self.pool).await?)
    }

    /// One user's or everyone's, oldest first.
    pub async fn grants(&self, user: Option<&str>) -> Result<Vec<Grant>> {
        let sql = "SELECT * FROM grants WHERE owner = COALESCE($1, owner) AND expires_at > $2
                   ORDER BY created_at, id";
        Ok(sqlx::query(sql)
            .bind(user.map(storable))
            .bind(now_ms())
            .try_map(read)
            .fetch_all(&self.pool)
            .await?)
    }

    pub async fn grant_ids(&self) -> Result<HashSet<String>> {
        let query = sqlx::query_scalar("SELECT id FROM grants WHERE expires_at > $1");
        Ok(query.bind(now_ms()).fetch_all(&self.pool).await?.into_iter().collect())
    }

    /// Notes the use of a code or refresh token. False if another of its generation, or a later one, was first.
    pub async fn use_token(&self, id: &str, generation: i64, digest: &str) -> Result<bool> {
        let sql = "INSERT INTO used_tokens SELECT id, $1, $2 FROM grants WHERE id = $3
                   ON CONFLICT (grant_id) DO UPDATE SET generation = $1, digest = $2
                   WHERE used_tokens.generation < $1 OR used_tokens.digest = $2";
        let query = sqlx::query(sql).bind(generation).bind(digest).bind(id);
        Ok(query.execute(&self.pool).await?.rows_affected() == 1)
    }

    /// Moves on to the next generation. Of all who try from the same one, only the first gets true.
    pub async fn advance_grant(&self, id: &str, from: i64, expires_at: i64) -> Result<bool> {
        let sql =
            "UPDATE grants SET generation = generation + 1, refreshed_at = $1, expires_at = $2
                   WHERE id = $3 AND generation = $4";
        let query = sqlx::query(sql).bind(now_ms()).bind(expires_at).bind(id).bind(from);
        Ok(query.execute(&self.pool).await?.rows_affected() == 1)
    }

    /// Whether its latest advance was from this generation, and after this time.
    pub async fn has_just_advanced(&self, id: &str, from: i64, after: i64) -> Result<bool> {
        let sql = "SELECT id FROM grants WHERE id = $1 AND generation = $2 AND refreshed_at > $3";
        let query = sqlx::query(sql).bind(id).bind(from + 1).bind(after);
        Ok(query.fetch_optional(&self.pool).await?.is_some())
    }

    /// `None` if it was gone already.
    pub async fn remove_grant(&self, id: &str) -> Result<Option<Grant>> {
        let query = sqlx::query("DELETE FROM grants WHERE id = $1 RETURNING *").bind(storable(id));
        // Reading to the end, since a statement that is left early may fail to commit unseen.
        Ok(query.try_map(read).fetch_all(&self.pool).await?.pop())
    }

    /// Removes and returns all of a user's grants but the `keep` most recently refreshed.
    pub async fn trim_grants(&self, user: &str, keep: usize) -> Result<Vec<Grant>> {
        let sql = "DELETE FROM grants WHERE owner = $1 AND id NOT IN
                   (SELECT id FROM grants WHERE owner = $1 ORDER BY refreshed_at DESC LIMIT $2)
                   RETURNING *";
        let query = sqlx::query(sql).bind(user).bind(i64::try_from(keep).unwrap_or(i64::MAX));
        Ok(query.try_map(read).fetch_all(&self.pool).await?)
    }

    pub async fn remove_expired_grants(&self) -> Result<()> {
        let query = sqlx::query("DELETE FROM grants WHERE expires_at <= $1").bind(now_ms());
        query.execute(&self.pool).await?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn one_token_of_a_generation_can_be_used_and_its_note_goes_with_the_grant() {
        for database in crate::tests::Database::both() {
            let store = database.open().await.unwrap();
            let sql = "INSERT INTO grants VALUES ('g', '', '', '', '', '', '', 0, 0, 0, 0)";
            sqlx::raw_sql(sql).execute(&store.pool).await.unwrap();
            for (generation, digest, passes) in
                [(1, "a", true), (1, "a", true), (1, "b", false), (2, "c", true), (1, "a", false)]
            {
                assert_eq!(store.use_token("g", generation, digest).await.unwrap(), passes);
            }
            store.remove_grant("g").await.unwrap();
            assert!(!store.use_token("g", 3, "d").await.unwrap());
            let left = sqlx::query_scalar::<_, i64>("SELECT COUNT(*) FROM used_tokens");
            assert_eq!(left.fetch_one(&store.pool).await.unwrap(), 0);
        }
    }

    #[tokio::test]
    async fn only_expired_grants_are_swept() {
        for database in crate::tests::Database::both() {
            let store = database.open().await.unwrap();
            for (id, expires_at) in [("old", 1), ("live", i64::MAX)] {
                let sql = "INSERT INTO grants VALUES ($1, '', '', '', '', '', '', 0, 0, 0, $2)";
                sqlx::query(sql).bind(id).bind(expires_at).execute(&store.pool).await.unwrap();
            }
            assert_eq!(store.grant_ids().await.unwrap(), HashSet::from(["live".into()]));
            store.remove_expired_grants().await.unwrap();
            assert!(store.remove_grant("old").await.unwrap().is_none());
            assert!(store.remove_grant("live").await.unwrap().is_some());
        }
    }
}
