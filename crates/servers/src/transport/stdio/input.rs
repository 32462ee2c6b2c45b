use std::sync::Arc;

use parking_lot::Mutex;
use tokio::{io::AsyncWriteExt, process::ChildStdin, sync::Notify};
use wire::Rope;

use crate::fault::Fault;

/// Lines on their way to a child. Sending never waits, and whatever gathers goes in one write.
#[derive(Clone)]
pub(crate) struct Input(Arc<Queue>);

struct Queue {
    lines: Mutex<Rope>,
    filled: Notify,
    capacity: usize,
}

impl Input {
    pub(super) fn new(max_message: usize) -> Self {
        let capacity = max_message.saturating_mul(2).max(16 << 20);
        Self(Arc::new(Queue { lines: Mutex::default(), filled: Notify::new(), capacity }))
    }

    pub fn send(&self, message: Rope) -> Result<(), Fault> {
        let line = message.into_line();
        let mut lines = self.0.lines.lock();
        if lines.len() > self.0.capacity {
            return Err(Fault::Busy("it is not reading its input"));
        }
        if lines.is_empty() {
            *lines = line;
            drop(lines);
            self.0.filled.notify_one();
        } else {
            lines.append(line);
        }
        Ok(())
    }

    /// Ends when the child closes its input. Dropping the future closes our end.
    pub(super) async fn write_to(self, mut stdin: ChildStdin) {
        loop {
            self.0.filled.notified().await;
            let mut lines = std::mem::take(&mut *self.0.lines.lock());
            if stdin.write_all_buf(&mut lines).await.is_err() {
                return;
            }
        }
    }
}
