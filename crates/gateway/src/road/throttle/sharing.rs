//! Replicas add up their counts in the database, in rounds, away from any call.

use std::{sync::Arc, time::Duration};

use store::{CountKey, StoreError};
use tokio::time::{Instant, sleep, timeout};

use super::counts::{Elsewhere, Unshared};
use crate::Gateway;

pub const ROUND: Duration = Duration::from_millis(200);
/// How long a dead replica's calls in flight still count.
const FLIGHTS_LAST: Duration = Duration::from_secs(5);
const RENEW_FLIGHTS_AFTER: Duration = Duration::from_secs(1);
/// A row shows only once its write is committed, which is later than the time in it.
const OVERLAP: Duration = Duration::from_secs(1);
const PRUNE_EVERY: Duration = Duration::from_mins(1);
const PATIENCE: Duration = Duration::from_secs(5);

pub struct Sharing {
    replica: i64,
    read_at: Option<Instant>,
    /// The calls in flight that the database knows of.
    told: Vec<(CountKey, u32)>,
    told_at: Instant,
    prune_at: Instant,
    elsewhere: Elsewhere,
    is_failing: bool,
}

impl Gateway {
    /// Returns once this replica knows what the others have counted so far.
    pub(crate) async fn start_sharing_limits(self: &Arc<Self>) {
        self.share_limits().await;
        if self.throttle.sharing.is_some() {
            let gateway = self.clone();
            tokio::spawn(self.closing.clone().run_until_cancelled_owned(async move {
                loop {
                    sleep(ROUND).await;
                    gateway.share_limits().await;
                }
            }));
        }
    }

    pub(crate) async fn share_limits(&self) {
        let Some(sharing) = &self.throttle.sharing else { return };
        let (mut sharing, counts) = (sharing.lock().await, &self.throttle.counts);
        let mut unshared = counts.take_unshared();
        let problem = match timeout(PATIENCE, sharing.round(self, &mut unshared)).await {
            Ok(outcome) => outcome.err().map(|error| error.to_string()),
            Err(_) => Some("the database does not answer".into()),
        };
        if let Some(problem) = &problem {
            counts.put_back(unshared.spendings);
            counts.adopt_flights(Vec::new(), &mut sharing.elsewhere);
            if !sharing.is_failing {
                tracing::warn!("rate limits count only this replica's calls for now: {problem}");
            }
        } else if sharing.is_failing {
            tracing::info!("rate limits count the calls of all replicas again");
        }
        sharing.is_failing = problem.is_some();
    }
}

impl Sharing {
    pub fn new() -> Self {
        Self {
            replica: fastrand::i64(..),
            read_at: None,
            told: Vec::new(),
            told_at: Instant::now(),
            prune_at: Instant::now(),
            elsewhere: Elsewhere::default(),
            is_failing: false,
        }
    }

    /// Leaves in `unshared` the spendings that it could not write.
    async fn round(
        &mut self,
        gateway: &Gateway,
        unshared: &mut Unshared,
    ) -> Result<(), StoreError> {
        let (store, counts, now) = (&gateway.store, &gateway.throttle.counts, Instant::now());
        let (has_spent, is_due) =
            (!unshared.spendings.is_empty(), now > self.told_at + RENEW_FLIGHTS_AFTER);
        if has_spent {
            store.spend(&unshared.spendings).await?;
            unshared.spendings.clear();
        }
        let has_news = unshared.flights != self.told || (is_due && !self.told.is_empty());
        if has_news {
            store.set_flights(self.replica, &unshared.flights, FLIGHTS_LAST).await?;
            (self.told, self.told_at) = (std::mem::take(&mut unshared.flights), now);
        }

        let config = gateway.config();
        let limits = || config.policy.limits.iter();
        if limits().any(|limit| limit.rate.is_some()) {
            let since = self.read_at.map_or(Duration::MAX, |at| at.elapsed() + OVERLAP);
            counts.adopt_debts(store.debts(since).await?);
            self.read_at = Some(now);
        }
        let flights = match limits().any(|limit| limit.concurrent.is_some()) {
            true => store.flights_beside(self.replica).await?,
            false => Vec::new(),
        };
        counts.adopt_flights(flights, &mut self.elsewhere);

        if (has_spent || has_news) && now > self.prune_at {
            self.prune_at = now + PRUNE_EVERY;
            store.prune_limits().await?;
        }
        Ok(())
    }
}
