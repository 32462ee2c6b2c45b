//! Logs a server's output that is no message, but not so much of it that a loop fills the disk.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use crate::transport::stdio::Tail;

const PER_MINUTE: u64 = 1000;
const LOGGED_BYTES: usize = 256;
/// Past the end of any secret that starts in what is logged.
const SEARCHED_BYTES: usize = 64 << 10;

/// When the current minute began, and the lines in it so far.
#[derive(Default)]
pub(super) struct Strays(Mutex<Option<(Instant, u64)>>);

impl Strays {
    pub fn log(&self, output: &[u8], secrets: &Tail) {
        let number = self.count();
        if number <= PER_MINUTE {
            // Cut last, so that no part of a secret is left.
            let searched = &output[..output.len().min(SEARCHED_BYTES)];
            let text = secrets.hide(&String::from_utf8_lossy(searched));
            let text = &text[..text.floor_char_boundary(LOGGED_BYTES)];
            tracing::info!(?text, "skipped output that is not a message");
        } else if number == PER_MINUTE + 1 {
            tracing::warn!(
                "too much output is not a message; the rest of this minute's is not logged"
            );
        }
    }

    fn count(&self) -> u64 {
        let mut minute = self.0.lock();
        minute.take_if(|(began, _)| began.elapsed() >= Duration::from_mins(1));
        let (_, lines) = minute.get_or_insert_with(|| (Instant::now(), 0));
        *lines += 1;
        *lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn the_count_starts_again_each_minute() {
        let strays = Strays::default();
        assert_eq!([strays.count(), strays.count()], [1, 2]);
        tokio::time::advance(Duration::from_mins(1)).await;
        assert_eq!(strays.count(), 1);
    }
}
