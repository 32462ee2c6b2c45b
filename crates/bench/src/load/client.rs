//! One MCP client on one connection.

use std::net::SocketAddr;

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Method, Request, Response, Uri, header};
use http_body_util::{BodyExt, Full};
use hyper::{body::Incoming, client::conn::http1};
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::net::TcpStream;
use wire::{Era, Revision, headers, meta};

use super::{
    check::{excerpt, result_of},
    template::{Id, Template},
};
use crate::Result;

/// Where load goes.
#[derive(Clone)]
pub struct Target {
    pub address: SocketAddr,
    pub path: Uri,
    pub key: Option<String>,
}

pub struct Client {
    connection: http1::SendRequest<Full<Bytes>>,
    path: Uri,
    headers: HeaderMap,
    revision: Revision,
}

/// A request that is ready to be sent again and again, each time with a new id.
pub struct Prepared {
    headers: HeaderMap,
    body: Template,
}

impl Client {
    pub async fn connect(target: &Target, revision: Revision) -> Result<Self> {
        let stream = TcpStream::connect(target.address).await?;
        stream.set_nodelay(true)?;
        let (connection, driver) = http1::handshake(TokioIo::new(stream)).await?;
        tokio::spawn(driver);

        let mut headers = HeaderMap::new();
        headers.insert(header::HOST, target.address.to_string().parse()?);
        headers.insert(header::ACCEPT, "application/json, text/event-stream".parse()?);
        headers.insert(header::CONTENT_TYPE, "application/json".parse()?);
        headers.insert(headers::PROTOCOL_VERSION, HeaderValue::from_static(revision.as_str()));
        if let Some(key) = &target.key {
            headers.insert(header::AUTHORIZATION, format!("Bearer {key}").parse()?);
        }
        let mut client = Self { connection, path: target.path.clone(), headers, revision };
        if revision.era() == Era::Handshake {
            client.initialize().await?;
        }
        Ok(client)
    }

    async fn initialize(&mut self) -> Result<()> {
        let params = json!({
            "protocolVersion": self.revision.as_str(), "capabilities": {}, "clientInfo": info(),
        });
        let (request, id) = (self.prepare("initialize", params), Id::next());
        let response = self.start(&request, id).await?;
        if let Some(session) = response.headers().get(headers::SESSION_ID) {
            self.headers.insert(headers::SESSION_ID, session.clone());
        }
        result_of(&read(response).await?, id)?;
        let done = r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;
        read(self.send(Method::POST, self.headers.clone(), done.into()).await?).await?;
        Ok(())
    }

    /// [`Id::PLACEHOLDER`] in `params` stands for the id of each request.
    pub fn prepare(&self, method: &'static str, mut params: Value) -> Prepared {
        let mut headers = self.headers.clone();
        if self.revision.era() == Era::Stateless {
            headers.insert(headers::METHOD, HeaderValue::from_static(method));
            if let Some(name) = params["name"].as_str() {
                headers.insert(headers::NAME, headers::encode(name));
            }
            params[meta::META] = json!({
                meta::PROTOCOL_VERSION: self.revision.as_str(),
                meta::CLIENT_INFO: info(),
                meta::CLIENT_CAPABILITIES: {},
            });
        }
        let id = Id::PLACEHOLDER;
        let body = json!({"jsonrpc": "2.0", "id": id.0, "method": method, "params": params});
        Prepared { headers, body: Template::new(&body.to_string(), id) }
    }

    /// The whole body of the reply.
    pub async fn ask(&mut self, request: &Prepared, id: Id) -> Result<Bytes> {
        read(self.start(request, id).await?).await
    }

    /// Opens the stream on which a client waits for list changes.
    pub async fn listen(mut self) -> Result<Incoming> {
        let response = match self.revision.era() {
            Era::Handshake => self.send(Method::GET, self.headers.clone(), Bytes::new()).await?,
            Era::Stateless => {
                let params = json!({"notifications": {"toolsListChanged": true}});
                self.start(&self.prepare("subscriptions/listen", params), Id::next()).await?
            }
        };
        let kind = response.headers().get(header::CONTENT_TYPE).map(HeaderValue::as_bytes);
        if kind.is_some_and(|kind| kind.starts_with(b"text/event-stream")) {
            return Ok(response.into_body());
        }
        Err(format!("expected a stream, got {}", excerpt(&read(response).await?)).into())
    }

    async fn start(&mut self, request: &Prepared, id: Id) -> Result<Response<Incoming>> {
        self.send(Method::POST, request.headers.clone(), request.body.fill(id).into()).await
    }

    async fn send(
        &mut self,
        method: Method,
        headers: HeaderMap,
        body: Bytes,
    ) -> Result<Response<Incoming>> {
        let mut request = Request::new(Full::new(body));
        *request.method_mut() = method;
        *request.uri_mut() = self.path.clone();
        *request.headers_mut() = headers;
        self.connection.ready().await?;
        Ok(self.connection.send_request(request).await?)
    }
}

fn info() -> Value {
    json!({"name": "bench", "version": "1"})
}

async fn read(response: Response<Incoming>) -> Result<Bytes> {
    let status = response.status();
    let body = response.into_body().collect().await?.to_bytes();
    if status.is_success() { Ok(body) } else { Err(format!("{status}: {}", excerpt(&body)).into()) }
}
