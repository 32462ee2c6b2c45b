//! What a session's id cannot say: that it has ended, its log level, and its subscriptions.

use crate::{Result, Store, now_ms};

/// The state of a session that was deleted. Any other state is a log level.
pub const SESSION_ENDED: &str = "ended";
const SUBSCRIPTIONS_LAST_MS: i64 = 30 * 24 * 60 * 60 * 1000;

pub enum SessionChange {
    State(&'static str),
    Subscribed { digest: String, holder: String, uri: String },
    Unsubscribed { digest: String },
}

impl Store {
    pub async fn change_session(&self, id: &str, change: &SessionChange) -> Result<()> {
        let query = match change {
            SessionChange::State(state) => {
                if *state == SESSION_ENDED {
                    let drop = sqlx::query("DELETE FROM subscriptions WHERE session = $1");
                    drop.bind(id).execute(&self.pool).await?;
                }
                let sql = "INSERT INTO sessions VALUES ($1, $2, $3) ON CONFLICT (id) DO UPDATE
                     SET state = excluded.state, updated_at = excluded.updated_at
                     WHERE sessions.state <> $4";
                sqlx::query(sql).bind(id).bind(*state).bind(now_ms()).bind(SESSION_ENDED)
            }
            SessionChange::Subscribed { digest, holder, uri } => {
                let sql = "INSERT INTO subscriptions VALUES ($1, $2, $3, $4, $5)
                     ON CONFLICT (session, digest) DO UPDATE SET updated_at = excluded.updated_at";
                sqlx::query(sql).bind(id).bind(digest).bind(holder).bind(uri).bind(now_ms())
            }
            SessionChange::Unsubscribed { digest } => {
                let sql = "DELETE FROM subscriptions WHERE session = $1 AND digest = $2";
                sqlx::query(sql).bind(id).bind(digest)
            }
        };
        query.execute(&self.pool).await?;
        Ok(())
    }

    /// Ids with their states, the oldest first.
    pub async fn sessions_since(&self, since: i64) -> Result<Vec<(String, String)>> {
        let sql = "SELECT id, state FROM sessions WHERE updated_at >= $1 ORDER BY updated_at";
        Ok(sqlx::query_as(sql).bind(since).fetch_all(&self.pool).await?)
    }

    pub async fn subscriptions_of(&self, session: &str) -> Result<Vec<String>> {
        let uris = sqlx::query_scalar("SELECT uri FROM subscriptions WHERE session = $1");
        Ok(uris.bind(session).fetch_all(&self.pool).await?)
    }

    /// Keeps the newest: `states` ends, as many log levels, and `per_holder` subscriptions of each.
    pub async fn sweep_sessions(&self, states: usize, per_holder: usize) -> Result<()> {
        let number = |count| i64::try_from(count).unwrap_or(i64::MAX);
        let sql = "DELETE FROM sessions WHERE id IN (SELECT id FROM (
                 SELECT id, ROW_NUMBER() OVER (PARTITION BY state = $1 ORDER BY updated_at DESC) AS n
                 FROM sessions) AS ranked WHERE n > $2)";
        sqlx::query(sql).bind(SESSION_ENDED).bind(number(states)).execute(&self.pool).await?;
        let sql = "DELETE FROM subscriptions WHERE updated_at < $1 OR (session, digest) IN (
                 SELECT session, digest FROM (
                     SELECT session, digest,
                         ROW_NUMBER() OVER (PARTITION BY holder ORDER BY updated_at DESC) AS n
                     FROM subscriptions) AS ranked WHERE n > $2)";
        let sweep = sqlx::query(sql).bind(now_ms() - SUBSCRIPTIONS_LAST_MS);
        sweep.bind(number(per_holder)).execute(&self.pool).await?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use testkit::eventually;

    use super::{SessionChange::*, *};
    use crate::tests::Database;

    fn subscribed(holder: &str, uri: &str) -> SessionChange {
        Subscribed { digest: uri.into(), holder: holder.into(), uri: uri.into() }
    }

    /// Each at a later time than the one before.
    async fn change(store: &Store, changes: &[(&str, SessionChange)]) {
        for (id, change) in changes {
            store.change_session(id, change).await.unwrap();
            let then = now_ms();
            eventually("the clock to move", async || now_ms() > then).await;
        }
    }

    async fn states(store: &Store, since: i64) -> Vec<String> {
        let all = store.sessions_since(since).await.unwrap();
        all.into_iter().map(|(id, state)| format!("{id} {state}")).collect()
    }

    #[tokio::test]
    async fn an_end_is_final_and_takes_only_that_sessions_subscriptions() {
        for database in Database::both() {
            let store = database.open().await.unwrap();
            let changes = [
                ("a", subscribed("ann", "x")),
                ("b", subscribed("ann", "x")),
                ("b", subscribed("ann", "x")),
                ("b", subscribed("ann", "y")),
                ("b", Unsubscribed { digest: "y".into() }),
                ("b", State("info")),
                ("a", State(SESSION_ENDED)),
            ];
            change(&store, &changes).await;
            let since = now_ms();
            change(&store, &[("a", State("error")), ("b", State("error"))]).await;
            assert_eq!(states(&store, 0).await, ["a ended", "b error"]);
            assert_eq!(states(&store, since).await, ["b error"]);
            assert!(store.subscriptions_of("a").await.unwrap().is_empty());
            assert_eq!(store.subscriptions_of("b").await.unwrap(), ["x"]);
        }
    }

    #[tokio::test]
    async fn a_sweep_keeps_the_newest_of_each_kind_and_holder() {
        for database in Database::both() {
            let store = database.open().await.unwrap();
            let changes = [
                ("old", State(SESSION_ENDED)),
                ("new", State(SESSION_ENDED)),
                ("quiet", State("error")),
                ("bobs", subscribed("bob", "first")),
                ("anns", subscribed("ann", "first")),
                ("anns", subscribed("ann", "second")),
            ];
            change(&store, &changes).await;
            store.sweep_sessions(1, 1).await.unwrap();
            assert_eq!(states(&store, 0).await, ["new ended", "quiet error"]);
            assert_eq!(store.subscriptions_of("anns").await.unwrap(), ["second"]);
            assert_eq!(store.subscriptions_of("bobs").await.unwrap(), ["first"]);
        }
    }
}
