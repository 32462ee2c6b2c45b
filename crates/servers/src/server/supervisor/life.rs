//! What to do about a connection that is open but does not answer.

use std::{sync::atomic::Ordering, time::Duration};

use tokio::time::Instant;

use super::Supervisor;
use crate::{
    State, Transport, backoff::Backoff, connection::Connection, fault::Fault, server::pool::Changed,
};

/// How long a server may be quiet before it is probed.
const QUIET: Duration = Duration::from_secs(30);
/// How long a process that no call is waiting for may leave probes unanswered.
const HUNG: Duration = Duration::from_mins(1);

impl Supervisor {
    /// Returns if the server hangs. A Streamable HTTP session is kept instead, and only shown as
    /// failed, since it may well outlast a break in the network.
    pub(super) async fn watch_life(&self, connection: &Connection) -> Fault {
        let is_kept = connection.dialect().transport == Transport::Http;
        let limits = &self.slot.run.spec.settings.limits;
        // Many servers do one thing at a time, so the silence of a busy one means nothing until
        // it has outlasted what a call may wait for.
        let busy_limit = self.config().timeout.max(limits.question_timeout).saturating_add(HUNG);
        loop {
            connection.doubted(QUIET).await;
            let (since, mut backoff) = (Instant::now(), Backoff::default());
            while let Err(fault) = connection.probe().await {
                let is_busy = self.slot.calls() > 0;
                let is_overdue = since.elapsed() > if is_busy { busy_limit } else { HUNG };
                let is_explained = is_busy && !is_overdue && fault == Fault::unanswering();
                if is_kept && !is_explained {
                    self.keeper.change(|inner| {
                        self.slot.is_silent.store(true, Ordering::Relaxed);
                        self.report(inner, State::Failed, &fault, String::new());
                        Changed::new()
                    });
                } else if is_overdue {
                    return fault;
                }
                backoff.pause().await;
            }
            if self.slot.is_silent.swap(false, Ordering::Relaxed) {
                connection.returned();
                self.keeper.change(|inner| {
                    if !self.slot.has_left() {
                        inner.course.came_up(None);
                    }
                    Changed::new()
                });
            }
        }
    }
}
