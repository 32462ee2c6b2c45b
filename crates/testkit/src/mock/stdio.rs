//! The test's end of a `mock-server` process.

use std::{ops::Deref, sync::Arc};

use bytes::Bytes;
use http::HeaderMap;
use tokio::{
    io::{self, AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::{TcpStream, tcp::OwnedWriteHalf},
    sync::mpsc::UnboundedReceiver,
};

use super::{
    Connection, Mock, Received,
    connection::{Frame, Outlet},
    pipe::{Launch, Order},
};
use crate::{Message, eventually};

/// A process that the gateway started. Orders take effect in sequence with its replies.
#[derive(Clone)]
pub struct Process {
    launch: Arc<Launch>,
    outlet: Outlet,
}

impl Deref for Process {
    type Target = Launch;

    fn deref(&self) -> &Launch {
        &self.launch
    }
}

impl Process {
    pub fn write_stdout(&self, bytes: impl Into<Bytes>) {
        self.outlet.send(Frame::Bytes(bytes.into()));
    }

    pub fn write_stderr(&self, text: &str) {
        self.order(Order::Stderr(text.into()));
    }

    pub fn exit(&self, code: i32) {
        self.order(Order::Exit(code));
    }

    pub fn stop_reading(&self) {
        self.order(Order::StopReading);
    }

    pub fn ignore_end_of_input(&self) {
        self.order(Order::IgnoreEndOfInput);
    }

    pub fn ignore_term(&self) {
        self.order(Order::IgnoreTerm);
    }

    /// Starts a child that only `SIGKILL` or the end of the test stops.
    pub fn spawn_grandchild(&self) {
        self.order(Order::SpawnGrandchild);
    }

    fn order(&self, order: Order) {
        self.outlet.send(Frame::Order(order));
    }

    /// A zombie does not count: an orphan stays one where nothing reaps.
    #[cfg(target_os = "linux")]
    pub fn is_running(&self) -> bool {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", self.pid));
        stat.is_ok_and(|stat| !stat.contains(") Z "))
    }

    #[cfg(not(target_os = "linux"))]
    pub fn is_running(&self) -> bool {
        let pid = rustix::process::Pid::from_raw(self.pid.cast_signed());
        pid.is_some_and(|pid| rustix::process::test_kill_process(pid).is_ok())
    }

    pub async fn ended(&self) {
        eventually(&format!("process {} to end", self.pid), async || !self.is_running()).await;
    }
}

pub(super) async fn serve(mock: Mock, socket: TcpStream) {
    let (input, output) = socket.into_split();
    let mut lines = BufReader::with_capacity(64 << 10, input).lines();
    let Ok(Some(launch)) = lines.next_line().await else { return };
    let launch = serde_json::from_str(&launch).expect("the pipe's first line");
    let (outlet, frames) = Outlet::new();
    tokio::spawn(write(frames, output));
    let process = Process { launch, outlet: outlet.clone() };
    mock.processes.record(process.clone());
    if process.is_grandchild {
        return;
    }
    if mock.script.lock().down {
        return process.exit(1);
    }
    let on_start = mock.script.lock().on_start.clone();
    if let Some(steer) = on_start {
        steer(&process);
    }

    let connection = Connection::new(Some(process));
    connection.state.lock().push = Some(outlet.clone());
    mock.connections.record(connection.clone());
    while let Ok(Some(line)) = lines.next_line().await {
        let (message, connection) = (Message::new(&line), connection.clone());
        mock.receive(Received { message, headers: HeaderMap::new(), connection }, outlet.clone());
    }
    connection.over.cancel();
}

async fn write(mut frames: UnboundedReceiver<Frame>, mut pipe: OwnedWriteHalf) -> io::Result<()> {
    while let Some(frame) = frames.recv().await {
        let print = |bytes: Bytes| (Order::Stdout(bytes.len() as u64), bytes);
        let (order, bytes) = match frame {
            Frame::Message(text) | Frame::Reply(text) => print((text + "\n").into()),
            Frame::Bytes(bytes) => print(bytes),
            Frame::Order(order) => (order, Bytes::new()),
            Frame::Cut => (Order::Exit(1), Bytes::new()),
        };
        pipe.write_all(format!("{}\n", serde_json::to_string(&order)?).as_bytes()).await?;
        pipe.write_all(&bytes).await?;
    }
    Ok(())
}
