//! Waiting on events, never for ever.

use std::{sync::Arc, time::Duration};

use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

/// Long enough for a busy build machine. Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(30);

pub async fn within<T>(what: &str, future: impl Future<Output = T>) -> T {
    let outcome = tokio::time::timeout(PATIENCE, future).await;
    outcome.unwrap_or_else(|_| panic!("gave up waiting for {what}"))
}

/// Polls for a state that no event announces.
pub async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    within(what, async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    })
    .await;
}

/// Holds handlers back until the test opens it.
#[derive(Clone, Default)]
pub struct Gate(CancellationToken);

impl Gate {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn open(&self) {
        self.0.cancel();
    }

    pub fn opened(&self) -> impl Future<Output = ()> + use<> {
        self.0.clone().cancelled_owned()
    }
}

/// What has happened so far, in order. A wait also finds what happened before it began.
#[derive(Clone)]
pub struct Journal<T>(Arc<watch::Sender<Vec<T>>>);

impl<T> Default for Journal<T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<T: Clone> Journal<T> {
    pub fn record(&self, entry: T) {
        self.0.send_modify(|entries| entries.push(entry));
    }

    pub fn all(&self) -> Vec<T> {
        self.matching(|_| true)
    }

    pub fn matching(&self, wanted: impl Fn(&T) -> bool) -> Vec<T> {
        self.0.borrow().iter().filter(|entry| wanted(entry)).cloned().collect()
    }

    pub async fn first(&self, what: &str, wanted: impl Fn(&T) -> bool) -> T {
        self.nth(0, what, wanted).await
    }

    /// Waits for the matching entry with this index, counted from 0.
    pub async fn nth(&self, index: usize, what: &str, wanted: impl Fn(&T) -> bool) -> T {
        within(what, self.watch_for(index, wanted)).await
    }

    pub(crate) async fn watch_for(&self, index: usize, wanted: impl Fn(&T) -> bool) -> T {
        let mut changes = self.0.subscribe();
        loop {
            let found =
                changes.borrow_and_update().iter().filter(|e| wanted(e)).nth(index).cloned();
            if let Some(entry) = found {
                return entry;
            }
            changes.changed().await.expect("the journal outlives its readers");
        }
    }
}
