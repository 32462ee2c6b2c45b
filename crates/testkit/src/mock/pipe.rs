//! The `mock-server` program: a pipe between its standard streams and a mock in the test's process.
//!
//! It connects to the address in its first argument and sends a line about itself, then its input.
//! What comes back is orders, one JSON line each. It exits when the test goes, so it cannot leak.

use std::{
    collections::BTreeMap,
    env,
    path::PathBuf,
    process::{self, Stdio},
    sync::atomic::{AtomicBool, Ordering},
};

use serde::{Deserialize, Serialize};
use tokio::{
    io::{self, AsyncBufReadExt, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader},
    net::{
        TcpStream,
        tcp::{OwnedReadHalf, OwnedWriteHalf},
    },
    signal::unix::{SignalKind, signal},
};

const GRANDCHILD: &str = "--grandchild";

static LINGERS: AtomicBool = AtomicBool::new(false);
static DEAF: AtomicBool = AtomicBool::new(false);

/// How a process was started.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Launch {
    pub pid: u32,
    /// Those after the mock's address.
    pub args: Vec<String>,
    pub cwd: PathBuf,
    pub env: BTreeMap<String, String>,
    pub is_grandchild: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Order {
    /// This many bytes follow.
    Stdout(u64),
    Stderr(String),
    Exit(i32),
    StopReading,
    IgnoreEndOfInput,
    IgnoreTerm,
    SpawnGrandchild,
}

#[tokio::main(flavor = "current_thread")]
pub async fn main() -> io::Result<()> {
    let mut args = env::args().skip(1);
    let address = args.next().ok_or_else(|| io::Error::other("usage: mock-server ADDRESS"))?;
    let args: Vec<_> = args.collect();
    let is_grandchild = args == [GRANDCHILD];
    if is_grandchild {
        ignore_term()?;
    }
    let (cwd, env) = (env::current_dir()?, env::vars().collect());
    let launch = Launch { pid: process::id(), args, cwd, env, is_grandchild };

    let socket = TcpStream::connect(&address).await?;
    socket.set_nodelay(true)?;
    let (orders, mut test) = socket.into_split();
    test.write_all(format!("{}\n", serde_json::to_string(&launch)?).as_bytes()).await?;
    if !is_grandchild {
        tokio::spawn(forward_input(test));
    }
    // Returning would wait for the thread that is blocked on stdin.
    process::exit(obey(orders, &address).await.unwrap_or(1))
}

async fn forward_input(mut test: OwnedWriteHalf) -> io::Result<()> {
    let (mut input, mut buffer) = (io::stdin(), vec![0; 64 << 10]);
    loop {
        let count = input.read(&mut buffer).await?;
        if DEAF.load(Ordering::Relaxed) {
            return std::future::pending().await;
        }
        match count {
            0 if LINGERS.load(Ordering::Relaxed) => return Ok(()),
            0 => process::exit(0),
            _ => test.write_all(&buffer[..count]).await?,
        }
    }
}

/// Returns the exit code.
async fn obey(orders: OwnedReadHalf, address: &str) -> io::Result<i32> {
    let mut orders = BufReader::with_capacity(64 << 10, orders);
    loop {
        let mut line = String::new();
        orders.read_line(&mut line).await?;
        match serde_json::from_str(&line)? {
            Order::Stdout(count) => copy((&mut orders).take(count), io::stdout()).await?,
            Order::Stderr(text) => copy(text.as_bytes(), io::stderr()).await?,
            Order::Exit(code) => return Ok(code),
            Order::StopReading => DEAF.store(true, Ordering::Relaxed),
            Order::IgnoreEndOfInput => LINGERS.store(true, Ordering::Relaxed),
            Order::IgnoreTerm => ignore_term()?,
            Order::SpawnGrandchild => {
                let mut command = tokio::process::Command::new(env::current_exe()?);
                command.args([address, GRANDCHILD]).stdin(Stdio::null()).spawn()?;
            }
        }
    }
}

async fn copy(
    mut from: impl io::AsyncBufRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
) -> io::Result<()> {
    io::copy_buf(&mut from, &mut to).await.map(drop)
}

/// The handler stays for the life of the process.
fn ignore_term() -> io::Result<()> {
    signal(SignalKind::terminate()).map(drop)
}
