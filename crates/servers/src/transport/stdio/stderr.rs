use std::sync::Arc;

use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncReadExt};

const KEPT: usize = 2048;
const KEPT_IN_JOURNAL: usize = 64 << 10;

/// The end of what a child wrote to its standard error. For the operator only: it may hold secrets.
pub(crate) struct Tail {
    bytes: Mutex<Vec<u8>>,
    kept: usize,
    journal: Option<Arc<Self>>,
}

impl Tail {
    /// A longer one, for all the processes of a server.
    pub fn journal() -> Arc<Self> {
        Arc::new(Self { bytes: Mutex::default(), kept: KEPT_IN_JOURNAL, journal: None })
    }

    pub fn copied_to(journal: Arc<Self>) -> Arc<Self> {
        Arc::new(Self { bytes: Mutex::default(), kept: KEPT, journal: Some(journal) })
    }

    /// Reads to the end, since a child blocks on a full pipe.
    pub async fn drain(&self, mut stderr: impl AsyncRead + Unpin) {
        // One attempt to connect may start a second process.
        self.bytes.lock().clear();
        let mut buffer = vec![0; 8192];
        while let Ok(count @ 1..) = stderr.read(&mut buffer).await {
            self.push(&buffer[..count]);
        }
    }

    pub fn push(&self, more: &[u8]) {
        self.journal.iter().for_each(|journal| journal.push(more));
        let mut bytes = self.bytes.lock();
        bytes.extend_from_slice(more);
        let excess = bytes.len().saturating_sub(self.kept);
        bytes.drain(..excess);
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(self.bytes.lock().trim_ascii()).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_the_end_of_a_flood_is_kept() {
        let tail = Tail::copied_to(Tail::journal());
        tail.drain(format!("{}the end", "x".repeat(1 << 20)).as_bytes()).await;
        assert_eq!(tail.text().len(), KEPT);
        assert!(tail.text().ends_with("xthe end"));
    }
}
