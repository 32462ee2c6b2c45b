use std::sync::Arc;

use parking_lot::Mutex;
use telemetry::secrets::redact;
use tokio::io::{AsyncRead, AsyncReadExt};

const KEPT: usize = 2048;
const LONGEST_SECRET: usize = 512;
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
        let bytes = self.bytes.lock();
        // Where the start was cut off, the first word could be the rest of a secret.
        let cut = bytes
            .iter()
            .take(LONGEST_SECRET)
            .position(u8::is_ascii_whitespace)
            .unwrap_or(LONGEST_SECRET);
        let whole = if bytes.len() < self.kept { &bytes[..] } else { &bytes[cut..] };
        redact(&String::from_utf8_lossy(whole.trim_ascii())).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_the_end_of_a_flood_is_kept() {
        let tail = Tail::copied_to(Tail::journal());
        tail.drain(format!("{}the end", "x".repeat(1 << 20)).as_bytes()).await;
        assert_eq!(tail.text().len(), KEPT - LONGEST_SECRET);
        assert!(tail.text().ends_with("xthe end"));
    }
}
