//! The gateway's hold on a keeper.

use std::{
    ffi::OsStr,
    io,
    os::{
        fd::{AsFd, OwnedFd},
        unix::{ffi::OsStrExt, net::UnixStream, process::ExitStatusExt},
    },
    process::{ExitStatus, Stdio},
    time::Duration,
};

use tokio::{
    process::{Child, ChildStderr, ChildStdin, ChildStdout, Command},
    time::timeout,
};

use super::{
    NAME, SUBCOMMAND, UNTUNED,
    lifeline::{Lifeline, Order, Report, send_pipes},
    strays::Enrolment,
};
use crate::transport::stdio::{AFTER_END_OF_INPUT, AFTER_TERM, Launch, Pipes};

/// A keeper that takes this much longer than its own waits is stuck.
const SLACK: Duration = Duration::from_secs(2);

/// Dropping it stops the server too, but does not wait.
pub(crate) struct Keeper {
    process: Child,
    enrolment: Enrolment,
    lifeline: Lifeline,
    order: Option<Order>,
    status: Option<ExitStatus>,
}

impl Keeper {
    pub fn spawn(launch: Launch) -> io::Result<(Self, Pipes)> {
        let (ours, theirs) = UnixStream::pair()?;
        let ((input, stdin), (stdout, output), (stderr, errors)) =
            (io::pipe()?, io::pipe()?, io::pipe()?);
        send_pipes(&ours, &[input.as_fd(), output.as_fd(), errors.as_fd()])?;
        let pipes = (
            ChildStdin::from_std(OwnedFd::from(stdin).into())?,
            ChildStdout::from_std(OwnedFd::from(stdout).into())?,
            ChildStderr::from_std(OwnedFd::from(stderr).into())?,
        );
        let lifeline = Lifeline::new(ours)?;

        // This path still leads to the running program after an upgrade has replaced its file.
        let mut command = Command::new("/proc/self/exe");
        command.arg0(OsStr::from_bytes(NAME.to_bytes())).arg(SUBCOMMAND).env_clear();
        command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null());
        let (process, enrolment) = Enrolment::spawn(&mut command)?;
        let descriptor_limit = UNTUNED.get().and_then(|untuned| untuned.descriptor_limit);
        let order = Some(Order { launch, descriptor_limit });
        Ok((Self { process, enrolment, lifeline, order, status: None }, pipes))
    }

    pub async fn start(&mut self) -> io::Result<()> {
        if let Some(order) = self.order.take() {
            self.lifeline.send(&order).await.map_err(|_| lost())?;
        }
        match self.lifeline.receive().await {
            Some(Report::Started) => Ok(()),
            Some(Report::Failed(cause)) => Err(io::Error::other(cause)),
            _ => Err(lost()),
        }
    }

    /// The server's status, not the keeper's.
    pub async fn exited(&mut self) -> io::Result<ExitStatus> {
        if self.status.is_none()
            && let Some(Report::Exited(raw)) = self.lifeline.receive().await
        {
            self.status = Some(ExitStatus::from_raw(raw));
        }
        self.status.ok_or_else(lost)
    }

    pub async fn end(mut self) {
        self.lifeline.let_go().await;
        let emptied = async {
            while let Some(report) = self.lifeline.receive().await {
                if matches!(report, Report::Emptied) {
                    return true;
                }
            }
            false
        };
        let emptied = timeout(AFTER_END_OF_INPUT + AFTER_TERM + SLACK, emptied).await;
        if emptied.is_err() {
            let _ = self.process.start_kill();
        }
        let _ = self.process.wait().await;
        if emptied != Ok(true) {
            self.enrolment.end_strays().await;
        }
    }
}

fn lost() -> io::Error {
    io::Error::other("its keeper process was killed")
}
