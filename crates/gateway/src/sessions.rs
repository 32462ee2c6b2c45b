//! What a session's id cannot say. It is kept in the store, and all but subscriptions in memory too,
//! so that no call waits for it.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use store::{SESSION_ENDED, SessionChange, Store, StoreError};
use tokio::{
    sync::{mpsc, oneshot},
    time::{Instant, interval_at, sleep, timeout},
};
use wire::{Json, User, call::LogLevel};

use crate::{Gateway, digest::digest_of, news::unless_hung};

/// Of ended sessions, and again of log levels.
const KEPT: usize = 100_000;
/// Changes that may wait for a database that is away.
const BACKLOG: usize = 10_000;
/// A client waits no longer than this for the store.
const PATIENCE: Duration = Duration::from_secs(1);
const FIRST_SWEEP: Duration = Duration::from_mins(1);
const SWEEP_EVERY: Duration = Duration::from_mins(10);

type Write = (u128, SessionChange, oneshot::Sender<()>);

pub struct Records {
    store: Store,
    ended: Mutex<Newest<()>>,
    levels: Mutex<Newest<LogLevel>>,
    writes: mpsc::Sender<Write>,
}

struct Newest<T> {
    by_id: HashMap<u128, T>,
    oldest_first: VecDeque<u128>,
}

impl<T: Copy + PartialEq> Newest<T> {
    fn new() -> Mutex<Self> {
        Mutex::new(Self { by_id: HashMap::new(), oldest_first: VecDeque::new() })
    }

    /// Says whether this is news.
    fn set(&mut self, id: u128, value: T) -> bool {
        let before = self.by_id.insert(id, value);
        if before.is_none() {
            self.oldest_first.push_back(id);
        }
        if self.oldest_first.len() > KEPT {
            self.oldest_first.pop_front().map(|oldest| self.by_id.remove(&oldest));
        }
        before != Some(value)
    }
}

impl Records {
    pub async fn load(store: &Store) -> Result<(Self, mpsc::Receiver<Write>), StoreError> {
        let (writes, to_write) = mpsc::channel(BACKLOG);
        let records =
            Self { store: store.clone(), ended: Newest::new(), levels: Newest::new(), writes };
        records.catch_up(0).await?;
        Ok((records, to_write))
    }

    /// Returns the sessions of which it learnt something.
    pub async fn catch_up(&self, since: i64) -> Result<HashSet<u128>, StoreError> {
        let learn = |(id, state): (String, String)| {
            let id = u128::from_str_radix(&id, 16).ok()?;
            let is_news = match state.as_str() {
                SESSION_ENDED => self.ended.lock().set(id, ()),
                level => self.levels.lock().set(id, LogLevel::parse(level)?),
            };
            is_news.then_some(id)
        };
        Ok(self.store.sessions_since(since).await?.into_iter().filter_map(learn).collect())
    }

    pub fn has_ended(&self, id: u128) -> bool {
        self.ended.lock().by_id.contains_key(&id)
    }

    pub fn log_level(&self, id: u128) -> Option<LogLevel> {
        self.levels.lock().by_id.get(&id).copied()
    }

    pub async fn end(&self, id: u128) {
        self.ended.lock().set(id, ());
        self.write(id, SessionChange::State(SESSION_ENDED)).await;
    }

    pub async fn set_log_level(&self, id: u128, level: LogLevel) {
        self.levels.lock().set(id, level);
        self.write(id, SessionChange::State(level.as_str())).await;
    }

    pub async fn subscribe(&self, id: u128, user: &User, uri: &str) {
        let (digest, holder) = (digest_of(uri), user.as_str().into());
        let uri = Json::from(uri).to_string();
        self.write(id, SessionChange::Subscribed { digest, holder, uri }).await;
    }

    pub async fn unsubscribe(&self, id: u128, uri: &str) {
        self.write(id, SessionChange::Unsubscribed { digest: digest_of(uri) }).await;
    }

    /// `None` if the store is away.
    pub async fn subscriptions(&self, id: u128) -> Option<Vec<Json>> {
        let uris = timeout(PATIENCE, self.store.subscriptions_of(&key(id))).await.ok()?.ok()?;
        Some(uris.into_iter().filter_map(|uri| Json::parse(uri.into_bytes()).ok()).collect())
    }

    async fn write(&self, id: u128, change: SessionChange) {
        let (done, written) = oneshot::channel();
        if self.writes.try_send((id, change, done)).is_ok() {
            let _ = timeout(PATIENCE, written).await;
        }
    }
}

fn key(id: u128) -> String {
    format!("{id:032x}")
}

impl Gateway {
    /// Writes changes in their order, each until the store takes it.
    pub(crate) async fn store_sessions(self: Arc<Self>, mut writes: mpsc::Receiver<Write>) {
        let mut sweeps = interval_at(Instant::now() + FIRST_SWEEP, SWEEP_EVERY);
        loop {
            tokio::select! {
                Some((id, change, _done)) = writes.recv() => {
                    let id = key(id);
                    while let Err(error) = unless_hung(self.store.change_session(&id, &change)).await {
                        tracing::debug!(%error, "cannot store a change to a session yet");
                        sleep(PATIENCE).await;
                    }
                }
                _ = sweeps.tick() => {
                    let per_user = self.config().limits.subscriptions_per_user;
                    if let Err(error) = unless_hung(self.store.sweep_sessions(KEPT, per_user)).await {
                        tracing::warn!(%error, "cannot sweep old sessions");
                    }
                }
            }
        }
    }
}
