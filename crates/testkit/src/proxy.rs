//! The network between the gateway and a server.

use std::net::{Ipv4Addr, SocketAddr};

use tokio::{
    io::{self, AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpSocket, TcpStream},
};

use crate::{Journal, Mock};

/// A reserved name that no resolver knows. Only a [`Proxy`] leads there.
pub const PROXIED_HOST: &str = "mcp.test";

/// A forward proxy that takes every request, tunnelled or not, to one mock.
pub struct Proxy {
    address: SocketAddr,
    /// The head of the first request on each connection.
    pub requests: Journal<String>,
}

impl Proxy {
    pub fn to(mock: &Mock) -> Self {
        let (listener, address) = listen();
        let (target, requests) = (mock.address(), Journal::default());
        let journal = requests.clone();
        tokio::spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                tokio::spawn(relay(socket, target, journal.clone()));
            }
        });
        Self { address, requests }
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }
}

async fn relay(socket: TcpStream, target: SocketAddr, journal: Journal<String>) -> io::Result<()> {
    let mut client = BufReader::new(socket);
    let mut head = String::new();
    while client.read_line(&mut head).await? > "\r\n".len() {}
    journal.record(head.clone());
    let mut server = TcpStream::connect(target).await?;
    if head.starts_with("CONNECT ") {
        client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n").await?;
    } else {
        server.write_all(head.as_bytes()).await?;
    }
    io::copy_bidirectional(&mut client, &mut server).await.map(drop)
}

/// A port that refuses connections, and that nothing else can take meanwhile.
pub struct ClosedPort(TcpSocket);

impl ClosedPort {
    pub fn reserve() -> Self {
        let socket = TcpSocket::new_v4().expect("a socket");
        socket.bind((Ipv4Addr::LOCALHOST, 0).into()).expect("a free port");
        Self(socket)
    }

    fn address(&self) -> SocketAddr {
        self.0.local_addr().expect("a bound socket")
    }

    pub fn url(&self) -> String {
        format!("http://{}/mcp", self.address())
    }
}

pub(crate) fn listen() -> (TcpListener, SocketAddr) {
    let port = ClosedPort::reserve();
    let address = port.address();
    (port.0.listen(1024).expect("a listener"), address)
}
