//! What is measured: nginx, Trunkline, or a gateway that someone else started.

pub mod gateway;
pub mod nginx;
mod rules;

use std::{
    fs::{self, File},
    net::{SocketAddr, TcpListener},
    path::Path,
    process::{Child, Command, ExitStatus, Stdio},
    time::{Duration, Instant},
};

use http::Uri;
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;
use tokio::net::TcpStream;

use crate::{
    Result,
    load::Target,
    machine::{self, Cores},
};
pub use {gateway::start as start_gateway, nginx::start as start_nginx};

const POLL: Duration = Duration::from_millis(10);
const STOP_WITHIN: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub struct Subject {
    pub target: Target,
    pub pid: u32,
}

impl Subject {
    pub fn other(url: &Uri, pid: u32, key: Option<String>, cores: Cores) -> Result<Self> {
        let address = url
            .authority()
            .and_then(|authority| authority.as_str().parse::<SocketAddr>().ok())
            .filter(|address| address.ip().is_loopback() && url.scheme_str() == Some("http"))
            .ok_or("--url must look like http://127.0.0.1:PORT/PATH")?;
        let process = Pid::from_raw(pid.try_into()?).ok_or("--pid cannot be 0")?;
        let allowed = machine::allowed_cores(Some(process))
            .map_err(|error| format!("process {pid}: {error}"))?;
        if allowed != [cores.subject] {
            return Err(format!("start the gateway with `taskset -c {}`", cores.subject).into());
        }
        Ok(Self { target: Target { address, path: url.path().parse()?, key, tls: None }, pid })
    }
}

/// A subject that the benchmark started, and stops when this is dropped.
pub struct Started {
    pub subject: Subject,
    child: Child,
    folder: TempDir,
}

impl Started {
    /// Where its config is.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    async fn spawn(
        command: &mut Command,
        cores: &[usize],
        folder: TempDir,
        target: Target,
    ) -> Result<Self> {
        let log = File::create(folder.path().join("log"))?;
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log);
        let child = machine::spawn_on(command, cores)?;
        let mut started = Self { subject: Subject { target, pid: child.id() }, child, folder };
        while TcpStream::connect(started.subject.target.address).await.is_err() {
            if let Some(status) = started.child.try_wait()? {
                let (program, log) = (command.get_program(), started.log());
                return Err(format!("{program:?} ended ({status})\n{log}").into());
            }
            tokio::time::sleep(POLL).await;
        }
        Ok(started)
    }

    pub async fn end(&mut self, signal: Signal) -> Result<ExitStatus> {
        kill_process(Pid::from_child(&self.child), signal)?;
        loop {
            match self.child.try_wait()? {
                Some(status) => return Ok(status),
                None => tokio::time::sleep(POLL).await,
            }
        }
    }

    /// The last lines of what it wrote to stderr.
    pub fn log(&self) -> String {
        let log = fs::read_to_string(self.folder.path().join("log")).unwrap_or_default();
        let lines: Vec<_> = log.lines().filter(|line| !line.contains(nginx::REFUSED)).collect();
        lines[lines.len().saturating_sub(20)..].join("\n")
    }
}

impl Drop for Started {
    fn drop(&mut self) {
        let runs = |child: &mut Child| matches!(child.try_wait(), Ok(None));
        // Asked first, so that it stops its own servers.
        if runs(&mut self.child) {
            let _ = kill_process(Pid::from_child(&self.child), Signal::TERM);
        }
        let asked = Instant::now();
        while runs(&mut self.child) && asked.elapsed() < STOP_WITHIN {
            std::thread::sleep(POLL);
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// nginx cannot be told to pick a port itself.
fn free_address() -> Result<SocketAddr> {
    Ok(TcpListener::bind("127.0.0.1:0")?.local_addr()?)
}
