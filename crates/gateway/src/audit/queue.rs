//! The rows that are not stored yet.

use std::{
    collections::VecDeque,
    sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed},
    time::Duration,
};

use parking_lot::Mutex;
use store::{
    Store, StoreError,
    audit::{Batch, Chunk, Row},
};
use tokio::{sync::Notify, time::timeout};

use super::refusal::Refusals;

/// How long a call waits for room before it is turned away.
const WAIT_FOR_ROOM: Duration = Duration::from_secs(30);
const CHUNKS_AT_ONCE: usize = 32;

#[derive(Default)]
pub struct Audit {
    /// Locked only to copy one row in, or to take chunks out.
    chunks: Mutex<VecDeque<Chunk>>,
    /// Kept here until it is stored, so that neither an error nor a dropped writer loses it.
    writing: tokio::sync::Mutex<Batch>,
    /// Of both of the above.
    bytes: AtomicUsize,
    /// About the bytes that the stored trail takes.
    pub(super) stored_bytes: AtomicU64,
    /// Requests that were turned away with no room even for a row that says so.
    pub(super) unrecorded: AtomicU64,
    pub(super) refusals: Refusals,
    pub(super) arrived: Notify,
    written: Notify,
}

impl Audit {
    /// The bytes of rows that wait to be stored.
    pub fn backlog(&self) -> usize {
        self.bytes.load(Relaxed)
    }

    /// Resolves when this process next stores rows.
    pub fn written(&self) -> impl Future<Output = ()> {
        self.written.notified()
    }

    /// Never waits or refuses: what has run gets its row.
    pub(crate) fn push(&self, row: &Row<'_>) {
        let mut chunks = self.chunks.lock();
        let was_empty = chunks.is_empty();
        if chunks.back().is_none_or(Chunk::is_full) {
            chunks.push_back(Chunk::default());
        }
        self.bytes.fetch_add(chunks.back_mut().map_or(0, |chunk| chunk.push(row)), Relaxed);
        drop(chunks);
        if was_empty {
            self.arrived.notify_one();
        }
    }

    /// For a request that did nothing. These keep coming while the queue is full, so past twice
    /// its size they are only counted.
    pub(crate) fn push_turned_away(&self, row: &Row<'_>, capacity: usize) {
        if self.backlog() / 2 < capacity {
            self.push(row);
        } else {
            self.unrecorded.fetch_add(1, Relaxed);
        }
    }

    /// False if the queue stayed full.
    pub(crate) async fn wait_for_room(&self, capacity: usize) -> bool {
        let room = async {
            loop {
                let written = self.written();
                if self.backlog() < capacity {
                    return;
                }
                written.await;
            }
        };
        timeout(WAIT_FOR_ROOM, room).await.is_ok()
    }

    /// Stores every row that was waiting when it began. Safe to cancel, and to repeat after an error.
    pub async fn flush(&self, store: &Store) -> Result<(), StoreError> {
        let mut batch = self.writing.lock().await;
        let mut due = self.chunks.lock().len();
        loop {
            if batch.chunks().is_empty() {
                if due == 0 {
                    return Ok(());
                }
                let taken = due.min(CHUNKS_AT_ONCE);
                due -= taken;
                batch.refill(self.chunks.lock().drain(..taken).collect());
            }
            self.stored_bytes.store(store.append_audit(&batch).await?, Relaxed);
            self.bytes.fetch_sub(batch.chunks().iter().map(Chunk::bytes).sum(), Relaxed);
            batch.refill(Vec::new());
            self.written.notify_waiters();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_queue_that_stays_full_turns_calls_away_and_stays_bounded() {
        let audit = Audit::default();
        assert!(audit.wait_for_room(1000).await);
        for _ in 0..1000 {
            audit.push_turned_away(&Row::default(), 1000);
        }
        assert!(!audit.wait_for_room(1000).await);
        assert!((2000..2100).contains(&audit.backlog()));
        let kept: usize = audit.chunks.lock().iter().map(Chunk::rows).sum();
        assert_eq!(kept as u64 + audit.unrecorded.load(Relaxed), 1000);
    }
}
