//! The HTTP server. It sits on hyper directly, so that a call pays for no router or middleware.

mod lasting;
mod prefix;
mod routes;
mod tls;

use std::{
    convert::Infallible,
    future::{pending, poll_fn, ready},
    io::{self, ErrorKind},
    net::SocketAddr,
    pin::pin,
    sync::Arc,
    task::Poll,
    time::Duration,
};

use futures_util::{FutureExt, future::Either};
use gateway::{Gateway, Place};
use http::{Request, Response};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use parking_lot::Mutex;
use rustix::net::sockopt;
use rustls::ServerConfig;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpSocket, TcpStream},
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use url::Url;

use self::{
    routes::{Body, Routes, Terms},
    tls::Opened,
};
use crate::error::Error;

/// How long a connection over the limit gets to hear so.
const SURPLUS_TIMEOUT: Duration = Duration::from_secs(2);
/// Headers that are too large by less than this are read, so that the refusal can say why.
const HEADER_SLACK: usize = 32 << 10;
/// After a restart, every client reconnects at once.
const BACKLOG: u32 = 4096;
const FIRST_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// Returns the address too, which tells the port where the system picked it.
pub fn bind(address: SocketAddr) -> Result<(TcpListener, SocketAddr), Error> {
    let bind = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        let bound = socket.local_addr()?;
        Ok((socket.listen(BACKLOG)?, bound))
    };
    bind().map_err(|error: io::Error| match error.kind() {
        ErrorKind::AddrInUse => Error::AddressInUse(address),
        _ => Error::io(format!("listen on {address}"))(error),
    })
}

/// How a browser on this machine reaches an address that the gateway listens on.
pub fn local_url(address: SocketAddr) -> Url {
    let host = if address.ip().is_unspecified() {
        format!("localhost:{}", address.port())
    } else {
        address.to_string()
    };
    Url::parse(&format!("http://{host}/")).expect("a socket address is a valid authority")
}

#[derive(Clone, Default)]
pub struct Listener {
    refusing: CancellationToken,
    closing: CancellationToken,
    tasks: TaskTracker,
}

impl Listener {
    pub fn start(socket: TcpListener, gateway: &Arc<Gateway>) -> Self {
        let listener = Self::default();
        listener.tasks.spawn(listener.clone().accept_all(
            socket,
            gateway.clone(),
            Routes::new(gateway),
        ));
        listener
    }

    /// Stops accepting, and gives open connections this long to send a request.
    pub async fn linger(&self, time: Duration) {
        self.refusing.cancel();
        tokio::time::sleep(time).await;
    }

    /// Stops accepting, closes idle connections, and waits until the others have sent their reply.
    pub async fn close(self) {
        self.refusing.cancel();
        self.closing.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }

    async fn accept_all(self, socket: TcpListener, gateway: Arc<Gateway>, routes: Routes) {
        let take = |stream: TcpStream| {
            let config = gateway.config();
            let limits = &config.limits;
            let place = gateway.connections().take(limits.client_connections);
            let patience = if place.is_some() { limits.client_timeout } else { SURPLUS_TIMEOUT };
            let terms =
                Terms { is_surplus: place.is_none(), header_size: limits.header_size, patience };
            // Polling a token takes its lock, so each connection has its own.
            let (routes, closing) = (routes.clone(), self.closing.child_token());
            // Fails only on a connection that has already gone, which the first read reports.
            let _ = tune(&stream, patience);
            match config.tls.as_ref().map(|tls| tls.server.clone()) {
                Some(tls) => {
                    self.tasks.spawn(serve_tls(stream, tls, routes, terms, place, closing))
                }
                None => self.tasks.spawn(serve(stream, routes, terms, place, closing)),
            };
        };
        while let Some(stream) = self.refusing.run_until_cancelled(accept(&socket)).await {
            take(stream);
        }
        queued(socket).into_iter().for_each(take);
    }
}

/// Closes the port. The kernel would reset the connections that are left in its queue.
fn queued(socket: TcpListener) -> Vec<TcpStream> {
    let Ok(socket) = socket.into_std() else { return Vec::new() };
    let streams: Vec<_> = socket.incoming().map_while(Result::ok).take(BACKLOG as usize).collect();
    drop(socket);
    let adopt = |stream: std::net::TcpStream| {
        stream.set_nonblocking(true).and_then(|()| TcpStream::from_std(stream)).ok()
    };
    streams.into_iter().filter_map(adopt).collect()
}

async fn accept(socket: &TcpListener) -> TcpStream {
    let mut pause = FIRST_PAUSE;
    loop {
        match socket.accept().await {
            Ok((stream, _)) => return stream,
            // That client gave up; the next is not affected.
            Err(error) if error.kind() == ErrorKind::ConnectionAborted => {}
            // Most likely out of descriptors, where trying again at once would spin.
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(pause).await;
                pause = (pause * 2).min(LONGEST_PAUSE);
            }
        }
    }
}

async fn serve_tls(
    stream: TcpStream,
    tls: Arc<ServerConfig>,
    routes: Routes,
    terms: Terms,
    place: Option<Place>,
    closing: CancellationToken,
) {
    match closing.run_until_cancelled(tls::open(stream, tls, terms.patience)).await {
        Some(Ok(Opened::Secure(stream))) => serve(stream, routes, terms, place, closing).await,
        Some(Ok(Opened::Plain(stream))) => serve(stream, routes, terms, place, closing).await,
        Some(Err(error)) => tracing::debug!(%error, "a client's TLS handshake failed"),
        None => {}
    }
}

async fn serve(
    mut stream: impl AsyncRead + AsyncWrite + Unpin,
    routes: Routes,
    terms: Terms,
    _place: Option<Place>,
    closing: CancellationToken,
) {
    let outcome = match answer_requests(&mut stream, routes, terms, closing).await {
        Ok(Some(response)) => lasting::write(&mut stream, response).await,
        other => other.map(drop).map_err(io::Error::other),
    };
    if let Err(error) = outcome {
        tracing::debug!(%error, "a client's connection failed");
    }
}

/// Until the connection ends, or a response is one for [`lasting`] to write.
async fn answer_requests(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    routes: Routes,
    terms: Terms,
    closing: CancellationToken,
) -> hyper::Result<Option<Response<Body>>> {
    let (routes, taken) = (&routes, &Mutex::new(None));
    // Unboxed, hyper would keep the room for a request for as long as the connection is open.
    let respond = |request: Request<Incoming>| {
        let version = request.version();
        Box::pin(routes.respond(request, terms)).then(move |Ok(response)| {
            if !lasting::takes(&response, version) {
                return Either::Left(ready(Ok::<_, Infallible>(response)));
            }
            *taken.lock() = Some(response);
            Either::Right(pending())
        })
    };
    let mut connection = pin!(
        http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(terms.patience)
            .max_header_size(terms.header_size + HEADER_SLACK)
            .keep_alive(!terms.is_surplus)
            .writev(true)
            .serve_connection(TokioIo::new(stream), service_fn(respond))
    );
    let mut closing = pin!(closing.cancelled().fuse());
    poll_fn(|context| {
        loop {
            if let Poll::Ready(outcome) = connection.as_mut().poll(context) {
                return Poll::Ready(outcome.map(|()| None));
            } else if let Some(response) = taken.lock().take() {
                return Poll::Ready(Ok(Some(response)));
            }
            std::task::ready!(closing.as_mut().poll(context));
            connection.as_mut().graceful_shutdown();
        }
    })
    .await
}

/// Has the kernel end a connection whose client has vanished, or has stopped reading.
fn tune(stream: &TcpStream, patience: Duration) -> io::Result<()> {
    stream.set_nodelay(true)?;
    sockopt::set_socket_keepalive(stream, true)?;
    sockopt::set_tcp_keepidle(
        stream,
        patience.clamp(Duration::from_secs(1), Duration::from_hours(2)),
    )?;
    #[cfg(target_os = "linux")]
    sockopt::set_tcp_user_timeout(stream, patience.as_millis().min(i32::MAX as u128) as u32)?;
    Ok(())
}
