//! One HTTP exchange on a socket of its own, with nothing added or hidden.

use std::{fmt, io};

use bytes::Bytes;
use http::{HeaderMap, HeaderName, Uri};
use http_body_util::{BodyExt, Full};
use hyper::{body::Incoming, client::conn::http1};
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tokio_util::task::AbortOnDropHandle;

use crate::{Message, within};

#[derive(Clone, Debug)]
pub struct Request {
    method: &'static str,
    url: Uri,
    headers: HeaderMap,
    body: Bytes,
}

impl Request {
    pub fn new(method: &'static str, url: &str) -> Self {
        let url: Uri = url.parse().expect("a URL");
        let host = url.authority().expect("an absolute URL").to_string();
        Self { method, url, headers: HeaderMap::new(), body: Bytes::new() }.header("host", &host)
    }

    /// Replaces any header of that name.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        let name: HeaderName = name.parse().expect("a header name");
        self.headers.insert(name, value.parse().expect("a header value"));
        self
    }

    pub fn without(mut self, header: &str) -> Self {
        self.headers.remove(header);
        self
    }

    pub fn key(self, key: &str) -> Self {
        self.header("authorization", &format!("Bearer {key}"))
    }

    pub fn body(self, body: impl Into<Bytes>) -> Self {
        Self { body: body.into(), ..self }
    }

    /// Returns once the response's head has arrived. Dropping either closes the socket.
    pub async fn send(self) -> Response {
        let what = format!("{} {}", self.method, self.url);
        self.try_send().await.unwrap_or_else(|error| panic!("{what} failed: {error:?}"))
    }

    pub async fn try_send(self) -> io::Result<Response> {
        let socket =
            TcpStream::connect(self.url.authority().map_or("", |host| host.as_str())).await?;
        self.send_over(socket).await
    }

    /// Uses a connection that is open already.
    pub async fn send_over(self, socket: TcpStream) -> io::Result<Response> {
        socket.set_nodelay(true)?;
        let (mut sender, connection) =
            http1::handshake(TokioIo::new(socket)).await.map_err(io::Error::other)?;
        let socket = AbortOnDropHandle::new(tokio::spawn(connection));
        let path = self.url.path_and_query().map_or("/", |path| path.as_str());
        let request = http::Request::builder().method(self.method).uri(path);
        let mut request = request.body(Full::new(self.body)).map_err(io::Error::other)?;
        *request.headers_mut() = self.headers;
        let response = within("a response", sender.send_request(request)).await;
        let (head, body) = response.map_err(io::Error::other)?.into_parts();
        let (status, headers) = (head.status.as_u16(), head.headers);
        Ok(Response { status, headers, body, unread: Vec::new(), _socket: socket })
    }
}

pub struct Response {
    pub status: u16,
    pub headers: HeaderMap,
    body: Incoming,
    unread: Vec<u8>,
    _socket: AbortOnDropHandle<hyper::Result<()>>,
}

/// A block of an event stream. A bare comment has neither name nor data.
#[derive(Debug, Default)]
pub struct Event {
    pub name: String,
    pub data: String,
    pub id: Option<String>,
}

impl Response {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn is_stream(&self) -> bool {
        self.header("content-type").is_some_and(|kind| kind.starts_with("text/event-stream"))
    }

    /// Returns false at the end of the body, clean or not.
    async fn read_more(&mut self) -> bool {
        let Some(Ok(frame)) = self.body.frame().await else { return false };
        self.unread.extend_from_slice(frame.data_ref().map_or(&[], |data| data));
        true
    }

    /// The rest of the body.
    pub async fn text(&mut self) -> String {
        within("the end of a body", async { while self.read_more().await {} }).await;
        String::from_utf8(std::mem::take(&mut self.unread)).expect("a UTF-8 body")
    }

    async fn next_line(&mut self) -> Option<String> {
        let mut line = Vec::new();
        loop {
            let count = io::BufRead::read_until(&mut &self.unread[..], b'\n', &mut line).ok()?;
            self.unread.drain(..count);
            if line.ends_with(b"\n") {
                let line = String::from_utf8(line).expect("a UTF-8 stream");
                let line = line.trim_end_matches(['\r', '\n']);
                assert!(!line.contains('\r'), "a carriage return splits the line {line:.200}");
                return Some(line.into());
            }
            if !self.read_more().await {
                return None;
            }
        }
    }

    pub async fn next_event(&mut self) -> Option<Event> {
        let (mut event, mut data) = (Event::default(), Vec::new());
        loop {
            let line = within("an event", self.next_line()).await?;
            if line.is_empty() {
                return Some(Event { data: data.join("\n"), ..event });
            }
            let (field, value) = line.split_once(':').unwrap_or((&line, ""));
            let value = value.strip_prefix(' ').unwrap_or(value).to_owned();
            match field {
                "event" => event.name = value,
                "data" => data.push(value),
                "id" => event.id = Some(value),
                _ => {}
            }
        }
    }

    /// The next message, whether the body is a stream or plain JSON; `None` at its end.
    pub async fn next(&mut self) -> Option<Message> {
        within("a message", async {
            let mut text = if self.is_stream() { String::new() } else { self.text().await };
            while self.is_stream() && text.is_empty() {
                text = self.next_event().await?.data;
            }
            (!text.is_empty()).then(|| Message::new(&text))
        })
        .await
    }

    /// Skips to the next message with this method.
    pub async fn expect(&mut self, method: &str) -> Message {
        self.skip_to(method, |message| message.method() == method).await
    }

    /// Skips to the JSON-RPC response.
    pub async fn reply(&mut self) -> Message {
        self.skip_to("a reply", Message::is_response).await
    }

    async fn skip_to(&mut self, what: &str, wanted: impl Fn(&Message) -> bool) -> Message {
        let mut skipped = Vec::new();
        while let Some(message) = self.next().await {
            if wanted(&message) {
                return message;
            }
            skipped.push(message);
        }
        panic!("expected {what}, but {self:?} held only {skipped:?}")
    }

    /// Every message up to the end of the body.
    pub async fn rest(&mut self) -> Vec<Message> {
        let mut messages = Vec::new();
        while let Some(message) = self.next().await {
            messages.push(message);
        }
        messages
    }
}

impl fmt::Debug for Response {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "HTTP {} {:?}", self.status, self.headers)
    }
}
