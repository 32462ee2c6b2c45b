//! The queue of calls that wait for a person. Each step is one statement, so races have one winner.

use crate::{Result, Store, now_ms};

/// All of a waiting call but its arguments, which may be large.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredApproval {
    pub id: String,
    pub request: String,
    pub created_at: i64,
    pub expires_at: i64,
    pub verdict: Option<String>,
}

impl Store {
    pub async fn add_approval(&self, approval: &StoredApproval, arguments: &str) -> Result<()> {
        let query = sqlx::query("INSERT INTO approvals VALUES ($1, $2, $3, $4, $5, NULL, $4)");
        let query = query.bind(&approval.id).bind(&approval.request).bind(arguments);
        query.bind(approval.created_at).bind(approval.expires_at).execute(&self.pool).await?;
        Ok(())
    }

    /// Oldest first.
    pub async fn approvals(&self) -> Result<Vec<StoredApproval>> {
        let sql = "SELECT id, request, created_at, expires_at, verdict FROM approvals
                   ORDER BY created_at, id";
        let rows = sqlx::query_as(sql).fetch_all(&self.pool).await?.into_iter();
        let approval = |(id, request, created_at, expires_at, verdict)| StoredApproval {
            id,
            request,
            created_at,
            expires_at,
            verdict,
        };
        Ok(rows.map(approval).collect())
    }

    pub async fn approval_arguments(&self, id: &str) -> Result<Option<String>> {
        let query = sqlx::query_scalar("SELECT arguments FROM approvals WHERE id = $1");
        Ok(query.bind(id).fetch_optional(&self.pool).await?)
    }

    /// False if it has gone, has expired, or has a verdict already.
    pub async fn decide_approval(&self, id: &str, verdict: &str) -> Result<bool> {
        let sql = "UPDATE approvals SET verdict = $1 WHERE id = $2 AND verdict IS NULL AND expires_at > $3";
        let query = sqlx::query(sql).bind(verdict).bind(id).bind(now_ms());
        Ok(query.execute(&self.pool).await?.rows_affected() == 1)
    }

    /// Removes it, and returns its verdict if it had one.
    pub async fn take_approval(&self, id: &str) -> Result<Option<String>> {
        let query = sqlx::query_scalar("DELETE FROM approvals WHERE id = $1 RETURNING verdict");
        let mut verdicts: Vec<Option<String>> = query.bind(id).fetch_all(&self.pool).await?;
        Ok(verdicts.pop().flatten())
    }

    /// Says that its call still waits.
    pub async fn hold_approval(&self, id: &str) -> Result<()> {
        let query = sqlx::query("UPDATE approvals SET held_at = $1 WHERE id = $2");
        query.bind(now_ms()).bind(id).execute(&self.pool).await?;
        Ok(())
    }

    /// Removes those that were last held before this time.
    pub async fn clear_approvals(&self, before: i64) -> Result<()> {
        sqlx::query("DELETE FROM approvals WHERE held_at < $1")
            .bind(before)
            .execute(&self.pool)
            .await?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_verdict_is_given_once_in_time_and_taken_once() {
        for database in crate::tests::Database::both() {
            let store = database.open().await.unwrap();
            for (id, expires_at) in [("open", i64::MAX), ("late", now_ms())] {
                let (id, request) = (id.into(), "{}".into());
                let approval =
                    StoredApproval { id, request, created_at: 0, expires_at, verdict: None };
                store.add_approval(&approval, "").await.unwrap();
            }
            assert!(!store.decide_approval("late", "yes").await.unwrap());
            assert_eq!(store.take_approval("late").await.unwrap(), None);
            assert!(store.decide_approval("open", "no").await.unwrap());
            assert!(!store.decide_approval("open", "yes").await.unwrap());
            assert_eq!(store.take_approval("open").await.unwrap().as_deref(), Some("no"));
            assert_eq!(store.take_approval("open").await.unwrap(), None);
        }
    }
}
