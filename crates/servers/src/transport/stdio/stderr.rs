use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncReadExt};

const KEPT: usize = 2048;

/// The end of what a child wrote to its standard error. For the operator only: it may hold secrets.
#[derive(Default)]
pub(super) struct Tail(Mutex<Vec<u8>>);

impl Tail {
    /// Reads to the end, since a child blocks on a full pipe.
    pub async fn drain(&self, mut stderr: impl AsyncRead + Unpin) {
        let mut buffer = vec![0; 8192];
        while let Ok(count @ 1..) = stderr.read(&mut buffer).await {
            let mut tail = self.0.lock();
            tail.extend_from_slice(&buffer[..count]);
            let excess = tail.len().saturating_sub(KEPT);
            tail.drain(..excess);
        }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(self.0.lock().trim_ascii()).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_the_end_of_a_flood_is_kept() {
        let tail = Tail::default();
        tail.drain(format!("{}the end", "x".repeat(1 << 20)).as_bytes()).await;
        assert_eq!(tail.text().len(), KEPT);
        assert!(tail.text().ends_with("xthe end"));
    }
}
