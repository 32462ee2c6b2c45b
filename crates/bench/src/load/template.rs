//! Messages that differ only in their id.

use std::sync::atomic::{AtomicU64, Ordering};

/// Unique in the run, and long enough to occur in no payload by chance.
#[derive(Clone, Copy)]
pub struct Id(pub u64);

impl Id {
    pub const PLACEHOLDER: Self = Self(7_310_000_000_000);

    pub fn next() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(Id::PLACEHOLDER.0 + 1);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }

    pub fn text(self) -> String {
        self.0.to_string()
    }
}

/// The text of a message around the places where its id stands.
pub struct Template(Vec<String>);

impl Template {
    pub fn new(message: &str, id: Id) -> Self {
        Self(message.split(&id.text()).map(String::from).collect())
    }

    pub fn fill(&self, id: Id) -> String {
        self.0.join(&id.text())
    }

    /// Whether `message` equals `self.fill(id)`, without making the copy.
    pub fn matches(&self, message: &[u8], id: Id) -> bool {
        let id = id.text();
        let mut pieces = self.0.iter().flat_map(|piece| [&id, piece]).skip(1);
        pieces.try_fold(message, |rest, piece| rest.strip_prefix(piece.as_bytes())) == Some(&[])
    }
}
