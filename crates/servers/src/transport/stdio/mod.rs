//! A server as a child process: one message a line on its standard input and output.

mod family;
mod group;
mod input;
#[cfg(target_os = "linux")]
mod keeper;
mod launch;
mod sandbox;
mod stderr;

use std::{io, path::PathBuf, pin::pin, sync::Arc, time::Duration};

use bytes::BytesMut;
use tokio::{
    io::AsyncReadExt,
    process::{ChildStderr, ChildStdin, ChildStdout},
    task::coop::consume_budget,
    time::timeout,
};
use tokio_util::sync::CancellationToken;
use wire::{Line, LineSplitter};

use self::{family::Family, launch::Launch};
pub use self::{
    family::run_if_keeper,
    sandbox::{Register, SandboxReport},
};
pub(crate) use self::{
    input::Input,
    sandbox::{Paths, Sandbox},
    stderr::Tail,
};
use super::{Inbox, incoming};
use crate::fault::Fault;

/// The variables of the gateway's environment that a child inherits, beside every `LC_*`.
#[rustfmt::skip]
pub const BASE_ENVIRONMENT: &[&str] = &[
    "PATH", "HOME", "USER", "LOGNAME", "SHELL",
    "TMPDIR", "TMP", "TEMP",
    "LANG", "LANGUAGE", "TZ",
    "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY",
    "http_proxy", "https_proxy", "all_proxy", "no_proxy",
    "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE",
];

const READ_SIZE: usize = 64 << 10;

/// How long the exit status and the last output may trail one another.
const LAST_WORDS: Duration = Duration::from_millis(200);

/// How long a server has to stop before `SIGTERM`, and then before `SIGKILL`.
const AFTER_END_OF_INPUT: Duration = Duration::from_secs(1);
const AFTER_TERM: Duration = Duration::from_secs(2);

type Pipes = (ChildStdin, ChildStdout, ChildStderr);

/// What to run, with every variable expanded.
pub(crate) struct Program {
    pub command: String,
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
    pub cwd: Option<PathBuf>,
    pub sandbox: Option<Sandbox>,
}

pub(crate) struct Process {
    name: String,
    family: Family,
    /// If it has a sandbox.
    entry: Option<Arc<sandbox::Entry>>,
    pipes: Pipes,
    input: Input,
    limit: usize,
}

pub(crate) fn spawn(
    server: &str,
    program: &Program,
    register: &Register,
    limit: usize,
) -> Result<(Input, Process), Fault> {
    // Otherwise the error would blame the command.
    if let Some(cwd) = program.cwd.as_ref().filter(|cwd| !cwd.is_dir()) {
        return Err(Fault::Unavailable(format!("its cwd {cwd:?} is not a folder")));
    }
    // A whole command line typed as the command may hold a secret.
    let name = program.command.split(' ').next().unwrap_or_default().to_owned();
    let mut launch = Launch::new(program);
    let entry = launch.sandbox.as_mut().map(|sandbox| register.enter(server, sandbox));
    let (family, pipes) = Family::spawn(launch).map_err(|error| cannot_run(&name, &error))?;
    let input = Input::new(limit);
    Ok((input.clone(), Process { name, family, entry, pipes, input, limit }))
}

fn cannot_run(name: &str, error: &io::Error) -> Fault {
    Fault::Unavailable(format!("cannot run {name:?}: {error}"))
}

impl Process {
    /// Moves messages until the process ends or `stop` says so, and returns once it is reaped.
    pub async fn run(self, inbox: Arc<dyn Inbox>, stop: CancellationToken, tail: Arc<Tail>) {
        let Self { name, mut family, entry, pipes: (stdin, stdout, stderr), input, limit } = self;
        let started = stop.run_until_cancelled(family.start()).await;
        entry.iter().for_each(|entry| entry.note_built());
        if let Some(Err(error)) = started {
            inbox.close(cannot_run(&name, &error));
            return family.end().await;
        }
        // A task of its own keeps the reader's wake-ups from polling anything else.
        let (reading, writing) = (read(stdout, limit, inbox.clone()), input.write_to(stdin));
        let mut reader = tokio::spawn(tracing::Instrument::in_current_span(reading));
        let mut writer = tokio::spawn(writing);
        let mut draining = pin!(futures_util::future::maybe_done(tail.drain(stderr)));

        let ended = async {
            tokio::select! {
                _ = family.exited() => drop(timeout(LAST_WORDS, &mut reader).await),
                _ = &mut reader => {}
                _ = &mut writer => drop(timeout(LAST_WORDS, &mut reader).await),
            }
            match timeout(LAST_WORDS, family.exited()).await {
                Ok(Ok(status)) => format!("its process ended ({status})"),
                Ok(Err(error)) => error.to_string(),
                Err(_) => "its process closed its input or output".to_owned(),
            }
        };
        if let Some(cause) = beside(stop.run_until_cancelled(ended), &mut draining).await {
            let _ = timeout(LAST_WORDS / 4, &mut draining).await;
            tracing::debug!(stderr = ?tail.text(), "{cause}");
            inbox.close(Fault::Lost(cause));
        } else {
            tracing::debug!(stderr = ?tail.text(), "stopping its process");
        }
        writer.abort();
        beside(family.end(), &mut draining).await;
        reader.abort();
    }
}

/// Runs `main` to its end, and `side` for as long as that takes.
async fn beside<T>(main: impl Future<Output = T>, side: impl Future) -> T {
    let side = async {
        side.await;
        std::future::pending().await
    };
    tokio::select! {
        done = main => done,
        never = side => never,
    }
}

async fn read(mut stdout: ChildStdout, limit: usize, inbox: Arc<dyn Inbox>) {
    let mut lines = LineSplitter::new(limit).sent_by(inbox.account());
    let mut buffer = BytesMut::new();
    loop {
        if buffer.capacity() < READ_SIZE / 8 {
            buffer.reserve(READ_SIZE);
        }
        if !matches!(stdout.read_buf(&mut buffer).await, Ok(1..)) {
            return;
        }
        lines.push(buffer.split().freeze());
        while let Some(line) = lines.next_line() {
            match line {
                Line::Whole(line) => incoming::deliver(line, &*inbox),
                Line::TooLong(message) => {
                    incoming::deliver_oversized(&message, limit, &*inbox);
                }
            }
            // One read may hold thousands of lines, and other tasks need their turn.
            consume_budget().await;
        }
    }
}
