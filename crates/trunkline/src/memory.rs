//! Gives memory back to the system after a burst of work. Left alone, the allocator would keep it
//! until the next.

use std::time::Duration;

use tokio::{runtime::Handle, time::sleep};

const LOOK_EVERY: Duration = Duration::from_millis(200);
/// Less work than this between two looks is a lull.
const LULL: Duration = Duration::from_millis(4);
/// Taking pages back costs time too, so a few stray calls do not count as a burst.
const BURST: Duration = Duration::from_millis(20);

pub async fn give_back_in_lulls() {
    let runtime = Handle::current().metrics();
    let mut watch = Watch::default();
    loop {
        sleep(LOOK_EVERY).await;
        let workers = 0..runtime.num_workers();
        if watch.is_due(workers.map(|it| runtime.worker_total_busy_duration(it)).sum()) {
            mimalloc::collect(true);
        }
    }
}

/// How long the runtime had been busy in all, at each of these.
#[derive(Default)]
struct Watch {
    last_look: Duration,
    last_due: Duration,
}

impl Watch {
    fn is_due(&mut self, busy: Duration) -> bool {
        let lately = busy.saturating_sub(std::mem::replace(&mut self.last_look, busy));
        let is_due = lately < LULL && busy >= self.last_due + BURST;
        if is_due {
            self.last_due = busy;
        }
        is_due
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_due_once_in_the_lull_after_a_burst() {
        let mut watch = Watch::default();
        let due =
            [1, 100, 200, 201, 202, 210, 211].map(|ms| watch.is_due(Duration::from_millis(ms)));
        assert_eq!(due, [false, false, false, true, false, false, false]);
    }
}
