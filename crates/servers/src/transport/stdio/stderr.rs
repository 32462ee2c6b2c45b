use std::sync::Arc;

use parking_lot::Mutex;
use policy::Mask;
use telemetry::secrets::redact;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};

const KEPT: usize = 2048;
const LONGEST_SECRET: usize = 512;
const KEPT_IN_JOURNAL: usize = 64 << 10;

/// The end of what a child wrote to its standard error. For the operator only: it may hold secrets.
pub(crate) struct Tail {
    bytes: Mutex<Vec<u8>>,
    kept: usize,
    journal: Option<Arc<Self>>,
    /// Hides the secrets of the person whose process it is.
    own: Option<Mask>,
}

impl Tail {
    /// A longer one, for all the processes of a server.
    pub fn journal() -> Arc<Self> {
        Arc::new(Self { bytes: Mutex::default(), kept: KEPT_IN_JOURNAL, journal: None, own: None })
    }

    pub fn copied_to(journal: Arc<Self>, own: Option<Mask>) -> Arc<Self> {
        Arc::new(Self { bytes: Mutex::default(), kept: KEPT, journal: Some(journal), own })
    }

    /// Reads to the end, since a child blocks on a full pipe.
    pub async fn drain(&self, mut stderr: impl AsyncRead + Unpin) {
        // One attempt to connect may start a second process.
        self.bytes.lock().clear();
        if self.own.is_some() {
            return self.drain_lines(stderr).await;
        }
        let mut buffer = vec![0; 8192];
        while let Ok(count @ 1..) = stderr.read(&mut buffer).await {
            self.push(&buffer[..count]);
        }
    }

    /// A secret is within one line, which may arrive in pieces.
    async fn drain_lines(&self, stderr: impl AsyncRead + Unpin) {
        let (mut stderr, mut line, mut was_cut) = (BufReader::new(stderr), Vec::new(), false);
        let longest = KEPT_IN_JOURNAL as u64;
        while let Ok(count @ 1..) = (&mut stderr).take(longest).read_until(b'\n', &mut line).await {
            let is_cut = count == KEPT_IN_JOURNAL && !line.ends_with(b"\n");
            match (std::mem::replace(&mut was_cut, is_cut), is_cut) {
                (false, false) => self.push(&line),
                (false, true) => self.push(b"[a line too long to keep]\n"),
                (true, _) => {}
            }
            line.clear();
            tokio::task::coop::consume_budget().await;
        }
    }

    /// For the server's own words, on their way to the log.
    pub fn hide(&self, text: &str) -> String {
        self.own.as_ref().map_or(text.into(), |own| own.text(text)).into_owned()
    }

    pub fn push(&self, more: &[u8]) {
        let masked =
            self.own.as_ref().map(|own| own.text(&String::from_utf8_lossy(more)).into_owned());
        let more = masked.as_ref().map_or(more, String::as_bytes);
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
        let tail = Tail::copied_to(Tail::journal(), None);
        tail.drain(format!("{}the end", "x".repeat(1 << 20)).as_bytes()).await;
        assert_eq!(tail.text().len(), KEPT - LONGEST_SECRET);
        assert!(tail.text().ends_with("xthe end"));
    }

    #[tokio::test]
    async fn a_persons_secret_is_hidden_however_it_arrives() {
        let journal = Tail::journal();
        let tail = Tail::copied_to(journal.clone(), Some(Mask::of_values(["hunter2"])));
        let long = format!("ter2\n{}hunter2\nhunter2", "x".repeat(KEPT_IN_JOURNAL - 3));
        tail.drain(b"a hun".chain(long.as_bytes())).await;
        assert_eq!(journal.text(), "a [redacted]\n[a line too long to keep]\n[redacted]");
    }
}
