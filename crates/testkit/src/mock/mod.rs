//! A scriptable MCP server of any revision, on any transport.
//!
//! Its logic always runs in the test's own process (over stdio, the gateway spawns a mere [`pipe`]
//! to it), so behaviour is a closure and everything received can be asserted on. Unscripted, it is a
//! strict, correct server with one tool, `echo`, which returns the exact text of its arguments.

mod call;
mod connection;
mod http;
mod http_hook;
mod lists;
pub mod pipe;
mod protocol;
mod reply;
mod stdio;
mod tls;

use std::{collections::HashMap, fmt::Display, net::SocketAddr, sync::Arc};

pub use call::{Call, Received};
pub use connection::Connection;
use futures_util::{FutureExt, future::BoxFuture};
pub use http_hook::{HttpReply, HttpRequest};
pub use lists::List;
use parking_lot::Mutex;
pub use reply::Reply;
use serde_json::{Value, json};
pub use stdio::Process;

use crate::{Gate, Journal, Revision, proxy::listen};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transport {
    Stdio,
    /// Streamable HTTP, answering in plain JSON unless something precedes the reply.
    Http,
    /// Streamable HTTP, always answering with an event stream.
    HttpStreaming,
    /// As `Http`, under a certificate from [`Mock::ca_pem`].
    Https,
    /// The HTTP+SSE transport of 2024-11-05.
    Sse,
}

type Steer = Arc<dyn Fn(&Process) + Send + Sync>;
type Hook<In, Out> = Arc<dyn Fn(In) -> BoxFuture<'static, Out> + Send + Sync>;

fn hook<In, Out, F>(run: impl Fn(In) -> F + Send + Sync + 'static) -> Hook<In, Out>
where
    F: Future<Output: Into<Out>> + Send + 'static,
    Out: 'static,
{
    Arc::new(move |input| run(input).map(Into::into).boxed())
}

#[derive(Default)]
struct Script {
    lists: HashMap<List, Vec<String>>,
    page_size: Option<usize>,
    instructions: Option<String>,
    capabilities: Option<Value>,
    tools: HashMap<String, Hook<Call, Reply>>,
    methods: HashMap<String, Hook<Call, Reply>>,
    on_http: Option<Hook<HttpRequest, Option<HttpReply>>>,
    on_start: Option<Steer>,
    held_by: Option<Gate>,
    sessionless: bool,
    down: bool,
}

/// A handle on a running server. Every setting can also be changed while the gateway runs.
#[derive(Clone)]
pub struct Mock {
    pub transport: Transport,
    pub revision: Revision,
    /// Every JSON-RPC message that arrived.
    pub received: Journal<Received>,
    pub http_requests: Journal<HttpRequest>,
    /// Every process, session or HTTP+SSE stream, open or not.
    pub connections: Journal<Connection>,
    /// Every process, grandchildren included.
    pub processes: Journal<Process>,
    address: SocketAddr,
    tls: Option<Arc<tls::Identity>>,
    /// Stands for all HTTP requests that belong to no session.
    no_session: Connection,
    script: Arc<Mutex<Script>>,
}

impl Mock {
    pub fn new(transport: Transport, revision: Revision) -> Self {
        let (listener, address) = listen();
        let mock = Self {
            transport,
            revision,
            received: Journal::default(),
            http_requests: Journal::default(),
            connections: Journal::default(),
            processes: Journal::default(),
            address,
            tls: (transport == Transport::Https).then(|| tls::Identity::generate().into()),
            no_session: Connection::new(None),
            script: Arc::default(),
        };
        let server = mock.clone();
        tokio::spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                socket.set_nodelay(true).ok();
                match transport {
                    Transport::Stdio => tokio::spawn(stdio::serve(server.clone(), socket)),
                    _ => tokio::spawn(http::serve(server.clone(), socket)),
                };
            }
        });
        mock.tool("echo", |call| async move { call.echo() })
    }

    pub fn stdio(revision: Revision) -> Self {
        Self::new(Transport::Stdio, revision)
    }

    pub fn http(revision: Revision) -> Self {
        Self::new(Transport::Http, revision)
    }

    /// One server for each era on each transport that carries it, with a name to configure it by.
    pub fn of_every_kind() -> Vec<(String, Self)> {
        let transports = [Transport::Stdio, Transport::Http, Transport::HttpStreaming];
        let kinds = transports.into_iter().flat_map(|t| crate::ERAS.map(|era| (t, era)));
        let named = |(transport, revision)| {
            (format!("{transport:?}-{revision}").to_lowercase(), Self::new(transport, revision))
        };
        kinds.chain([(Transport::Sse, "2024-11-05")]).map(named).collect()
    }

    fn edit(&self, change: impl FnOnce(&mut Script)) -> Self {
        change(&mut self.script.lock());
        self.clone()
    }

    /// Handles calls to a tool, and lists it unless it is listed already.
    pub fn tool<F>(&self, name: &str, handler: impl Fn(Call) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output: Into<Reply>> + Send + 'static,
    {
        if !self.lists_tool(name) {
            self.add(List::Tools, lists::plain_tool(name));
        }
        self.edit(|script| drop(script.tools.insert(name.into(), hook(handler))))
    }

    /// Takes over a method. [`Call::default_reply`] gives what would have been answered.
    pub fn on<F>(&self, method: &str, handler: impl Fn(Call) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output: Into<Reply>> + Send + 'static,
    {
        self.edit(|script| drop(script.methods.insert(method.into(), hook(handler))))
    }

    /// Sees each HTTP request first, and answers it unless it returns `None`.
    pub fn on_http<F>(&self, handler: impl Fn(HttpRequest) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Option<HttpReply>> + Send + 'static,
    {
        self.edit(|script| script.on_http = Some(hook(handler)))
    }

    /// Steers each new process before it reads its first message.
    pub fn on_start(&self, steer: impl Fn(&Process) + Send + Sync + 'static) -> Self {
        self.edit(|script| script.on_start = Some(Arc::new(steer)))
    }

    /// Answers nothing until the gate opens.
    pub fn held_by(&self, gate: &Gate) -> Self {
        self.edit(|script| script.held_by = Some(gate.clone()))
    }

    pub fn instructions(&self, text: &str) -> Self {
        self.edit(|script| script.instructions = Some(text.into()))
    }

    /// By default it advertises logging, and the lists that it has been given.
    pub fn capabilities(&self, capabilities: Value) -> Self {
        self.edit(|script| script.capabilities = Some(capabilities))
    }

    /// Hands out no session id, as a handshake-era HTTP server may.
    pub fn sessionless(&self) -> Self {
        self.edit(|script| script.sessionless = true)
    }

    /// Ends every connection, and drops new ones until [`come_up`](Self::come_up).
    pub fn go_down(&self) -> Self {
        self.script.lock().down = true;
        self.end_connections();
        self.clone()
    }

    pub fn come_up(&self) {
        self.script.lock().down = false;
    }

    /// Kills its processes, forgets its sessions and cuts its streams.
    pub fn end_connections(&self) {
        self.no_session.cut_streams();
        self.connections.all().iter().for_each(Connection::end);
    }

    /// Sends a notification on every GET stream and process, or to the listens that asked for it.
    pub fn notify(&self, method: &str, params: impl Display) {
        for connection in self.every_connection() {
            connection.notify(self.revision, method, &params);
        }
    }

    /// Waits until a notification has somewhere to go.
    pub async fn listened_to(&self) {
        let heard = |connection: Connection| connection.is_listening(self.revision);
        crate::eventually("a listener on the mock", async || self.every_connection().any(heard))
            .await;
    }

    fn every_connection(&self) -> impl Iterator<Item = Connection> {
        self.connections.all().into_iter().chain([self.no_session.clone()])
    }

    /// The messages with this method that have arrived so far.
    pub fn requests(&self, method: &str) -> Vec<Received> {
        self.received.matching(|message| message.method() == method)
    }

    pub fn calls(&self) -> Vec<Received> {
        self.requests("tools/call")
    }

    /// Waits for the first message with this method.
    pub async fn receives(&self, method: &str) -> Received {
        self.received.first(method, |message| message.method() == method).await
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn url(&self) -> String {
        self.url_at("127.0.0.1")
    }

    pub fn url_at(&self, host: &str) -> String {
        let scheme = if self.tls.is_some() { "https" } else { "http" };
        let path = if self.transport == Transport::Sse { "sse" } else { "mcp" };
        format!("{scheme}://{host}:{}/{path}", self.address.port())
    }

    pub fn ca_pem(&self) -> &str {
        &self.tls.as_ref().expect("an HTTPS mock").ca_pem
    }

    /// The program that reaches a stdio mock. Its first argument is [`address`](Self::address).
    pub fn program() -> String {
        crate::binary("mock-server")
    }

    /// The lines of a `[servers.*]` table that lead here.
    pub fn toml(&self) -> String {
        match self.transport {
            Transport::Stdio => {
                format!("command = {}\nargs = [\"{}\"]", json!(Self::program()), self.address)
            }
            _ => format!("url = \"{}\"", self.url()),
        }
    }
}
