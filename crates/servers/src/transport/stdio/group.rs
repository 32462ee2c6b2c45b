//! A child and its descendants, as one process group. Wrappers such as `npx` pass no signal on.

use std::{
    io,
    process::{ExitStatus, Stdio},
    time::Duration,
};

use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};
use tokio::{
    process::{Child, Command},
    time::{sleep, timeout},
};

use super::{AFTER_END_OF_INPUT, AFTER_TERM, Pipes};

/// Dropping it kills what is left of the group.
pub(super) struct Group {
    leader: Child,
    /// `None` once the group is gone, for its id may then be given to another.
    id: Option<Pid>,
}

impl Group {
    pub fn spawn(mut command: Command) -> io::Result<(Self, Pipes)> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut leader = command.spawn()?;
        let id = leader.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        let pipes = (leader.stdin.take(), leader.stdout.take(), leader.stderr.take());
        let group = Self { leader, id };
        match pipes {
            (Some(stdin), Some(stdout), Some(stderr)) => Ok((group, (stdin, stdout, stderr))),
            _ => Err(io::Error::other("its pipes are missing")),
        }
    }

    pub async fn exited(&mut self) -> io::Result<ExitStatus> {
        self.leader.wait().await
    }

    /// Call it once the child's input is closed.
    pub async fn end(mut self) {
        let _ = timeout(AFTER_END_OF_INPUT, self.exited()).await;
        self.signal(Signal::TERM);
        if timeout(AFTER_TERM, self.emptied()).await.is_err() {
            self.signal(Signal::KILL);
            // The leader may have left its group.
            let _ = self.leader.kill().await;
        }
        self.id = None;
    }

    async fn emptied(&mut self) {
        let _ = self.exited().await;
        while self.id.is_some_and(|id| test_kill_process_group(id).is_ok()) {
            sleep(Duration::from_millis(20)).await;
        }
    }

    fn signal(&mut self, signal: Signal) {
        self.id = self.id.filter(|id| kill_process_group(*id, signal).is_ok());
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
    }
}
