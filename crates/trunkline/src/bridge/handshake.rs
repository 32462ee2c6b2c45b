//! An app of the handshake era. It initializes once for the life of the bridge, so the bridge keeps
//! what it takes to give it a session again.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use parking_lot::Mutex;
use tokio::time::sleep;
use wire::{Json, ListKind, Message, Object, Reply, RpcError, headers, method};

use super::link::{Answer, Link, RETRY, Request, Trouble};

const CANCEL_TRIES: usize = 5;
const CANCEL_EVERY: Duration = Duration::from_millis(200);

pub struct Handshake {
    link: Arc<Link>,
    /// Held while it is renewed, so that many calls renew it once.
    session: tokio::sync::Mutex<Session>,
    /// The log level, and the subscription to each URI. A gateway forgets them when it restarts.
    standing: Mutex<HashMap<Option<String>, (String, Object)>>,
}

#[derive(Default)]
struct Session {
    /// The app's `initialize`.
    opening: Bytes,
    headers: HeaderMap,
    capabilities: Object,
}

impl Handshake {
    pub fn new(link: Arc<Link>) -> Self {
        Self { link, session: Default::default(), standing: Mutex::default() }
    }

    /// Answers the app, and says whether there is a session now.
    pub async fn initialize(&self, request: Request) -> bool {
        let reply = self.open(&mut *self.session.lock().await, request.line).await;
        let reply = reply.unwrap_or_else(|trouble| Err(trouble.into()));
        let is_open = reply.is_ok();
        self.link.answer(&request.id, reply).await;
        is_open
    }

    async fn open(&self, session: &mut Session, opening: Bytes) -> Result<Reply, Trouble> {
        let mut answer = self.link.send(Method::POST, HeaderMap::new(), opening.clone()).await?;
        let reply = answer.reply().await?;
        if let Ok(result) = &reply {
            let id = answer.headers.remove(headers::SESSION_ID);
            let revision = result.str("protocolVersion").map(|name| headers::encode(&name));
            let named = [(headers::SESSION_ID, id), (headers::PROTOCOL_VERSION, revision)];
            let headers = named.into_iter().filter_map(|(name, value)| Some((name, value?)));
            let capabilities = result.object("capabilities").unwrap_or_default();
            *session = Session { opening, headers: headers.collect(), capabilities };
        }
        Ok(reply)
    }

    /// Sends within the session. A gateway that does not know it has done nothing, so the message
    /// goes again in a new one.
    async fn send(&self, method: Method, body: Bytes) -> Result<Answer<'_>, Trouble> {
        let attempt = |mut headers: HeaderMap| {
            if method == Method::GET {
                headers.insert(header::ACCEPT, HeaderValue::from_static("text/event-stream"));
            }
            self.link.send(method.clone(), headers, body.clone())
        };
        let used = self.session.lock().await.headers.clone();
        match attempt(used.clone()).await {
            Err(Trouble::Status(StatusCode::NOT_FOUND, _))
                if used.contains_key(headers::SESSION_ID) =>
            {
                attempt(self.renew(&used).await?).await
            }
            other => other,
        }
    }

    async fn renew(&self, stale: &HeaderMap) -> Result<HeaderMap, Trouble> {
        let mut session = self.session.lock().await;
        if session.headers == *stale {
            let opening = session.opening.clone();
            if self.open(&mut session, opening).await?.is_ok() {
                let done = Message::encode_request(None, method::INITIALIZED, &Object::new());
                self.link.send(Method::POST, session.headers.clone(), done.into_bytes()).await?;
            }
        }
        Ok(session.headers.clone())
    }

    async fn exchange(&self, line: Bytes, open: &mut Vec<Json>) -> Result<(), Trouble> {
        self.link.pass_on(self.send(Method::POST, line).await?, open).await
    }

    /// Relays a notification, a response or a batch. `open` holds the ids of its requests.
    pub async fn forward(&self, line: Bytes, mut open: Vec<Json>) {
        if let Err(trouble) = self.exchange(line, &mut open).await {
            let error = RpcError::from(trouble);
            for id in open {
                self.link.answer(&id, Err(error.clone())).await;
            }
        }
    }

    /// `cancelled` gives the app's notification, if it ever sends one.
    pub async fn request(&self, request: Request, cancelled: impl Future<Output = Bytes>) {
        self.remember(&request);
        let is_cancelled = AtomicBool::new(false);
        let cancel = async {
            let notification = cancelled.await;
            is_cancelled.store(true, Ordering::Relaxed);
            // It travels on another socket, and may overtake the request.
            for _ in 0..CANCEL_TRIES {
                self.forward(notification.clone(), Vec::new()).await;
                sleep(CANCEL_EVERY).await;
            }
        };
        let mut open = vec![request.id.clone()];
        let outcome = tokio::select! {
            outcome = self.exchange(request.line, &mut open) => outcome,
            () = cancel => return,
        };
        if let Err(trouble) = outcome
            && !is_cancelled.load(Ordering::Relaxed)
        {
            self.link.answer(&request.id, Err(trouble.into())).await;
        }
    }

    fn remember(&self, Request { method, params, .. }: &Request) {
        let uri = || params.str("uri").map(String::from);
        match method.as_str() {
            method::SET_LOG_LEVEL | method::SUBSCRIBE => {
                self.standing.lock().insert(uri(), (method.clone(), params.clone()));
            }
            method::UNSUBSCRIBE => drop(self.standing.lock().remove(&uri())),
            _ => {}
        }
    }

    /// Keeps the GET stream open for as long as the bridge runs.
    pub async fn follow_stream(&self) {
        let mut had_gap = false;
        loop {
            match self.send(Method::GET, Bytes::new()).await {
                Ok(stream) => {
                    if had_gap {
                        self.catch_up().await;
                    }
                    let _ = self.link.pass_on(stream, &mut Vec::new()).await;
                }
                Err(Trouble::Status(StatusCode::METHOD_NOT_ALLOWED, _)) => return,
                Err(_) => {}
            }
            had_gap = true;
            sleep(RETRY).await;
        }
    }

    async fn catch_up(&self) {
        let standing: Vec<_> = self.standing.lock().values().cloned().collect();
        for (method, params) in standing {
            let line = Request::own(&method, params).line;
            if let Ok(mut answer) = self.send(Method::POST, line).await {
                let _ = answer.reply().await;
            }
        }
        let capabilities = self.session.lock().await.capabilities.clone();
        let follows = |kind: ListKind| {
            capabilities.object(kind.capability()).is_some_and(|list| list.is_true("listChanged"))
        };
        self.link.announce_changes(follows, &Object::new()).await;
    }

    /// Ending the session also cancels its calls.
    pub async fn end(&self) {
        let headers = self.session.lock().await.headers.clone();
        if headers.contains_key(headers::SESSION_ID) {
            let _ = self.link.send(Method::DELETE, headers, Bytes::new()).await;
        }
    }
}
