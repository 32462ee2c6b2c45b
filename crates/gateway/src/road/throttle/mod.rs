//! Limits on the rate and concurrency of calls. Which of them apply is in the catalogue, so a call
//! that has none touches nothing here.

mod counts;
mod retries;
mod sharing;

use std::time::Duration;

use counts::{Counts, Exceeded, Slots};
use policy::Quota;
use retries::Retries;
use sharing::Sharing;
use wire::{
    User,
    call::{Events, Failure, FailureKind, Outcome, Ran},
};

use super::{Rounds, Routed};

/// For a call's end to be written by its replica and read by this one, and one to spare.
const ROUNDS_FOR_NEWS: usize = 3;

pub struct Throttle {
    counts: Counts,
    retries: Retries,
    /// Only a replica has it.
    sharing: Option<tokio::sync::Mutex<Sharing>>,
}

impl Throttle {
    pub fn new(is_shared: bool) -> Self {
        let sharing = is_shared.then(|| Sharing::new().into());
        Self { counts: Counts::new(is_shared), retries: Retries::default(), sharing }
    }

    /// Another replica's call may have ended already, so it is no reason to refuse at once.
    async fn enter<'a>(
        &self,
        quotas: &'a [Quota],
        user: &User,
        is_new: bool,
    ) -> Result<Slots, Exceeded<'a>> {
        for _ in 0..ROUNDS_FOR_NEWS {
            match self.counts.enter(quotas, user, is_new) {
                Err(Exceeded::Concurrency { is_hearsay: true, .. }) => {}
                outcome => return outcome,
            }
            tokio::time::sleep(sharing::ROUND).await;
        }
        self.counts.enter(quotas, user, is_new)
    }

    /// Forgets what no longer holds anyone back.
    pub fn sweep(&self) {
        self.counts.sweep();
        self.retries.sweep();
    }
}

impl Routed {
    pub(super) async fn forward_within_limits(
        &mut self,
        rounds: Rounds,
        events: &Events,
    ) -> Outcome {
        if self.quotas().is_empty() {
            return self.forward(rounds, events).await;
        }
        Box::pin(self.forward_counted(rounds, events)).await
    }

    fn quotas(&self) -> &[Quota] {
        match self.tool() {
            Some(tool) => &tool.quotas,
            // A task was counted when it began.
            None if self.target.task.is_some() => &[],
            None => &self.source().quotas,
        }
    }

    async fn forward_counted(&mut self, rounds: Rounds, events: &Events) -> Outcome {
        let gateway = self.gateway.clone();
        let throttle @ Throttle { retries, .. } = &gateway.throttle;
        let retry = self.call.round.as_ref().and_then(|_| retries.take(&self.retry_key()));
        let _slots = match throttle.enter(self.quotas(), self.caller.user(), retry.is_none()).await
        {
            Ok(slots) => slots,
            Err(exceeded) => {
                if let Some(retry) = retry {
                    retries.give_back(self.retry_key(), retry);
                }
                return refusal(&exceeded).into();
            }
        };
        let outcome = self.forward(rounds, events).await;
        if matches!(outcome, Outcome::InputRequired(_)) {
            retries.expect(self.retry_key(), retry, &gateway.config().limits);
        }
        outcome
    }

    fn retry_key(&self) -> retries::Key {
        let tool = self.tool().map(|tool| tool.entry.name.clone());
        (self.caller.user().clone(), self.source().server.name().clone(), tool)
    }
}

fn refusal(exceeded: &Exceeded<'_>) -> Failure {
    let calls = |count: u32| format!("{count} call{}", if count == 1 { "" } else { "s" });
    let (limit, allows, when) = match *exceeded {
        Exceeded::Rate { limit, rate, wait } => {
            let period = humantime::format_duration(rate.period);
            let wait = Duration::from_secs(wait.as_secs() + u64::from(wait.subsec_nanos() > 0));
            let when = format!("in {}", humantime::format_duration(wait));
            (limit, format!("{} in {period}", calls(rate.calls)), when)
        }
        Exceeded::Concurrency { limit, most, .. } => {
            (limit, format!("{} at a time", calls(most)), "when a running call has finished".into())
        }
        Exceeded::Capacity => {
            let cause = "The gateway is keeping as many counts for its limits as it can";
            return Failure::new(FailureKind::Busy, Ran::No, cause);
        }
    };
    let (name, per) = (&limit.name, limit.per);
    let cause = format!("Over the gateway's limit ({name}) of {allows} {per}. Retry {when}");
    Failure::new(FailureKind::Limited, Ran::No, cause)
}
