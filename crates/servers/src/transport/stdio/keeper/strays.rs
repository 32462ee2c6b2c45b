//! What a killed keeper leaves behind falls to the gateway, which ends it.

use std::{io, time::Duration};

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, WaitOptions, getpid, set_child_subreaper, waitpid};
use tokio::{
    process::{Child, Command},
    task::spawn_blocking,
    time::{Instant, sleep},
};

use super::tree::{Entry, Tree};
use crate::transport::stdio::AFTER_TERM;

static KEEPERS: Mutex<Vec<Pid>> = Mutex::new(Vec::new());

/// Marks a child of the gateway as a keeper, and so no stray, until it is dropped.
pub(super) struct Enrolment {
    pid: Pid,
    started: u64,
}

impl Enrolment {
    pub fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        set_child_subreaper(Some(getpid()))?;
        // Held throughout, so that no sweep finds the child before it is on the list.
        let mut keepers = KEEPERS.lock();
        let child = command.spawn()?;
        let pid = child.id().and_then(|id| Pid::from_raw(id.cast_signed()));
        let pid = pid.ok_or_else(|| io::Error::other("its keeper has no id"))?;
        keepers.push(pid);
        drop(keepers);
        let started = Entry::read(pid).map_or(u64::MAX, |entry| entry.started);
        Ok((child, Self { pid, started }))
    }

    /// Call it once the keeper is dead.
    pub async fn end_strays(&self) {
        let (began, since) = (Instant::now(), self.started);
        let mut signal = Some(Signal::TERM);
        while spawn_blocking(move || sweep(since, signal)).await.unwrap_or(false) {
            if began.elapsed() > AFTER_TERM * 2 && signal == Some(Signal::KILL) {
                return tracing::warn!("a process that it started cannot be killed");
            }
            sleep(Duration::from_millis(50)).await;
            signal = (began.elapsed() > AFTER_TERM).then_some(Signal::KILL);
        }
    }
}

impl Drop for Enrolment {
    fn drop(&mut self) {
        KEEPERS.lock().retain(|pid| *pid != self.pid);
    }
}

/// Signals and reaps strays, and says whether there were any. The gateway may have other children,
/// such as those of a script that `exec`ed it, but no stray is in its session or older than `since`.
fn sweep(since: u64, signal: Option<Signal>) -> bool {
    let Some(gateway) = Entry::read(getpid()) else { return false };
    let tree = Tree::read();
    let keepers = KEEPERS.lock().clone();
    let strays: Vec<_> = tree
        .children(gateway.pid)
        .filter(|child| child.session != gateway.session && child.started >= since)
        .map(|child| child.pid)
        .filter(|pid| !keepers.contains(pid))
        .collect();
    if let Some(signal) = signal {
        tree.signal(strays.iter().copied(), signal);
    }
    for stray in &strays {
        let _ = waitpid(Some(*stray), WaitOptions::NOHANG);
    }
    !strays.is_empty()
}
