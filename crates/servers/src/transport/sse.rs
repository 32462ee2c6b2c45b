//! The HTTP+SSE transport of 2024-11-05: one stream brings everything, and is the session.

use std::sync::Arc;

use http::StatusCode;
use tokio::sync::SetOnce;
use tokio_util::sync::CancellationToken;
use wire::{
    Rope,
    sse::{SseEvent, SseParser},
};

use super::{
    Inbox,
    http::{Client, Endpoint, Route},
    incoming,
};
use crate::fault::Fault;

#[derive(Clone)]
pub(crate) struct Poster(Arc<Session>);

struct Session {
    client: Client,
    route: Route,
    /// Set once the route leads to where the server wants its messages.
    routed: SetOnce<()>,
    limit: usize,
}

impl Poster {
    pub fn new(endpoint: &Endpoint, limit: usize) -> Result<Self, Fault> {
        let (client, route) = Client::new(endpoint)?;
        Ok(Self(Arc::new(Session { client, route, routed: SetOnce::new(), limit })))
    }

    pub async fn send(&self, message: Rope) -> Result<(), Fault> {
        self.0.routed.wait().await;
        self.0.client.post(&self.0.route, message).await.map_err(|fault| match fault {
            Fault::Status(StatusCode::NOT_FOUND | StatusCode::GONE) => Fault::SessionGone,
            other => other,
        })
    }

    pub fn sweep(&self) {
        self.0.client.sweep();
    }

    /// Reads the stream until it ends or `stop` says so.
    pub async fn run(self, inbox: Arc<dyn Inbox>, stop: CancellationToken) {
        if let Some(ended) = stop.run_until_cancelled(self.0.read(&*inbox)).await {
            inbox.close(ended.err().unwrap_or(Fault::Lost("its event stream ended".into())));
        }
    }
}

impl Session {
    async fn read(&self, inbox: &dyn Inbox) -> Result<(), Fault> {
        let mut response = self.client.get_events(&self.route, None).await?;
        if !response.status.is_success() {
            return Err(Fault::Status(response.status));
        }
        if !response.is_event_stream() {
            return Err(Fault::BadReply("its url serves no event stream".into()));
        }
        let mut parser = SseParser::new(self.limit).sent_by(inbox.account());
        while let Some(chunk) = response.chunk().await? {
            parser.push(chunk);
            while let Some(event) = parser.next_event() {
                match event {
                    SseEvent::Data { name, data } if name == "endpoint" => {
                        self.client.reroute(&self.route, Some(&response), &data)?;
                        let _ = self.routed.set(());
                    }
                    event => incoming::deliver_event(event, self.limit, inbox),
                }
            }
        }
        Ok(())
    }
}
