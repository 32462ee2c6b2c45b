//! What each limit has counted. A rate is kept as one instant: when its allowance is whole again.

use std::{collections::HashSet, sync::Arc, time::Duration};

use dashmap::DashMap;
use foldhash::fast::RandomState;
use parking_lot::Mutex;
use policy::{Limit, Quota, Rate};
use store::{CountKey, Spending};
use tokio::time::Instant;
use wire::User;

/// Only counts that hold someone back are kept, so this is far above real use.
const MAX_COUNTS: usize = 1_000_000;

pub struct Counts {
    all: DashMap<(u64, Option<User>), Arc<Mutex<Count>>, RandomState>,
    /// With other replicas.
    is_shared: bool,
}

struct Count {
    whole_at: Instant,
    in_flight: u32,
    /// In flight on other replicas.
    elsewhere: u32,
    /// Since when other replicas have not been told, and what has been added to `whole_at`.
    unshared: Option<(Instant, Duration)>,
}

/// What other replicas need to hear.
#[derive(Default)]
pub struct Unshared {
    pub spendings: Vec<Spending>,
    /// All calls in flight here.
    pub flights: Vec<(CountKey, u32)>,
}

/// The counts that have calls in flight on other replicas.
#[derive(Default)]
pub struct Elsewhere(Vec<Arc<Mutex<Count>>>);

/// A call's place among those in flight, until it is dropped.
pub struct Slots(Vec<Arc<Mutex<Count>>>);

pub enum Exceeded<'a> {
    Rate {
        limit: &'a Limit,
        rate: Rate,
        wait: Duration,
    },
    /// It is hearsay if this replica's own calls leave room.
    Concurrency {
        limit: &'a Limit,
        most: u32,
        is_hearsay: bool,
    },
    Capacity,
}

impl Counts {
    pub fn new(is_shared: bool) -> Self {
        Self { all: DashMap::default(), is_shared }
    }

    /// Counts a call against all its quotas or none. Only a new one uses up a rate.
    pub fn enter<'a>(
        &self,
        quotas: &'a [Quota],
        user: &User,
        is_new: bool,
    ) -> Result<Slots, Exceeded<'a>> {
        let key = |quota: &Quota| (quota.count, quota.limit.per.user.then(|| user.clone()));
        let counts: Option<Vec<_>> = quotas.iter().map(|quota| self.count(key(quota))).collect();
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
                let worth = rate.period / rate.calls;
                count.whole_at = count.whole_at.max(now) + worth;
                if self.is_shared {
                    count.unshared.get_or_insert((now, Duration::ZERO)).1 += worth;
                }
            }
        }
        drop(locked);
        Ok(Slots(counts))
    }

    fn count(&self, key: (u64, Option<User>)) -> Option<Arc<Mutex<Count>>> {
        if let Some(count) = self.all.get(&key) {
            return Some(count.clone());
        }
        let fresh = || {
            Arc::new(Mutex::new(Count {
                whole_at: Instant::now(),
                in_flight: 0,
                elsewhere: 0,
                unshared: None,
            }))
        };
        (self.all.len() < MAX_COUNTS).then(|| self.all.entry(key).or_insert_with(fresh).clone())
    }

    /// Drops the counts that a fresh one would equal.
    pub fn sweep(&self) {
        let now = Instant::now();
        let matters = |count: &Count| count.whole_at > now || count.unshared.is_some();
        self.all.retain(|_, count| Arc::strong_count(count) > 1 || matters(&count.lock()));
    }

    pub fn take_unshared(&self) -> Unshared {
        let mut unshared = Unshared::default();
        for entry in &self.all {
            let ((quota, user), mut count) = (entry.key(), entry.value().lock());
            let key = || (*quota, user.as_ref().map(User::to_string));
            if let Some((since, worth)) = count.unshared.take() {
                unshared.spendings.push(Spending { key: key(), worth, age: since.elapsed() });
            }
            if count.in_flight > 0 {
                unshared.flights.push((key(), count.in_flight));
            }
        }
        unshared
    }

    /// Keeps only what has not come back yet, or a long outage would end in as long a refusal.
    pub fn put_back(&self, spendings: Vec<Spending>) {
        for Spending { key, worth, .. } in spendings {
            let Some(count) = self.stored(key) else { continue };
            let (mut count, now) = (count.lock(), Instant::now());
            let owed =
                (worth + count.unshared_worth()).min(count.whole_at.saturating_duration_since(now));
            count.unshared = (!owed.is_zero()).then_some((now, owed));
        }
    }

    pub fn adopt_debts(&self, debts: Vec<(CountKey, Duration)>) {
        let now = Instant::now();
        for (key, left) in debts {
            let Some(count) = self.stored(key) else { continue };
            let mut count = count.lock();
            count.whole_at = count.whole_at.max(now + left + count.unshared_worth());
        }
    }

    /// `known` goes from each call of this to the next.
    pub fn adopt_flights(&self, flights: Vec<(CountKey, u32)>, known: &mut Elsewhere) {
        let adopt = |(key, calls)| self.stored(key).inspect(|count| count.lock().elsewhere = calls);
        let before =
            std::mem::replace(&mut known.0, flights.into_iter().filter_map(adopt).collect());
        let current: HashSet<_> = known.0.iter().map(Arc::as_ptr).collect();
        for count in before.iter().filter(|count| !current.contains(&Arc::as_ptr(count))) {
            count.lock().elsewhere = 0;
        }
    }

    fn stored(&self, (quota, user): CountKey) -> Option<Arc<Mutex<Count>>> {
        self.count((quota, user.as_deref().map(User::new)))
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
        let most = limit
            .concurrent
            .filter(|most| self.in_flight.saturating_add(self.elsewhere) >= *most)?;
        Some(Exceeded::Concurrency { limit, most, is_hearsay: self.in_flight < most })
    }

    fn unshared_worth(&self) -> Duration {
        self.unshared.map_or(Duration::ZERO, |(_, worth)| worth)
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
        let (counts, quotas, user) = (Counts::new(false), quotas(None), User::new("ann"));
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
        let (counts, quotas) = (Counts::new(false), quotas(Some(1)));
        let running = counts.enter(&quotas, &User::new("ann"), true);
        drop(counts.enter(&quotas, &User::new("bob"), true));
        let kept = || {
            counts.sweep();
            counts.all.len()
        };
        assert_eq!(kept(), 2);
        advance(SECOND).await;
        assert_eq!(kept(), 1);
        drop(running);
        assert_eq!(kept(), 0);
    }

    #[tokio::test(start_paused = true)]
    async fn an_outage_leaves_no_debt_for_an_allowance_that_has_come_back() {
        let (counts, quotas, user) = (Counts::new(true), quotas(None), User::new("ann"));
        for _ in 0..600 {
            advance(SECOND).await;
            assert!(counts.enter(&quotas, &user, true).is_ok());
            counts.put_back(counts.take_unshared().spendings);
        }
        assert_eq!(counts.take_unshared().spendings[0].worth, SECOND);
        assert!(counts.take_unshared().spendings.is_empty());
    }
}
