//! The gateway as a real process.

mod api;
mod setup;

use std::{
    io::{BufRead, BufReader, Read},
    process::{Child, ExitStatus},
    thread,
};

pub use api::Api;
use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process};
pub use setup::{ADMIN, ALICE, BOB, Output, Setup};

use crate::{Client, Journal, Request, Revision, eventually};

const LISTENING: &str = "Trunkline is listening on ";

/// Dropping it kills the process, and prints its log if the test is failing.
pub struct Gateway {
    pub setup: Setup,
    /// The lines of stdout and stderr.
    pub output: Journal<String>,
    origin: String,
    args: Vec<String>,
    process: Mutex<Child>,
}

impl Gateway {
    /// Runs a command that serves, and waits until it says where.
    pub async fn spawn(setup: Setup, args: &[&str]) -> Self {
        let mut process = setup.command(args).spawn().expect("the gateway's binary");
        let output = Journal::default();
        capture(process.stdout.take().expect("a pipe"), output.clone());
        capture(process.stderr.take().expect("a pipe"), output.clone());
        let args = args.iter().map(|arg| arg.to_string()).collect();
        let mut gateway =
            Self { setup, output, origin: String::new(), args, process: process.into() };
        let line = tokio::select! {
            line = gateway.output.first("the gateway to listen", |line| line.starts_with(LISTENING)) => line,
            status = gateway.exited() => panic!("the gateway did not start: {status}"),
        };
        gateway.origin = line[LISTENING.len()..].trim_end_matches("/mcp").into();
        gateway
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.origin)
    }

    /// A request with no credential.
    pub fn get(&self, path: &str) -> Request {
        Request::new("GET", &self.url(path))
    }

    pub async fn ready(&self) {
        eventually("/ready", async || self.get("/ready").send().await.status == 200).await;
    }

    /// A client of `/mcp` that has sent nothing yet.
    pub fn unconnected(&self, key: &str, revision: Revision) -> Client {
        Client::new(&self.url("/mcp"), key, revision)
    }

    pub async fn client(&self, key: &str, revision: Revision) -> Client {
        self.unconnected(key, revision).connect().await
    }

    /// Runs a command against this gateway, as the admin.
    pub async fn run(&self, args: &[&str]) -> Output {
        let setup = self.setup.clone().env("TRUNKLINE_URL", self.url("/mcp"));
        setup.env("TRUNKLINE_KEY", ADMIN).run(args).await
    }

    pub fn log(&self) -> String {
        self.output.all().join("\n")
    }

    /// Waits for a line of output that holds all of these.
    pub async fn logs(&self, parts: &[&str]) -> String {
        let what = format!("{parts:?} in the log");
        self.output.first(&what, |line| parts.iter().all(|part| line.contains(part))).await
    }

    pub fn pid(&self) -> u32 {
        self.process.lock().id()
    }

    pub fn signal(&self, signal: Signal) {
        assert_eq!(self.status(), None, "the gateway has already exited");
        kill_process(Pid::from_child(&self.process.lock()), signal).expect("our own child");
    }

    fn status(&self) -> Option<ExitStatus> {
        self.process.lock().try_wait().expect("our own child")
    }

    pub async fn exited(&self) -> ExitStatus {
        eventually("the gateway to exit", async || self.status().is_some()).await;
        self.status().expect("it has exited")
    }

    /// Sends `SIGTERM`, and expects a clean exit.
    pub async fn stop(&self) {
        self.signal(Signal::TERM);
        let status = self.exited().await;
        assert!(status.success(), "the gateway stopped with {status}");
    }

    /// Stops it and starts another on the same files. The port changes.
    pub async fn restart(self) -> Self {
        self.stop().await;
        let args: Vec<_> = self.args.iter().map(String::as_str).collect();
        let next = Self::spawn(self.setup.clone(), &args).await;
        next.ready().await;
        next
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        let process = self.process.get_mut();
        process.kill().and_then(|()| process.wait()).ok();
        if thread::panicking() {
            eprintln!("---- the gateway's log ----\n{}", self.log());
        } else {
            let log = self.log();
            assert!(!log.contains("panicked at"), "the gateway panicked:\n{log}");
        }
    }
}

fn capture(stream: impl Read + Send + 'static, journal: Journal<String>) {
    thread::spawn(move || {
        for line in BufReader::new(stream).split(b'\n').map_while(Result::ok) {
            journal.record(String::from_utf8_lossy(&line).into());
        }
    });
}
