//! What each limit has counted. A rate is kept as one instant: when its allowance is whole again.

use std::{sync::Arc, time::Duration};

use dashmap::DashMap;
use foldhash::fast::RandomState;
use parking_lot::Mutex;
use policy::{Limit, Quota, Rate};
use tokio::time::Instant;
use wire::User;

/// Only counts that hold someone back are kept, so this is far above real use.
const MAX_COUNTS: usize = 1_000_000;

#[derive(Default)]
pub struct Counts(DashMap<(u64, Option<User>), Arc<Mutex<Count>>, RandomState>);

struct Count {
    whole_at: Instant,
    in_flight: u32,
}

/// A call's place among those in flight, until it is dropped.
pub struct Slots(Vec<Arc<Mutex<Count>>>);

pub enum Exceeded<'a> {
    Rate { limit: &'a Limit, rate: Rate, wait: Duration },
    Concurrency { limit: &'a Limit, most: u32 },
    Capacity,
}

impl Counts {
    /// Counts a call against all its quotas or none. Only a new one uses up a rate.
    pub fn enter<'a>(
        &self,
        quotas: &'a [Quota],
        user: &User,
        is_new: bool,
    ) -> Result<Slots, Exceeded<'a>> {
        let counts: Option<Vec<_>> = quotas.iter().map(|quota| self.count(quota, user)).collect();
        let counts = counts.ok_or(Exceeded::Capacity)?;
        let mut locked: Vec<_> = counts.iter().map(|count| count.lock()).collect();
        let now = Instant::now();

        let checks = quotas.iter().zip(&locked);
        let exceeded = checks.filter_map(|(quota, count)| count.check(&quota.limit, is_new, now));
        // Naming the longest wait, so that the retry is not refused by the next limit.
        if let Some(exceeded) = exceeded.max_by_key(Exceeded::wait) {
            return Err(exceeded);
        }
        for (quota, count) in quotas.iter().zip(&mut locked) {
            count.in_flight += 1;
            if let Some(rate) = quota.limit.rate.filter(|_| is_new) {
                count.whole_at = count.whole_at.max(now) + rate.period / rate.calls;
            }
        }
        drop(locked);
        Ok(Slots(counts))
    }

    fn count(&self, quota: &Quota, user: &User) -> Option<Arc<Mutex<Count>>> {
        let key = (quota.count, quota.limit.per.user.then(|| user.clone()));
        if let Some(count) = self.0.get(&key) {
            return Some(count.clone());
        }
        let fresh = || Arc::new(Mutex::new(Count { whole_at: Instant::now(), in_flight: 0 }));
        (self.0.len() < MAX_COUNTS).then(|| self.0.entry(key).or_insert_with(fresh).clone())
    }

    /// Drops the counts that a fresh one would equal.
    pub fn sweep(&self) {
        let now = Instant::now();
        self.0.retain(|_, count| Arc::strong_count(count) > 1 || count.lock().whole_at > now);
    }
}

impl Count {
    fn check<'a>(&self, limit: &'a Limit, is_new: bool, now: Instant) -> Option<Exceeded<'a>> {
        if let Some(rate) = limit.rate.filter(|_| is_new) {
            let tolerance = (rate.period / rate.calls).saturating_mul(rate.burst - 1);
            let wait = self.whole_at.saturating_duration_since(now).saturating_sub(tolerance);
            if !wait.is_zero() {
                return Some(Exceeded::Rate { limit, rate, wait });
            }
        }
        let most = limit.concurrent.filter(|most| self.in_flight >= *most)?;
        Some(Exceeded::Concurrency { limit, most })
    }
}

impl Exceeded<'_> {
    fn wait(&self) -> Option<Duration> {
        if let Self::Rate { wait, .. } = self { Some(*wait) } else { None }
    }
}

impl Drop for Slots {
    fn drop(&mut self) {
        self.0.iter().for_each(|count| count.lock().in_flight -= 1);
    }
}

#[cfg(test)]
mod tests {
    use policy::Subject;
    use tokio::time::advance;

    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    /// One call a second, in bursts of up to three.
    fn quotas(concurrent: Option<u32>) -> Box<[Quota]> {
        let rate = Some(Rate { calls: 60, period: 60 * SECOND, burst: 3 });
        let limit = Arc::new(Limit { rate, concurrent, ..Limit::default() });
        let subject = Subject { server: "a", tool: None, is_read_only: false };
        Quota::all([&limit, &limit].into_iter(), subject)
    }

    #[tokio::test(start_paused = true)]
    async fn an_allowance_comes_back_evenly_and_never_exceeds_the_burst() {
        let (counts, quotas, user) = (Counts::default(), quotas(None), User::new("ann"));
        let enter = || counts.enter(&quotas, &user, true).map(drop).map_err(|why| why.wait());
        for _ in 0..2 {
            assert_eq!([enter(), enter(), enter()], [Ok(()); 3]);
            assert_eq!(enter(), Err(Some(SECOND)));
            advance(SECOND / 4).await;
            assert_eq!(enter(), Err(Some(SECOND * 3 / 4)));
            advance(SECOND * 3 / 4).await;
            assert_eq!([enter(), enter()], [Ok(()), Err(Some(SECOND))]);
            advance(3600 * SECOND).await;
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_count_is_kept_only_while_it_holds_someone_back() {
        let (counts, quotas) = (Counts::default(), quotas(Some(1)));
        let running = counts.enter(&quotas, &User::new("ann"), true);
        drop(counts.enter(&quotas, &User::new("bob"), true));
        let kept = || {
            counts.sweep();
            counts.0.len()
        };
        assert_eq!(kept(), 2);
        advance(SECOND).await;
        assert_eq!(kept(), 1);
        drop(running);
        assert_eq!(kept(), 0);
    }
}
