//! A server as a child process: one message a line on its standard input and output.

mod group;
mod input;
mod stderr;

use std::{ffi::OsString, path::PathBuf, pin::pin, process::Stdio, sync::Arc, time::Duration};

use bytes::BytesMut;
use tokio::{
    io::AsyncReadExt,
    process::{ChildStderr, ChildStdin, ChildStdout, Command},
    time::timeout,
};
use tokio_util::sync::CancellationToken;
use wire::{Line, LineSplitter};

use self::group::Group;
pub(crate) use self::{input::Input, stderr::Tail};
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

/// What to run, with every variable expanded.
pub(crate) struct Program {
    pub command: String,
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
    pub cwd: Option<PathBuf>,
}

pub(crate) struct Process {
    group: Group,
    pipes: (ChildStdin, ChildStdout, ChildStderr),
    input: Input,
    limit: usize,
}

pub(crate) fn spawn(program: &Program, limit: usize) -> Result<(Input, Process), Fault> {
    let mut command = Command::new(&program.command);
    command.args(&program.args).env_clear();
    command.envs(std::env::vars_os().filter(|(name, _)| is_inherited(name)));
    command.envs(program.env.iter().map(|(name, value)| (name, value)));
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    if let Some(cwd) = &program.cwd {
        // Otherwise the error would blame the command.
        if !cwd.is_dir() {
            return Err(Fault::Unavailable(format!("its cwd {cwd:?} is not a folder")));
        }
        command.current_dir(cwd);
    }
    // A whole command line typed as the command may hold a secret.
    let name = program.command.split(' ').next().unwrap_or_default();
    let (group, pipes) = Group::spawn(command)
        .map_err(|error| Fault::Unavailable(format!("cannot run {name:?}: {error}")))?;
    let input = Input::new(limit);
    Ok((input.clone(), Process { group, pipes, input, limit }))
}

fn is_inherited(name: &OsString) -> bool {
    name.to_str().is_some_and(|name| BASE_ENVIRONMENT.contains(&name) || name.starts_with("LC_"))
}

impl Process {
    /// Moves messages until the process ends or `stop` says so, and returns once it is reaped.
    pub async fn run(self, inbox: Arc<dyn Inbox>, stop: CancellationToken, tail: Arc<Tail>) {
        let Self { mut group, pipes: (stdin, stdout, stderr), input, limit } = self;
        // A task of its own keeps the reader's wake-ups from polling anything else.
        let (reading, writing) = (read(stdout, limit, inbox.clone()), input.write_to(stdin));
        let mut reader = tokio::spawn(tracing::Instrument::in_current_span(reading));
        let mut writer = tokio::spawn(writing);
        let mut draining = pin!(futures_util::future::maybe_done(tail.drain(stderr)));

        let ended = async {
            tokio::select! {
                _ = group.exited() => drop(timeout(LAST_WORDS, &mut reader).await),
                _ = &mut reader => {}
                _ = &mut writer => drop(timeout(LAST_WORDS, &mut reader).await),
            }
            match timeout(LAST_WORDS, group.exited()).await {
                Ok(Ok(status)) => format!("its process ended ({status})"),
                _ => "its process closed its input or output".to_owned(),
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
        beside(group.end(), &mut draining).await;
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
    let mut lines = LineSplitter::new(limit);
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
                Line::TooLong { head, tail } => {
                    incoming::deliver_oversized(&head, &tail, limit, &*inbox);
                }
            }
        }
    }
}
