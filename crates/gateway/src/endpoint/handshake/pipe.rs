//! The HTTP+SSE transport of 2024-11-05: one stream carries everything to the client, and the session
//! lasts as long as that stream.

use std::sync::Arc;

use dashmap::DashMap;
use futures_util::{StreamExt, stream};
use http::{Response, Uri};
use parking_lot::Mutex;
use tokio::sync::mpsc;
use wire::{Message, Object, Payload, Revision, Rope, method, sse};

use super::{
    batch::Batch,
    methods::Answer,
    push, reply,
    session::{Opening, Session},
};
use crate::{
    Caller,
    endpoint::{
        Endpoint, Visit,
        exchange::{Exchange, Turn},
        http::{Body, Refusal, accepted, event_stream},
    },
};

/// Messages that may wait for the client; after that, the calls that produce them wait.
const BACKLOG: usize = 16;

#[derive(Default)]
pub struct Pipes(DashMap<String, Arc<Pipe>>);

struct Pipe {
    session: Mutex<Arc<Session>>,
    out: mpsc::Sender<Rope>,
}

/// Closes the pipe when the client's stream goes.
struct Reader {
    endpoint: Arc<Endpoint>,
    caller: Arc<Caller>,
    id: String,
    messages: mpsc::Receiver<Rope>,
}

/// On a replica it starts with that replica's id.
pub fn pipe_id(uri: &Uri) -> Option<&str> {
    uri.query()?.split('&').find_map(|pair| pair.strip_prefix("sessionId="))
}

impl Endpoint {
    pub(in crate::endpoint) fn open_pipe(self: &Arc<Self>, caller: Arc<Caller>) -> Response<Body> {
        let replica = self.gateway.cluster.as_ref().map(|it| it.name()).unwrap_or_default();
        let id = format!("{replica}{:032x}", auth::random_id());
        let (out, messages) = mpsc::channel(BACKLOG);
        let session = Session::new(
            caller.user().clone(),
            Opening::negotiate(&Object::new(), Revision::V2024_11_05),
        );
        self.pipes.0.insert(id.clone(), Arc::new(Pipe { session: Mutex::new(session), out }));

        let config = self.gateway.config();
        let prefix = config.public_url.as_ref().map_or("", |url| url.path().trim_end_matches('/'));
        let profile = caller.profile.as_ref().map(|name| format!("/{name}")).unwrap_or_default();
        let mut first = Rope::new();
        first.push(
            format!("event: endpoint\ndata: {prefix}/message{profile}?sessionId={id}\n\n")
                .as_bytes(),
        );
        let rest = stream::unfold(
            Reader { endpoint: self.clone(), caller, id, messages },
            |mut reader| async {
                let message = tokio::select! {
                    biased;
                    _ = reader.caller.credential.ended() => return None,
                    message = reader.messages.recv() => message?,
                    () = reader.endpoint.gateway.calls.wait() => return None,
                };
                Some((sse::message(message), reader))
            },
        );
        event_stream(Some(first), rest)
    }

    pub(in crate::endpoint) async fn post_to_pipe(
        self: &Arc<Self>,
        visit: &Visit,
        uri: &Uri,
        payload: impl Future<Output = Result<Payload, Refusal>>,
    ) -> Result<Response<Body>, Refusal> {
        let pipe = pipe_id(uri).and_then(|id| self.pipes.0.get(id)).map(|pipe| pipe.clone());
        let pipe = pipe.filter(|pipe| pipe.session.lock().user == *visit.caller.user());
        let pipe = pipe.ok_or(Refusal::UnknownSession { id: None })?;

        // A client that does not read gets nothing more started, or its replies would pile up.
        drop(pipe.out.reserve().await);
        let payload = visit.traced(payload.await?);
        let (caller, session) = (&visit.caller, pipe.session.lock().clone());
        match payload {
            Payload::One(Message::Request { id, method, params })
                if method == method::INITIALIZE =>
            {
                let opening = Opening::negotiate(&params, Revision::V2024_11_05);
                let result = self.initialize(caller, &opening).await;
                let session = Session::new(caller.user().clone(), opening);
                std::mem::replace(&mut *pipe.session.lock(), session.clone()).end();
                let changes = push::messages(self.gateway.clone(), caller.clone(), session);
                let _ = pipe.out.send(reply(&id, &Ok(result)).message).await;
                tokio::spawn(async move {
                    let mut changes = std::pin::pin!(changes.take_until(pipe.out.closed()));
                    while let Some(change) = changes.next().await {
                        let _ = pipe.out.send(change).await;
                    }
                });
            }
            Payload::One(message) => match self.receive(caller, &session, message, true).await {
                Answer::Nothing => {}
                Answer::Now(last) => drop(pipe.out.send(last.message).await),
                Answer::Later(call) => self.pour(call, pipe),
            },
            Payload::Batch(messages) => {
                self.pour(Batch::start(self, caller, &session, messages, true)?, pipe)
            }
        }
        Ok(accepted())
    }

    /// Tracked, so that on shutdown the stream stays open until the response is in it.
    fn pour(&self, mut exchange: impl Exchange, pipe: Arc<Pipe>) {
        self.gateway.calls.spawn(async move {
            loop {
                match exchange.next().await {
                    Turn::Say(message) => drop(pipe.out.send(message).await),
                    Turn::Last(Some(last)) => return drop(pipe.out.send(last.message).await),
                    Turn::Last(None) => return,
                }
            }
        });
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        if let Some((_, pipe)) = self.endpoint.pipes.0.remove(&self.id) {
            pipe.session.lock().end();
        }
    }
}
