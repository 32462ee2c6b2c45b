//! The task that stores rows, deletes old ones and merges small blocks.

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use store::{
    StoreError,
    audit::{Facts, Kind, Label, Outcome, Row},
};
use tokio::time::{Instant, sleep, sleep_until, timeout};

use crate::{Gateway, news::unless_hung};

/// How long rows gather. With the write itself, this is what a crash can lose.
const GATHER: Duration = Duration::from_millis(100);
const RETRY_AFTER: Duration = Duration::from_millis(500);
const TIDY_EVERY: Duration = Duration::from_mins(1);
const FLUSH_WITHIN: Duration = Duration::from_secs(2);

impl Gateway {
    /// Runs until the gateway closes its store.
    pub(crate) async fn write_audit(self: Arc<Self>) {
        let (mut tidy_at, mut tidied_at, mut is_failing) = (Instant::now(), Instant::now(), false);
        loop {
            if self.audit.backlog() == 0 {
                tokio::select! {
                    () = self.audit.arrived.notified() => {}
                    () = sleep_until(tidy_at) => {}
                }
            }
            sleep(if is_failing { RETRY_AFTER } else { GATHER }).await;
            match (unless_hung(self.audit.flush(&self.store)).await, is_failing) {
                (Ok(()), true) => {
                    tracing::info!("the audit trail is being written again");
                    is_failing = false;
                }
                (Err(error), false) => {
                    tracing::error!("cannot write the audit trail; keeping its rows: {error}");
                    is_failing = true;
                }
                _ => {}
            }
            if !is_failing {
                self.own_up();
            }
            let is_over = self.audit.stored_bytes.load(Relaxed) > self.config().audit.max_size;
            if (is_over && !is_failing) || tidy_at <= Instant::now() {
                let ran = std::mem::replace(&mut tidied_at, Instant::now()).elapsed();
                let more = unless_hung(self.tidy_audit(ran)).await.unwrap_or_else(|error| {
                    tracing::warn!("cannot delete or merge old audit rows: {error}");
                    false
                });
                tidy_at = Instant::now() + if more { Duration::ZERO } else { TIDY_EVERY };
            }
        }
    }

    /// Stores the rows that wait, if the database allows it soon. If not, they go on waiting.
    pub async fn flush_audit(&self) {
        let _the_writer_logs_it = timeout(FLUSH_WITHIN, self.audit.flush(&self.store)).await;
    }

    /// One short step, so that rows do not wait long. `ran` is the time since the last one. Returns
    /// whether more may be due.
    async fn tidy_audit(&self, ran: Duration) -> Result<bool, StoreError> {
        let config::Audit { max_age, max_size, .. } = self.config().audit;
        let max_age = i64::try_from(max_age.as_millis()).unwrap_or(i64::MAX);
        let now = self.store.advance_audit_clock(store::now_ms(), ran).await?;
        let (pruned, merged) = (
            self.store.prune_audit(now - max_age, max_size).await,
            self.store.merge_audit(max_size).await,
        );
        Ok(pruned? | merged?)
    }

    /// Leaves one row for the requests that got none.
    fn own_up(&self) {
        let count = self.audit.unrecorded.swap(0, Relaxed);
        if count > 0 {
            let detail = &format!("{count} requests were turned away while the queue was full");
            let (kind, outcome) = (Kind::Admin, Outcome::Failed);
            self.audit.push(&Row {
                label: Label { kind, outcome, method: "overflow", detail, ..Label::default() },
                facts: Facts { at: store::now_ms(), ..Facts::default() },
            });
        }
    }
}
