//! One MCP client on one connection.

use std::{net::SocketAddr, sync::Arc};

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Method, Request, Response, Uri, header};
use http_body_util::{BodyExt, Full};
use hyper::{body::Incoming, client::conn::http1};
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
};
use wire::{Era, Revision, headers, meta};

use super::{
    Tls,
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
    pub tls: Option<Arc<Tls>>,
}

impl Target {
    pub fn with_key(&self, key: String) -> Self {
        Self { key: Some(key), ..self.clone() }
    }

    /// The first user has the key itself.
    pub fn of_user(&self, user: usize) -> Self {
        match &self.key {
            Some(key) if user > 0 => self.with_key(format!("{key}-{user}")),
            _ => self.clone(),
        }
    }

    /// Reads from the gateway's API.
    pub async fn get(&self, path: &str) -> Result<Value> {
        self.api(Method::GET, path, Bytes::new()).await
    }

    pub async fn download(&self, path: &str) -> Result<Bytes> {
        read(self.send(Method::GET, path, &HeaderMap::new(), Bytes::new()).await?).await
    }

    pub async fn post(&self, path: &str, body: &Value) -> Result<Value> {
        self.api(Method::POST, path, body.to_string().into()).await
    }

    pub async fn is_ready(&self) -> bool {
        let response = self.send(Method::GET, "/ready", &HeaderMap::new(), Bytes::new()).await;
        response.is_ok_and(|response| response.status().is_success())
    }

    async fn api(&self, method: Method, path: &str, body: Bytes) -> Result<Value> {
        let response = self.send(method, path, &HeaderMap::new(), body).await?;
        let body = read(response).await.map_err(|error| format!("{path}: {error}"))?;
        Ok(serde_json::from_slice(&body)?)
    }

    /// On a connection of its own. Headers in `more` replace the usual ones.
    pub(super) async fn send(
        &self,
        method: Method,
        path: &str,
        more: &HeaderMap,
        body: impl Into<Bytes>,
    ) -> Result<Response<Incoming>> {
        let target = Self { path: path.parse()?, ..self.clone() };
        let mut client = Client::connect(&target, Revision::LATEST).await?;
        client.headers.extend(more.clone());
        client.send(method, client.headers.clone(), body.into()).await
    }
}

pub struct Client {
    target: Target,
    info: Value,
    capabilities: Value,
    connection: http1::SendRequest<Full<Bytes>>,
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
        Self::connect_as(target, revision, "bench", json!({})).await
    }

    pub async fn connect_as(
        target: &Target,
        revision: Revision,
        name: &str,
        capabilities: Value,
    ) -> Result<Self> {
        let mut headers = HeaderMap::new();
        headers.insert(header::HOST, target.address.to_string().parse()?);
        headers.insert(header::ACCEPT, "application/json, text/event-stream".parse()?);
        headers.insert(header::CONTENT_TYPE, "application/json".parse()?);
        headers.insert(headers::PROTOCOL_VERSION, HeaderValue::from_static(revision.as_str()));
        if let Some(key) = &target.key {
            headers.insert(header::AUTHORIZATION, format!("Bearer {key}").parse()?);
        }
        let mut client = Self {
            target: target.clone(),
            info: json!({"name": name, "version": "1"}),
            capabilities,
            connection: dial(target).await?,
            headers,
            revision,
        };
        if revision.era() == Era::Handshake {
            client.initialize().await?;
        }
        Ok(client)
    }

    /// The same client and session, on one more connection.
    pub async fn fork(&self) -> Result<Self> {
        Ok(Self {
            info: self.info.clone(),
            capabilities: self.capabilities.clone(),
            connection: dial(&self.target).await?,
            target: self.target.clone(),
            headers: self.headers.clone(),
            ..*self
        })
    }

    async fn initialize(&mut self) -> Result<()> {
        let params = json!({
            "protocolVersion": self.revision.as_str(), "capabilities": self.capabilities,
            "clientInfo": self.info,
        });
        let (request, id) = (self.prepare("initialize", params), Id::next());
        let response = self.start(&request, id).await?;
        if let Some(session) = response.headers().get(headers::SESSION_ID) {
            self.headers.insert(headers::SESSION_ID, session.clone());
        }
        result_of(&read(response).await?, id)?;
        let initialized = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
        read(self.tell(&initialized).await?).await.map(drop)
    }

    /// Sends a notification, or the answer to a question.
    pub async fn tell(&mut self, message: &Value) -> Result<Response<Incoming>> {
        self.send(Method::POST, self.headers.clone(), message.to_string().into()).await
    }

    /// [`Id::PLACEHOLDER`] in `params` stands for the id of each request.
    pub fn prepare(&self, method: &'static str, params: Value) -> Prepared {
        let (headers, body) = self.compose(method, Id::PLACEHOLDER.0, params);
        Prepared { headers, body: Template::new(&body, Id::PLACEHOLDER) }
    }

    /// Sends a request that is made only once.
    pub async fn request(
        &mut self,
        method: &'static str,
        id: u64,
        params: Value,
    ) -> Result<Response<Incoming>> {
        let (headers, body) = self.compose(method, id, params);
        self.send(Method::POST, headers, body.into()).await
    }

    fn compose(&self, method: &'static str, id: u64, mut params: Value) -> (HeaderMap, String) {
        let mut headers = self.headers.clone();
        if self.revision.era() == Era::Stateless {
            headers.insert(headers::METHOD, HeaderValue::from_static(method));
            if let Some(name) = params["name"].as_str() {
                headers.insert(headers::NAME, headers::encode(name));
            }
            let own = &mut params[meta::META];
            own[meta::PROTOCOL_VERSION] = self.revision.as_str().into();
            own[meta::CLIENT_INFO] = self.info.clone();
            own[meta::CLIENT_CAPABILITIES] = self.capabilities.clone();
        }
        (headers, format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{params}}}"#))
    }

    /// The result of a request that is made only once.
    pub async fn result(&mut self, method: &'static str, params: Value) -> Result<Value> {
        let id = Id::next();
        result_of(&read(self.request(method, id.0, params).await?).await?, id)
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
        if is_stream(&response) {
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
        *request.uri_mut() = self.target.path.clone();
        *request.headers_mut() = headers;
        self.connection.ready().await?;
        Ok(self.connection.send_request(request).await?)
    }
}

async fn dial(target: &Target) -> Result<http1::SendRequest<Full<Bytes>>> {
    let stream = TcpStream::connect(target.address).await?;
    stream.set_nodelay(true)?;
    match &target.tls {
        Some(tls) => speak_http(tls.open(stream).await?).await,
        None => speak_http(stream).await,
    }
}

async fn speak_http(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
) -> Result<http1::SendRequest<Full<Bytes>>> {
    let (connection, driver) = http1::handshake(TokioIo::new(stream)).await?;
    tokio::spawn(driver);
    Ok(connection)
}

pub fn is_stream(response: &Response<Incoming>) -> bool {
    let kind = response.headers().get(header::CONTENT_TYPE).map(HeaderValue::as_bytes);
    kind.is_some_and(|kind| kind.starts_with(b"text/event-stream"))
}

pub async fn read(response: Response<Incoming>) -> Result<Bytes> {
    let status = response.status();
    let body = response.into_body().collect().await?.to_bytes();
    if status.is_success() { Ok(body) } else { Err(format!("{status}: {}", excerpt(&body)).into()) }
}
