//! The steps from an empty database to the current format. A released step never changes.

use crate::{Result, Store, StoreError};

/// The format of a database is the number of steps that it has had.
const STEPS: &[&str] = &[
    include_str!("001_keys_and_switches.sql"),
    include_str!("002_audit.sql"),
    include_str!("003_approvals.sql"),
    include_str!("004_pins.sql"),
    include_str!("005_accounts.sql"),
    include_str!("006_grants.sql"),
    include_str!("007_members.sql"),
    include_str!("008_replicas.sql"),
    include_str!("009_shared_state.sql"),
    include_str!("010_limits.sql"),
    include_str!("011_audit_clock.sql"),
    include_str!("012_sign_outs.sql"),
    include_str!("013_used_tokens.sql"),
];

pub async fn apply(store: &Store) -> Result<()> {
    let mut transaction = store.pool.begin().await?;
    if store.is_shared() {
        // Replicas may start together.
        let turn = "SET LOCAL statement_timeout = 0;
                    SELECT pg_advisory_xact_lock(hashtext('trunkline migrations'))::text";
        sqlx::raw_sql(turn).execute(&mut *transaction).await?;
    }
    let create = "CREATE TABLE IF NOT EXISTS migrations (step BIGINT PRIMARY KEY, applied_at BIGINT NOT NULL)";
    sqlx::raw_sql(create).execute(&mut *transaction).await?;
    let found: i64 =
        sqlx::query_scalar("SELECT COUNT(*) FROM migrations").fetch_one(&mut *transaction).await?;
    let missing = usize::try_from(found).ok().and_then(|found| STEPS.get(found..));
    let missing = missing.ok_or(StoreError::TooNew { found, known: STEPS.len() })?;

    for (step, sql) in (found + 1..).zip(missing) {
        let record =
            sqlx::query("INSERT INTO migrations VALUES ($1, $2)").bind(step).bind(crate::now_ms());
        record.execute(&mut *transaction).await?;
        sqlx::raw_sql(*sql).execute(&mut *transaction).await?;
    }
    if store.is_shared() && !missing.is_empty() {
        sqlx::raw_sql(include_str!("news.sql")).execute(&mut *transaction).await?;
    }
    Ok(transaction.commit().await?)
}

#[cfg(test)]
mod tests {
    use crate::{Store, tests::Database};

    #[tokio::test]
    async fn a_database_from_a_newer_release_is_refused_by_name() {
        for database in Database::both() {
            let store = database.open().await.unwrap();
            sqlx::raw_sql("INSERT INTO migrations VALUES (999, 0)")
                .execute(&store.pool)
                .await
                .unwrap();
            let error = database.open().await.err().unwrap().to_string();
            let name = if store.is_shared() { "PostgreSQL" } else { "trunkline.db" };
            assert!(error.contains(name) && error.contains("newer release"), "{error}");
        }
    }

    #[tokio::test]
    async fn a_folder_with_any_name_opens() {
        let state = tempfile::tempdir().unwrap();
        let folder = state.path().join("50% of a?b #é");
        Store::open(&folder).await.unwrap().close().await;
        assert!(folder.join("trunkline.db").metadata().unwrap().len() > 0);
    }
}
