//! Retention.

use super::{SEGMENT, minute_of, write::lock_head};
use crate::{Result, Store};

/// Keeps each transaction short, since writers wait for it.
const BLOCKS_AT_ONCE: usize = 512;

impl Store {
    /// Deletes some of the oldest rows, if they ended before `before` or the trail takes more than
    /// `max_bytes`. Returns whether more may be due.
    pub async fn prune_audit(&self, before: i64, max_bytes: u64) -> Result<bool> {
        let mut transaction = self.pool.begin().await?;
        let (next_id, mut weight) = lock_head(&mut transaction, 0, 0).await?;
        let sql = "SELECT id, last_at, weight FROM audit_blocks ORDER BY id LIMIT $1";
        let oldest = sqlx::query_as(sql).bind(BLOCKS_AT_ONCE as i64 + 1);
        let oldest: Vec<(i64, i64, i64)> = oldest.fetch_all(&mut *transaction).await?;

        let mut due = 0;
        for (_, last_at, its_weight) in oldest.iter().take(BLOCKS_AT_ONCE) {
            if *last_at >= before && weight.unsigned_abs() <= max_bytes {
                break;
            }
            weight -= its_weight;
            due += 1;
        }
        if due == 0 {
            return Ok(false);
        }
        let (kept, kept_at) = oldest.get(due).map_or((next_id, before), |block| (block.0, block.1));
        for (sql, value) in [
            ("DELETE FROM audit_blocks WHERE id < $1", kept),
            ("DELETE FROM audit_totals WHERE segment < $1", kept / SEGMENT),
            // On a quiet gateway one segment spans a long time.
            ("DELETE FROM audit_totals WHERE minute < $1", minute_of(before.min(kept_at))),
            ("UPDATE audit_head SET weight = $1", weight),
        ] {
            sqlx::query(sql).bind(value).execute(&mut *transaction).await?;
        }
        transaction.commit().await?;
        Ok(due == BLOCKS_AT_ONCE)
    }
}
