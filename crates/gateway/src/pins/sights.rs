//! Pinning on sight: each offer is queued as it arrives, and one task stores what is new in it.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use parking_lot::Mutex;
use policy::{Book, Edit, Hold, Version};
use servers::Offer;
use store::StoreError;
use tokio::{
    sync::{Notify, watch},
    time::{sleep, timeout},
};
use wire::User;

use super::Check;
use crate::{Gateway, control::on_disk, news::unless_hung};

/// How long a request waits for the store. After that it does without what is still unpinned.
const PATIENCE: Duration = Duration::from_secs(2);
const RETRY_AFTER: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Sights {
    queue: Mutex<Vec<Sight>>,
    arrived: Notify,
    /// How many have ever been queued, and how many of those have had their turn.
    queued: AtomicU64,
    tried: watch::Sender<u64>,
}

#[derive(Clone)]
struct Sight {
    server: Arc<str>,
    user: Option<User>,
    offer: Arc<Offer>,
}

impl Sights {
    pub fn add(&self, server: Arc<str>, user: Option<User>, offer: Arc<Offer>) {
        enqueue(&mut self.queue.lock(), Sight { server, user, offer });
        self.queued.fetch_add(1, Ordering::SeqCst);
        self.arrived.notify_one();
    }

    fn put_back(&self, earlier: Vec<Sight>) {
        let mut queue = self.queue.lock();
        for later in std::mem::replace(&mut *queue, earlier) {
            enqueue(&mut queue, later);
        }
    }

    /// Waits until what has been seen so far is pinned, or could not be.
    pub async fn stored(&self) {
        let queued = self.queued.load(Ordering::SeqCst);
        if *self.tried.borrow() < queued {
            let mut tried = self.tried.subscribe();
            let _ = Box::pin(timeout(PATIENCE, tried.wait_for(|tried| *tried >= queued))).await;
        }
    }
}

/// A connection's first offer and its latest are enough: nothing new between them has been served.
fn enqueue(queue: &mut Vec<Sight>, new: Sight) {
    let mut same = queue.iter_mut().filter(|old| {
        (&old.server, &old.user, &old.offer.origin) == (&new.server, &new.user, &new.offer.origin)
    });
    match same.nth(1) {
        Some(latest) => *latest = new,
        None => queue.push(new),
    }
}

impl Gateway {
    pub(crate) async fn pin_on_sight(self: Arc<Self>) {
        let sights = &self.pins.sights;
        loop {
            let queued = sights.queued.load(Ordering::SeqCst);
            let mut failed = Vec::<Sight>::new();
            let batch = std::mem::take(&mut *sights.queue.lock());
            for sight in batch {
                // A later offer must not be pinned ahead of one that failed.
                if failed.iter().any(|earlier| earlier.server == sight.server) {
                    failed.push(sight);
                } else if let Err(error) = unless_hung(self.pin(&sight)).await {
                    tracing::error!(server = &*sight.server, %error, "cannot store pins, so what is new stays withheld");
                    failed.push(sight);
                }
            }
            sights.tried.send_replace(queued);
            if failed.is_empty() {
                sights.arrived.notified().await;
            } else {
                sights.put_back(failed);
                sleep(RETRY_AFTER).await;
            }
        }
    }

    async fn pin(&self, sight: &Sight) -> Result<(), StoreError> {
        let config = self.config().server(&sight.server).cloned();
        // An offer outlasts an edit, and must not be taken for that of the new command.
        let Some(config) = config.filter(|config| config.origin() == sight.offer.origin) else {
            return Ok(());
        };
        let _turn = self.pins.writing.lock().await;
        let mut lesson = self.learn(&config, sight).await;
        let mut _lock = None;
        if lesson.is_some() && self.store.is_shared() {
            // Another replica may have seen the server first, and then its pins stand.
            _lock = Some(self.lock_pins(&config.name).await?);
            lesson = self.learn(&config, sight).await;
        }
        let Some((check, edit)) = lesson else { return Ok(()) };
        self.write_pins(&config.name, &check.book, check.holder(), edit).await
    }

    /// What is to be pinned of a sight, and in which book.
    async fn learn(&self, config: &Arc<config::Server>, sight: &Sight) -> Option<(Check, Edit)> {
        let (pins, server, seen) = (self.pins.clone(), config.clone(), sight.clone());
        let check = on_disk(move || pins.check(&server, seen.user.as_ref(), &seen.offer)).await;
        let mut check = check?;

        let is_held = |it: &&Arc<Version>| check.judge(it).is_some_and(|it| it != Hold::Unstored);
        if let count @ 1.. = check.offered().filter(is_held).count() {
            tracing::warn!(
                server = config.name,
                count,
                "definitions are withheld; see `trunkline pins`"
            );
        }
        let others = check.holder().map(|_| self.checks(&config.name)).unwrap_or_default();
        let is_suspect = |version: &Version| {
            others.iter().any(|(_, other)| {
                other.offers(version) && other.judge(version).is_some_and(|it| it != Hold::Unstored)
            })
        };
        if check.is_outdated {
            check.book = Book::new(&sight.offer.origin).into();
        }
        let edit = check.book.learn(check.mode, check.holder(), check.offered(), is_suspect)?;
        Some((check, edit))
    }
}
