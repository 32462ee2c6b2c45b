//! What the gateway needs of the operating system: threads, descriptors and signals.

use std::{io, time::Duration};

use rustix::process::{Resource, Rlimit, WaitOptions, getpid, getrlimit, setrlimit, wait};
use tokio::{
    runtime::Builder,
    signal::unix::{Signal, SignalKind, signal},
};

use crate::error::Error;

/// Without a keeper servers inherit the limit, and some loop over all of it, so not the maximum.
const DESCRIPTORS: u64 = if cfg!(target_os = "macos") { 10_240 } else { 65_536 };

/// Runs `work`, then drops every task that is left.
pub fn block_on(work: impl Future<Output = Result<(), Error>>) -> Result<(), Error> {
    // On one core, work stealing is all cost.
    let mut builder = match std::thread::available_parallelism().map(usize::from) {
        Ok(1) => Builder::new_current_thread(),
        _ => Builder::new_multi_thread(),
    };
    let runtime = builder.enable_all().build().map_err(Error::io("start the runtime"))?;
    if getpid().is_init() {
        runtime.spawn(reap_orphans());
    }
    let outcome = runtime.block_on(work);
    // A blocking call, such as a name lookup that hangs, must not hold up the exit.
    runtime.shutdown_timeout(Duration::from_millis(500));
    outcome
}

/// The first process of a container inherits every orphan in it, such as a health check's.
async fn reap_orphans() -> io::Result<()> {
    let mut deaths = signal(SignalKind::child())?;
    loop {
        while let Ok(Some(_)) = wait(WaitOptions::NOHANG) {}
        deaths.recv().await;
    }
}

/// The usual soft limit of 1,024 is less than a team's open streams.
pub fn raise_descriptor_limit() {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = maximum.map_or(DESCRIPTORS, |maximum| maximum.min(DESCRIPTORS));
    if current.is_some_and(|current| current < wanted)
        && let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum })
    {
        tracing::warn!(%error, "cannot raise the limit on open files");
    }
}

/// Makes a write past `ulimit -f` fail as on a full disk. By default it kills the process.
pub fn survive_file_size_limit() -> io::Result<()> {
    // The handler outlasts the stream.
    signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw())).map(drop)
}

/// SIGTERM and SIGINT, caught from the moment this is made.
pub struct StopSignals {
    terminate: Signal,
    interrupt: Signal,
}

impl StopSignals {
    pub fn catch() -> io::Result<Self> {
        Ok(Self {
            terminate: signal(SignalKind::terminate())?,
            interrupt: signal(SignalKind::interrupt())?,
        })
    }

    /// Drops `work` at the first signal.
    pub async fn unless_stopped<T>(&mut self, work: impl Future<Output = T>) -> Result<T, Error> {
        tokio::select! {
            done = work => Ok(done),
            () = self.next() => Err(Error::Cancelled),
        }
    }

    pub async fn next(&mut self) {
        tokio::select! {
            _ = self.terminate.recv() => {}
            _ = self.interrupt.recv() => {}
        }
    }
}
