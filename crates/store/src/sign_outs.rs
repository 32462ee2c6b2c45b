//! The sessions in the pages that were ended before their time.

use crate::{Result, Store, now_ms};

#[derive(Clone, Debug)]
pub struct SignOut {
    pub holder: String,
    pub session: String,
    pub ends_at: i64,
}

impl Store {
    /// One holder's, or everyone's.
    pub async fn sign_outs(&self, holder: Option<&str>) -> Result<Vec<SignOut>> {
        let sql = "SELECT holder, session, ends_at FROM sign_outs
                   WHERE holder = COALESCE($1, holder) AND ends_at > $2";
        let rows = sqlx::query_as(sql).bind(holder).bind(now_ms()).fetch_all(&self.pool).await?;
        let read = |(holder, session, ends_at)| SignOut { holder, session, ends_at };
        Ok(rows.into_iter().map(read).collect())
    }

    /// Keeps the `keep` of its holder's that end last, and nobody's that have ended.
    pub async fn add_sign_out(&self, new: &SignOut, keep: usize) -> Result<()> {
        let add = sqlx::query("INSERT INTO sign_outs VALUES ($1, $2, $3) ON CONFLICT DO NOTHING");
        add.bind(&new.holder).bind(&new.session).bind(new.ends_at).execute(&self.pool).await?;
        let sql = "DELETE FROM sign_outs WHERE ends_at <= $1 OR (holder = $2 AND session NOT IN
                   (SELECT session FROM sign_outs WHERE holder = $2 ORDER BY ends_at DESC LIMIT $3))";
        let trim = sqlx::query(sql).bind(now_ms()).bind(&new.holder);
        trim.bind(i64::try_from(keep).unwrap_or(i64::MAX)).execute(&self.pool).await?;
        Ok(())
    }
}
