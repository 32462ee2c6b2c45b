//! What each user and each server has going on, so that none can take it all.
//!
//! The limits nest: one user's calls to one server are a part of that user's and of that server's, and
//! each of those is a part of the whole. So a stuck server leaves its users room for other servers,
//! and a busy user leaves room for other users.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use config::Limits;
use dashmap::DashMap;
use foldhash::{HashMap, fast::RandomState};
use parking_lot::Mutex;
use wire::{
    Account, RpcError, User,
    call::{Failure, FailureKind, Outcome, Ran},
};

/// With fewer calls in flight, waiting for the others costs more than it saves.
const BUSY_FROM: usize = 8;

#[derive(Debug, thiserror::Error)]
#[error("{what} (limits.{setting} is {limit})")]
pub struct Full {
    what: &'static str,
    setting: &'static str,
    limit: usize,
}

impl From<Full> for Failure {
    fn from(full: Full) -> Self {
        Self::new(FailureKind::Busy, Ran::No, full.to_string())
    }
}

#[derive(Default)]
pub struct Counter(AtomicUsize);

/// One unit of a counter, given back when it is dropped.
pub struct Place(Arc<Counter>);

impl Counter {
    pub fn take(self: &Arc<Self>, limit: usize) -> Option<Place> {
        let place = Place(self.clone());
        (self.0.fetch_add(1, Relaxed) < limit).then_some(place)
    }

    /// Where the limit is kept elsewhere.
    pub fn add(self: &Arc<Self>) -> Place {
        self.0.fetch_add(1, Relaxed);
        Place(self.clone())
    }

    pub fn get(&self) -> usize {
        self.0.load(Relaxed)
    }

    fn take_or(
        self: &Arc<Self>,
        what: &'static str,
        setting: &'static str,
        limit: usize,
    ) -> Result<Place, Full> {
        self.take(limit).ok_or(Full { what, setting, limit })
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.0.0.fetch_sub(1, Relaxed);
    }
}

#[derive(Default)]
pub struct Load {
    pub calls: Arc<Counter>,
    pub connections: Arc<Counter>,
    pub parked: Arc<Counter>,
    by_server: DashMap<Arc<str>, Arc<Counter>, RandomState>,
    by_user: DashMap<User, Usage, RandomState>,
}

#[derive(Default)]
struct Usage {
    calls: Arc<Counter>,
    /// For each server: this user's calls to it, and everyone's.
    by_server: Mutex<HashMap<Arc<str>, [Arc<Counter>; 2]>>,
    streams: Arc<Counter>,
    subscriptions: Arc<Counter>,
    requests: Share,
    unread: Share,
}

/// A quarter of the bytes in flight.
struct Share(Arc<Account>);

impl Default for Share {
    fn default() -> Self {
        Self(Account::part(4).into())
    }
}

impl Load {
    fn with_usage<T>(&self, user: &User, read: impl FnOnce(&Usage) -> T) -> T {
        read(
            &self
                .by_user
                .get(user)
                .unwrap_or_else(|| self.by_user.entry(user.clone()).or_default().downgrade()),
        )
    }

    /// Comes before a write. Under load it lets the other calls do their work first, so that writes go
    /// out in bursts: the first wakes the peer, and the rest find it awake. That saves a fifth of the CPU.
    pub async fn bunch_up(&self) {
        if self.calls.get() >= BUSY_FROM {
            tokio::task::yield_now().await;
        }
    }

    pub fn call(
        &self,
        user: &User,
        server: &Arc<str>,
        limits: &Limits,
    ) -> Result<[Place; 4], Full> {
        self.with_usage(user, |usage| {
            let mut by_server = usage.by_server.lock();
            let everyones = || self.by_server.entry(server.clone()).or_default().clone();
            let [own, everyones] =
                by_server.entry(server.clone()).or_insert_with(|| [Arc::default(), everyones()]);
            Ok([
                own.take_or(
                    "You have too many calls waiting on this server",
                    "calls_per_user_and_server",
                    limits.calls_per_user_and_server,
                )?,
                usage.calls.take_or(
                    "You have too many calls in flight",
                    "calls_per_user",
                    limits.calls_per_user,
                )?,
                everyones.take_or(
                    "This server has too many calls in flight",
                    "calls_per_server",
                    limits.calls_per_server,
                )?,
                self.calls.take_or(
                    "The gateway has too many calls in flight",
                    "calls",
                    limits.calls,
                )?,
            ])
        })
    }

    /// For a call that has no server, while it waits to be audited.
    pub fn unrouted_call(&self, user: &User, limits: &Limits) -> Option<Place> {
        self.with_usage(user, |usage| usage.calls.take(limits.calls_per_user))
    }

    pub fn stream(&self, user: &User, limits: &Limits) -> Result<Place, Full> {
        self.with_usage(user, |usage| {
            usage.streams.take_or(
                "You have too many streams open",
                "streams_per_user",
                limits.streams_per_user,
            )
        })
    }

    pub fn streams(&self) -> usize {
        self.by_user.iter().map(|usage| usage.streams.get()).sum()
    }

    pub fn subscription(&self, user: &User, limits: &Limits) -> Result<Place, Full> {
        let limit = limits.subscriptions_per_user;
        self.with_usage(user, |usage| {
            usage.subscriptions.take_or(
                "You have too many subscriptions",
                "subscriptions_per_user",
                limit,
            )
        })
    }

    /// What a user's large requests are charged to.
    pub fn bytes(&self, user: &User) -> Arc<Account> {
        self.with_usage(user, |usage| usage.requests.0.clone())
    }

    /// What the large replies, notifications and questions for a user are charged to until they are sent.
    pub fn unread(&self, user: &User) -> Arc<Account> {
        self.with_usage(user, |usage| usage.unread.0.clone())
    }

    /// Charges a large reply to its user until it is sent, so that one who does not read cannot take all
    /// the memory. One that does not fit becomes a failure.
    pub fn charge_reply(&self, user: &User, outcome: &mut Outcome) {
        let (reply, ran) = match outcome {
            Outcome::Result(reply) => (reply, Ran::Yes),
            Outcome::InputRequired(reply) | Outcome::Error(RpcError(reply)) => (reply, Ran::Maybe),
            Outcome::Task(_) | Outcome::Failed(_) => return,
        };
        if reply.charge_to(|| self.unread(user)).is_err() {
            let cause = "The reply was dropped: your unread messages fill your share of limits.bytes_in_flight";
            *outcome = Failure::new(FailureKind::Busy, ran, cause).into();
        }
    }
}
