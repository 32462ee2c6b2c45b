//! The time that a call spends waiting on its server or on a person. The gateway adds the rest.

use std::time::{Duration, Instant};

#[derive(Default)]
pub struct Waits {
    ended: Duration,
    /// Kept here and not on the stack, since a call may be dropped while it waits.
    since: Option<Instant>,
}

impl Waits {
    pub fn begin(&mut self) {
        self.since.get_or_insert_with(Instant::now);
    }

    pub fn end(&mut self) {
        self.ended = self.total();
        self.since = None;
    }

    pub fn total(&self) -> Duration {
        self.ended + self.since.map_or(Duration::ZERO, |since| since.elapsed())
    }
}
