//! Streamable HTTP in both eras, and HTTP+SSE.

use std::io;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http_body_util::BodyExt;
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::{net::TcpStream, sync::mpsc::UnboundedReceiver};
use tokio_util::either::Either;

use super::{
    Connection, HttpReply, HttpRequest, Mock, Received, Transport,
    connection::{Frame, Outlet},
};
use crate::{Message, message, revision::is_stateless};

const SESSION: &str = "mcp-session-id";

pub(super) async fn serve(mock: Mock, socket: TcpStream) {
    let socket = match &mock.tls {
        None => Either::Left(socket),
        Some(tls) => match tls.acceptor.accept(socket).await {
            Ok(socket) => Either::Right(socket),
            Err(_) => return,
        },
    };
    let service =
        service_fn(|request| async { mock.respond(request).await.map(HttpReply::into_response) });
    http1::Builder::new().serve_connection(TokioIo::new(socket), service).await.ok();
}

impl Mock {
    /// An error closes the socket with no response.
    async fn respond(&self, request: http::Request<Incoming>) -> io::Result<HttpReply> {
        if self.script.lock().down {
            return Err(cut());
        }
        let (head, body) = request.into_parts();
        let body = body.collect().await.map_err(io::Error::other)?.to_bytes();
        let body = Message::new(&String::from_utf8_lossy(&body));
        let request =
            HttpRequest { method: head.method, uri: head.uri, headers: head.headers, body };
        self.http_requests.record(request.clone());

        let hook = self.script.lock().on_http.clone();
        if let Some(hook) = hook
            && let Some(reply) = hook(request.clone()).await
        {
            return Ok(reply);
        }
        let old = self.transport == Transport::Sse;
        match (request.method.as_str(), request.uri.path()) {
            ("GET", "/sse") if old => Ok(self.open_old_stream()),
            ("POST", "/message") if old => Ok(self.post_to_old_stream(request)),
            (_, "/sse") if old => Ok(HttpReply::status(405)),
            (_, "/mcp" | "/mcp/") if !old => self.streamable(request).await,
            _ => Ok(HttpReply::status(404)),
        }
    }

    fn open_connection(&self) -> Connection {
        let connection = Connection::new(None);
        self.connections.record(connection.clone());
        connection
    }

    fn find_connection(&self, id: &str) -> Option<Connection> {
        self.connections.matching(|known| known.is_open() && known.id.to_string() == id).pop()
    }

    fn deliver(&self, request: HttpRequest, connection: Connection, outlet: Outlet) {
        self.receive(
            Received { message: request.body, headers: request.headers, connection },
            outlet,
        );
    }

    fn open_old_stream(&self) -> HttpReply {
        let connection = self.open_connection();
        let (outlet, frames) = Outlet::new();
        connection.state.lock().push = Some(outlet.clone());
        let endpoint = format!("event: endpoint\ndata: /message?{}\n\n", connection.id);
        tokio::spawn(async move {
            outlet.closed().await;
            connection.over.cancel();
        });
        events(Some(Frame::Bytes(endpoint.into())), frames)
    }

    fn post_to_old_stream(&self, request: HttpRequest) -> HttpReply {
        let connection = request.uri.query().and_then(|id| self.find_connection(id));
        let outlet =
            connection.as_ref().and_then(|connection| connection.state.lock().push.clone());
        let Some((connection, outlet)) = connection.zip(outlet) else {
            return HttpReply::status(404);
        };
        self.deliver(request, connection, outlet);
        HttpReply::status(202).chunk("Accepted")
    }

    async fn streamable(&self, request: HttpRequest) -> io::Result<HttpReply> {
        if is_stateless(self.revision) || self.script.lock().sessionless {
            return match request.method.as_str() {
                "POST" => self.post(request, self.no_session.clone()).await,
                _ => Ok(HttpReply::status(405)),
            };
        }
        if request.body.method() == "initialize" {
            let connection = self.open_connection();
            let id = connection.id.to_string();
            return Ok(self.post(request, connection).await?.header(SESSION, &id));
        }
        let connection = match request.header(SESSION).map(|id| self.find_connection(id)) {
            Some(Some(connection)) => connection,
            Some(None) => return Ok(refusal(404, "unknown session")),
            None => return Ok(refusal(400, "no session id")),
        };
        if self.revision >= "2025-06-18"
            && request.header("mcp-protocol-version") != Some(self.revision)
        {
            return Ok(refusal(400, "not the negotiated version"));
        }
        match request.method.as_str() {
            "POST" => self.post(request, connection).await,
            "GET" => {
                let (outlet, frames) = Outlet::new();
                connection.state.lock().push = Some(outlet);
                Ok(events(None, frames))
            }
            "DELETE" => {
                connection.end();
                Ok(HttpReply::status(200))
            }
            _ => Ok(HttpReply::status(405)),
        }
    }

    async fn post(&self, request: HttpRequest, connection: Connection) -> io::Result<HttpReply> {
        let accept = request.header("accept").unwrap_or_default();
        if !(accept.contains("application/json") && accept.contains("text/event-stream")) {
            return Ok(refusal(406, "accept both JSON and event streams"));
        }
        let (outlet, mut frames) = Outlet::new();
        let wants_reply = request.body.is_request();
        self.deliver(request, connection, outlet);
        if !wants_reply {
            return Ok(HttpReply::status(202));
        }
        match frames.recv().await {
            Some(Frame::Cut) => Err(cut()),
            Some(Frame::Reply(reply)) => Ok(match self.status_of(&reply) {
                200 if self.transport == Transport::HttpStreaming => {
                    events(Some(Frame::Reply(reply)), frames)
                }
                status => HttpReply::json(status, reply),
            }),
            first => Ok(events(first, frames)),
        }
    }

    fn status_of(&self, reply: &str) -> u16 {
        let code =
            is_stateless(self.revision).then(|| Message::new(reply)["error"]["code"].as_i64());
        match code.flatten() {
            Some(-32022..=-32020) => 400,
            Some(-32601) => 404,
            _ => 200,
        }
    }
}

fn cut() -> io::Error {
    io::ErrorKind::ConnectionAborted.into()
}

fn refusal(status: u16, reason: &str) -> HttpReply {
    let error = serde_json::json!({"code": -32000, "message": reason});
    HttpReply::json(status, message::response("null", "error", error))
}

/// Ends when nothing can send to it any more.
fn events(first: Option<Frame>, mut rest: UnboundedReceiver<Frame>) -> HttpReply {
    let frames = stream::iter(first).chain(stream::poll_fn(move |context| rest.poll_recv(context)));
    HttpReply::event_stream().then(frames.map(|frame| match frame {
        Frame::Message(text) | Frame::Reply(text) => {
            Ok(Bytes::from(format!("event: message\ndata: {}\n\n", text.replace('\n', "\ndata: "))))
        }
        Frame::Bytes(bytes) => Ok(bytes),
        Frame::Cut | Frame::Order(_) => Err(cut()),
    }))
}
