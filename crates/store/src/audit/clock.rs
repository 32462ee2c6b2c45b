//! The time by which rows are aged.
//!
//! Nothing tells a clock that is wrong from a gateway that was off for long. So the trail has a clock of
//! its own, which catches up gradually: the first then costs few rows, and the second a delay.

use std::time::Duration;

use crate::{Result, Store};

/// How many times as fast as time it runs while it is behind.
const PACE: u32 = 10;

impl Store {
    /// Moves the trail's clock towards `now`, as far as having run for `ran` allows, and returns it.
    pub async fn advance_audit_clock(&self, now: i64, ran: Duration) -> Result<i64> {
        let sql =
            "SELECT (SELECT clock FROM audit_head), first_at FROM audit_blocks ORDER BY id LIMIT 1";
        let found: Option<(i64, i64)> = sqlx::query_as(sql).fetch_optional(&self.pool).await?;
        let Some((clock, oldest)) = found else { return Ok(now) };
        let step = i64::try_from((ran * PACE).as_millis()).unwrap_or(i64::MAX);
        // To skip to the oldest row ages none, and recovers from a clock that was far behind.
        let clock = clock.saturating_add(step).max(oldest).min(now);
        sqlx::query("UPDATE audit_head SET clock = $1").bind(clock).execute(&self.pool).await?;
        Ok(clock)
    }
}
