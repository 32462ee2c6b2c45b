//! What replicas have counted against rate limits. For PostgreSQL only.
//!
//! Only lengths of time go in and out, so the replicas' clocks need not agree. Each write is one
//! statement, so a replica that freezes holds no lock.

use std::time::Duration;

use serde_json::{Value, json};

use crate::{Result, Store};

/// Gives a query the time, as `clock.at`.
macro_rules! with_clock {
    ($sql:literal) => {
        concat!("WITH clock AS (SELECT (extract(epoch FROM now()) * 1000000)::bigint AS at) ", $sql)
    };
}

/// A limit's hash, and the user if each has a count.
pub type CountKey = (u64, Option<String>);

/// Calls, as the time that their allowance takes to come back.
pub struct Spending {
    pub key: CountKey,
    pub worth: Duration,
    /// How long ago the first of them came.
    pub age: Duration,
}

impl Store {
    pub async fn spend(&self, spendings: &[Spending]) -> Result<()> {
        let row = |Spending { key: (quota, user), worth, age }: &Spending| {
            json!([
                quota.cast_signed(),
                user.as_deref().unwrap_or(""),
                micros(*worth),
                micros(*age)
            ])
        };
        // Rows are locked in one order, or two replicas could deadlock.
        let sql = with_clock!(
            "INSERT INTO limit_rates AS old
             SELECT (it->>0)::bigint, it->>1, at - (it->>3)::bigint + (it->>2)::bigint, (it->>2)::bigint, at
             FROM clock, jsonb_array_elements($1::jsonb) AS it ORDER BY 1, 2
             ON CONFLICT (quota, holder) DO UPDATE SET
                 whole_at = greatest(excluded.whole_at, old.whole_at + excluded.added),
                 added = excluded.added, changed_at = excluded.changed_at"
        );
        let rows = Value::from_iter(spendings.iter().map(row)).to_string();
        sqlx::query(sql).bind(rows).execute(&self.pool).await?;
        Ok(())
    }

    /// How long until each allowance is whole, of those that changed so lately.
    pub async fn debts(&self, changed_within: Duration) -> Result<Vec<(CountKey, Duration)>> {
        let sql = with_clock!(
            "SELECT quota, holder, whole_at - at FROM clock, limit_rates
             WHERE changed_at > at - $1 AND whole_at > at"
        );
        let rows = sqlx::query_as(sql).bind(micros(changed_within)).fetch_all(&self.pool).await?;
        let debt = |(quota, holder, left): (i64, String, i64)| {
            (key(quota, holder), Duration::from_micros(left.unsigned_abs()))
        };
        Ok(rows.into_iter().map(debt).collect())
    }

    /// Replaces all that this replica has said.
    pub async fn set_flights(
        &self,
        replica: i64,
        calls: &[(CountKey, u32)],
        lasts: Duration,
    ) -> Result<()> {
        let row = |((quota, user), calls): &(CountKey, u32)| {
            json!([quota.cast_signed(), user.as_deref().unwrap_or(""), calls])
        };
        let sql = with_clock!(
            "INSERT INTO limit_flights SELECT $1, $2, at + $3 FROM clock ON CONFLICT (replica)
             DO UPDATE SET calls = excluded.calls, expires_at = excluded.expires_at"
        );
        let rows = Value::from_iter(calls.iter().map(row)).to_string();
        sqlx::query(sql).bind(replica).bind(rows).bind(micros(lasts)).execute(&self.pool).await?;
        Ok(())
    }

    /// The calls in flight on all other replicas.
    pub async fn flights_beside(&self, replica: i64) -> Result<Vec<(CountKey, u32)>> {
        let sql = with_clock!(
            "SELECT (it->>0)::bigint, it->>1, sum((it->>2)::int)
             FROM clock, limit_flights, jsonb_array_elements(calls::jsonb) AS it
             WHERE replica <> $1 AND expires_at > at GROUP BY 1, 2"
        );
        let rows = sqlx::query_as(sql).bind(replica).fetch_all(&self.pool).await?;
        let flight = |(quota, holder, calls): (i64, String, i64)| {
            (key(quota, holder), calls.try_into().unwrap_or(u32::MAX))
        };
        Ok(rows.into_iter().map(flight).collect())
    }

    /// Removes the rows that have held nobody back for a minute.
    pub async fn prune_limits(&self) -> Result<()> {
        let sql = with_clock!(
            ", flights AS (DELETE FROM limit_flights USING clock WHERE expires_at < at - 60000000)
             DELETE FROM limit_rates WHERE (quota, holder) IN (
                 SELECT quota, holder FROM clock, limit_rates WHERE whole_at < at - 60000000
                 FOR UPDATE OF limit_rates SKIP LOCKED)"
        );
        sqlx::query(sql).execute(&self.pool).await?;
        Ok(())
    }
}

fn key(quota: i64, holder: String) -> CountKey {
    (quota.cast_unsigned(), Some(holder).filter(|holder| !holder.is_empty()))
}

/// Leaves room for sums.
fn micros(time: Duration) -> i64 {
    i64::try_from(time.as_micros()).unwrap_or(i64::MAX).min(1 << 56)
}
