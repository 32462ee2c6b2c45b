//! The keeper's own process.

use std::{
    io::{self, Write},
    os::fd::{AsFd, OwnedFd},
    process::ExitCode,
    time::Duration,
};

use rustix::{
    process::{
        Pid, Resource, Rlimit, Signal, WaitOptions, getpid, getrlimit, set_child_subreaper,
        setrlimit, setsid, wait,
    },
    thread::{disable_transparent_huge_pages, set_name},
};
use tokio::{
    signal::unix::{self, SignalKind, signal},
    time::timeout,
};

use super::{
    NAME, SUBCOMMAND,
    lifeline::{Lifeline, Order, Report, receive_pipes},
    tree::Tree,
};
use crate::transport::stdio::{AFTER_END_OF_INPUT, AFTER_TERM, LAST_WORDS, sandbox};

pub(super) fn main() -> ExitCode {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let Err(error) = runtime.and_then(|runtime| runtime.block_on(keep())) else {
        return ExitCode::SUCCESS;
    };
    let _ = writeln!(io::stderr(), "error: `{SUBCOMMAND}`, which only the gateway runs: {error}");
    ExitCode::FAILURE
}

async fn keep() -> io::Result<()> {
    let pipes = receive_pipes(io::stdin())?;
    let mut lifeline = Lifeline::new(io::stdin().as_fd().try_clone_to_owned()?.into())?;
    let deaths = signal(SignalKind::child())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut hangup = signal(SignalKind::hangup())?;

    let Some(order) = lifeline.receive().await else { return Ok(()) };
    let started = start(order, pipes);
    let report =
        started.as_ref().map_or_else(|e| Report::Failed(e.to_string()), |_| Report::Started);
    // The gateway may be gone at any time, and the job is the same.
    let _ = lifeline.send(&report).await;
    let mut children = Children { server: started.ok(), deaths, lifeline };

    while children.reap().await && children.server.is_some() {
        tokio::select! {
            _ = children.deaths.recv() => continue,
            _ = children.lifeline.receive::<()>() => {
                let _ = timeout(AFTER_END_OF_INPUT, children.server_gone()).await;
            }
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
            _ = hangup.recv() => {}
        }
        break;
    }
    children.end().await;
    let _ = children.lifeline.send(&Report::Emptied).await;
    Ok(())
}

fn start(order: Order, [stdin, stdout, stderr]: [OwnedFd; 3]) -> io::Result<Pid> {
    // Out of reach of the gateway's terminal, and of signals to its process group.
    setsid()?;
    set_child_subreaper(Some(getpid()))?;
    let _ = set_name(NAME);
    // Undo the gateway's tuning, which children would inherit.
    let _ = disable_transparent_huge_pages(false);
    let limit = Rlimit { current: order.descriptor_limit, ..getrlimit(Resource::Nofile) };
    let _ = setrlimit(Resource::Nofile, limit);

    // The keeper itself stays outside, where it can read `/proc` and the server cannot signal it.
    let server = sandbox::confined(&order.launch, |mut command| {
        command.stdin(stdin).stdout(stdout).stderr(stderr).spawn()
    })?;
    Ok(Pid::from_child(&server))
}

struct Children {
    /// `None` once it is reaped.
    server: Option<Pid>,
    deaths: unix::Signal,
    lifeline: Lifeline,
}

impl Children {
    /// Reaps the dead, and says whether any live. With no child there is no descendant.
    async fn reap(&mut self) -> bool {
        loop {
            match wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) if self.server == Some(pid) => {
                    self.server = None;
                    let _ = self.lifeline.send(&Report::Exited(status.as_raw())).await;
                }
                Ok(Some(_)) => {}
                Ok(None) => return true,
                Err(_) => return false,
            }
        }
    }

    async fn server_gone(&mut self) {
        while self.reap().await && self.server.is_some() {
            self.deaths.recv().await;
        }
    }

    async fn gone_within(&mut self, patience: Duration) -> bool {
        let gone = async {
            while self.reap().await {
                self.deaths.recv().await;
            }
        };
        timeout(patience, gone).await.is_ok()
    }

    async fn end(&mut self) {
        // Something like `tee` may still be passing on what the server wrote last.
        if self.server.is_none() && self.gone_within(LAST_WORDS).await {
            return;
        }
        signal_descendants(Signal::TERM);
        let (mut patience, mut next) = (AFTER_TERM, Duration::from_millis(10));
        // A process may fork between being listed and being killed.
        while !self.gone_within(patience).await {
            signal_descendants(Signal::KILL);
            (patience, next) = (next, AFTER_TERM.min(next * 2));
        }
    }
}

fn signal_descendants(signal: Signal) {
    let tree = Tree::read();
    tree.signal(tree.children(getpid()).map(|child| child.pid), signal);
}
