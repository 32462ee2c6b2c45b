//! The servers that speak HTTP. They share one thread, and each has a port of its own.

use std::{
    collections::HashMap,
    convert::Infallible,
    net::{SocketAddr, TcpListener},
    pin::pin,
    sync::Arc,
    time::Duration,
};

use bytes::Bytes;
use futures_util::stream;
use http::{HeaderValue, Method, Request, Response, StatusCode, header};
use http_body_util::{BodyExt, Full, StreamBody, combinators::BoxBody};
use hyper::{
    body::{Frame, Incoming},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::{
    net::TcpStream,
    sync::{Notify, mpsc},
    time::{Instant, sleep_until},
};
use tokio_util::sync::CancellationToken;
use wire::headers;

use super::{Act, Connection, Outlet};
use crate::{
    Result,
    soak::{
        ledger::Ledger,
        roster::{HANG, Server, Transport},
    },
};

const DEAD_FOR: Duration = Duration::from_millis(200);

type Reply = Response<BoxBody<Bytes, Infallible>>;

pub struct HttpServers {
    /// For each server of the roster.
    pub addresses: Vec<Option<SocketAddr>>,
    close_idle: Arc<Notify>,
}

struct Host {
    server: Server,
    ledger: Arc<Ledger>,
    close_idle: Arc<Notify>,
    life: Mutex<Life>,
}

/// All that a server loses when it dies.
struct Life {
    begins: Instant,
    hung_until: Option<Instant>,
    over: CancellationToken,
    /// An HTTP+SSE session has one outlet for all its requests.
    sessions: HashMap<String, (Arc<Connection>, Option<Outlet>)>,
}

impl HttpServers {
    /// Serves for as long as this process lives.
    pub fn start(ledger: &Arc<Ledger>) -> Result<Self> {
        let (runtime, close_idle) = (crate::runtime()?, Arc::new(Notify::new()));
        let mut addresses = Vec::new();
        for server in Server::all() {
            if server.kind().transport == Transport::Stdio {
                addresses.push(None);
                continue;
            }
            let listener = TcpListener::bind("127.0.0.1:0")?;
            listener.set_nonblocking(true)?;
            addresses.push(Some(listener.local_addr()?));
            let life = Mutex::new(Life::from(Instant::now()));
            let host =
                Host { server, ledger: ledger.clone(), close_idle: close_idle.clone(), life };
            runtime.spawn(Arc::new(host).listen(listener));
        }
        std::thread::spawn(move || runtime.block_on(std::future::pending::<()>()));
        Ok(Self { addresses, close_idle })
    }

    /// As real servers do after a while. A connection with a request or a stream open stays.
    pub fn close_idle_connections(&self) {
        self.close_idle.notify_waiters();
    }
}

impl From<Instant> for Life {
    fn from(begins: Instant) -> Self {
        Self { begins, hung_until: None, over: CancellationToken::new(), sessions: HashMap::new() }
    }
}

impl Host {
    async fn listen(self: Arc<Self>, listener: TcpListener) -> Result<()> {
        let listener = tokio::net::TcpListener::from_std(listener)?;
        loop {
            let (stream, _) = listener.accept().await?;
            let life = self.life.lock();
            // A dead server hangs up but keeps its port, which something else could take.
            if life.begins <= Instant::now() && stream.set_nodelay(true).is_ok() {
                tokio::spawn(
                    life.over.clone().run_until_cancelled_owned(self.clone().serve(stream)),
                );
            }
        }
    }

    async fn serve(self: Arc<Self>, stream: TcpStream) {
        let service = service_fn(|request| self.clone().respond(request));
        let mut serving =
            pin!(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
        tokio::select! {
            _ = &mut serving => return,
            () = self.close_idle.notified() => serving.as_mut().graceful_shutdown(),
        }
        let _the_gateway_may_hang_up = serving.await;
    }

    async fn respond(self: Arc<Self>, request: Request<Incoming>) -> Result<Reply> {
        let (head, body) = request.into_parts();
        let body = body.collect().await?.to_bytes();
        let hung_until = self.life.lock().hung_until.filter(|until| *until > Instant::now());
        if let Some(until) = hung_until {
            sleep_until(until).await;
        }
        let header = |name| head.headers.get(name).and_then(|value| value.to_str().ok());
        let session = header("mcp-session-id").or(head.uri.query());
        let (sender, mut events) = mpsc::unbounded_channel();
        let own: Outlet = Arc::new(move |message| drop(sender.send(message)));
        let transport = self.server.kind().transport;
        match head.method {
            Method::POST => {}
            Method::GET if transport == Transport::Sse => {
                let id = self.open(self.connection(None), Some(own));
                return stream(format!("event: endpoint\ndata: /message?{id}\n\n"), events);
            }
            Method::DELETE => {
                self.life.lock().sessions.remove(session.unwrap_or_default());
                return empty(StatusCode::OK);
            }
            _ => return empty(StatusCode::METHOD_NOT_ALLOWED),
        }
        let found = match session {
            Some(id) => self.life.lock().sessions.get(id).cloned(),
            None => Some((self.connection(header("x-user")), None)),
        };
        let Some((connection, shared)) = found else { return empty(StatusCode::NOT_FOUND) };
        let message: Value = serde_json::from_slice(&body)?;
        let act = connection.receive(&message, &shared.unwrap_or(own))?;
        if act == Some(Act::Hang) {
            self.life.lock().hung_until = Some(Instant::now() + HANG);
        } else if act == Some(Act::Die) {
            let last =
                std::mem::replace(&mut *self.life.lock(), (Instant::now() + DEAD_FOR).into());
            last.over.cancel();
            return Err("it died".into());
        }
        if transport == Transport::Sse || message["id"].is_null() || message["method"].is_null() {
            return empty(StatusCode::ACCEPTED);
        }
        let mut reply = if transport == Transport::Json && matches!(act, None | Some(Act::Echo)) {
            let body = Full::from(events.try_recv()?.to_string()).boxed();
            Response::builder().header(header::CONTENT_TYPE, "application/json").body(body)?
        } else {
            stream(String::new(), events)?
        };
        if message["method"] == "initialize" {
            let id = HeaderValue::try_from(self.open(connection, None))?;
            reply.headers_mut().insert(headers::SESSION_ID, id);
        }
        Ok(reply)
    }

    fn connection(&self, owner: Option<&str>) -> Arc<Connection> {
        let owner = owner.map(|owner| owner.to_owned().into()).unwrap_or_default();
        Arc::new(Connection { owner, ..Connection::new(self.server, self.ledger.clone()) })
    }

    fn open(&self, connection: Arc<Connection>, outlet: Option<Outlet>) -> String {
        let id = format!("session={:x}", fastrand::u64(..));
        self.life.lock().sessions.insert(id.clone(), (connection, outlet));
        id
    }
}

fn empty(status: StatusCode) -> Result<Reply> {
    Ok(Response::builder().status(status).body(BoxBody::default())?)
}

/// Ends once its outlet has been dropped.
fn stream(opening: String, mut events: mpsc::UnboundedReceiver<Value>) -> Result<Reply> {
    let mut opening = Some(opening).filter(|text| !text.is_empty());
    let frames = stream::poll_fn(move |context| {
        let text = match opening.take() {
            Some(text) => Some(text).into(),
            None => events.poll_recv(context).map(|it| Some(format!("data: {}\n\n", it?))),
        };
        text.map(|text| Some(Ok(Frame::data(Bytes::from(text?)))))
    });
    let body = BodyExt::boxed(StreamBody::new(frames));
    Ok(Response::builder().header(header::CONTENT_TYPE, "text/event-stream").body(body)?)
}
