//! One live session with a server. Above this layer nothing depends on an era or a transport.

mod handshake;
mod life;
mod lists;
mod open;
mod peer;
mod plan;
mod relay;
mod request;
mod stateless;
mod tasks;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use tokio::{
    sync::{Notify, watch},
    time::timeout,
};
use wire::{
    Era, Object, Reply, User,
    call::{Call, Events, Outcome},
    meta, method,
};

use self::{
    handshake::Session,
    peer::{Caller, Patience, Peer},
    request::{Request, Stamp},
};
pub(crate) use self::{
    open::{Dialect, open},
    peer::TaskInbox,
    plan::{Filler, Plan},
};
use crate::{
    Offer, Settings, Transport,
    fault::Fault,
    transport::{Inbox, Link},
};

const GOODBYE_TIMEOUT: Duration = Duration::from_secs(2);
const SWEEP_EVERY: Duration = Duration::from_secs(20);

/// The resources whose updates are wanted, each with its number of subscribers.
pub(crate) type Wanted = BTreeMap<String, usize>;

pub(crate) struct Connection {
    peer: OwnedPeer,
    /// What the server said when the connection opened, without lists.
    greeting: Offer,
    config: Arc<config::Server>,
    settings: Arc<Settings>,
    /// Handshake era only.
    session: Session,
    /// Stateless era only: the resources that the open listen covers.
    listening: watch::Sender<Wanted>,
    /// Signalled when a call got no answer.
    pub doubt: Notify,
}

/// A transport's tasks hold on to the peer, so its owner must end it.
struct OwnedPeer(Arc<Peer>);

impl std::ops::Deref for OwnedPeer {
    type Target = Peer;

    fn deref(&self) -> &Peer {
        &self.0
    }
}

impl Drop for OwnedPeer {
    fn drop(&mut self) {
        self.close(stopped());
    }
}

fn stopped() -> Fault {
    Fault::Lost("the gateway stopped it".into())
}

impl Connection {
    fn new(peer: OwnedPeer, greeting: Offer, plan: &Plan) -> Self {
        let (config, settings) = (plan.config.clone(), plan.settings.clone());
        peer.revision.get_or_init(|| greeting.revision);
        let (session, listening, doubt) = Default::default();
        Self { peer, greeting, config, settings, session, listening, doubt }
    }

    pub fn dialect(&self) -> Dialect {
        Dialect { transport: self.greeting.transport, era: self.era() }
    }

    fn era(&self) -> Era {
        self.greeting.revision.era()
    }

    /// Whether it keeps nothing between requests, so that one serves any number of users.
    pub fn is_stateless_http(&self) -> bool {
        self.era() == Era::Stateless && self.greeting.transport == Transport::Http
    }

    pub fn is_closed(&self) -> bool {
        self.peer.ended.is_cancelled()
    }

    pub async fn call(&self, user: &User, call: &Call, events: &Events) -> Result<Outcome, Fault> {
        if method::is_about_task(call.method) {
            return Box::pin(self.about_task(call)).await;
        }
        if self.era() == Era::Handshake && self.wants_more_logs(call) {
            Box::pin(self.raise_log_level(call)).await;
        }
        self.offer_missed_roots(call);
        let mut own_round = call.round.as_ref().and_then(|round| self.complete_round(round));
        for _ in 0..=self.settings.limits.question_rounds {
            let stamp = (self.era() == Era::Stateless).then(|| Stamp {
                client_info: &self.peer.client_info,
                revision: self.greeting.revision,
                capabilities: tasks::with_tasks(
                    self.peer.relay.for_call(&call.client.capabilities),
                    call.as_task.is_some(),
                ),
                round: own_round.as_ref().or(call.round.as_ref()),
            });
            let request = Request { call, stamp };
            let caller = Caller::new(user, call, events);
            let patience = Patience { quiet: self.config.timeout, total: self.config.max_timeout };
            let mut result = match self.peer.request(&request, Some(caller), patience).await? {
                Ok(result) => result,
                Err(error) if self.era() == Era::Handshake => return Ok(Outcome::Error(error)),
                Err(error) => return self.stateless_error(call, error),
            };
            meta::strip(&mut result);
            if let Some(task) = self.created_task(call, &result)? {
                return Ok(task.into());
            }
            match stateless::interpret(result, &self.peer.relay)? {
                stateless::Step::Done(outcome) => return Ok(outcome),
                stateless::Step::Again(round) => own_round = Some(round),
            }
        }
        Err(Fault::BadReply("it asked for roots again and again".into()))
    }

    /// A request of the gateway's own.
    async fn request(
        &self,
        method: &'static str,
        params: Object,
        patience: Patience,
    ) -> Result<Reply, Fault> {
        let stamp = (self.era() == Era::Stateless).then(|| Stamp {
            client_info: &self.peer.client_info,
            revision: self.greeting.revision,
            capabilities: self.peer.relay.for_lists(),
            round: None,
        });
        self.peer
            .request(&Request { call: &Call::new(method, params), stamp }, None, patience)
            .await
    }

    /// Returns once updates of `uri`, which is already wanted, will arrive.
    pub async fn subscribe(&self, uri: &str) -> Result<Reply, Fault> {
        match self.era() {
            Era::Handshake => self.subscribe_in_session(uri).await,
            Era::Stateless => Ok(self.await_listen(uri).await),
        }
    }

    pub fn roots_changed(&self) {
        if self.era() == Era::Handshake && self.config.relay.roots {
            self.peer.notify(method::ROOTS_CHANGED, &Object::new());
        }
    }

    /// Keeps the server's news coming until the connection ends, and says why it did.
    pub async fn maintain(&self, wanted: watch::Receiver<Wanted>) -> Fault {
        let news = async {
            match self.era() {
                Era::Handshake => self.maintain_session(wanted).await,
                Era::Stateless => self.maintain_listen(wanted).await,
            }
        };
        let sweeps = async {
            loop {
                tokio::time::sleep(SWEEP_EVERY).await;
                self.peer.link.sweep();
            }
        };
        self.peer.ended.run_until_cancelled(async { tokio::join!(news, sweeps) }).await;
        self.peer.closed().await
    }

    /// Fails what is pending, and ends the process or the session.
    pub async fn close(&self) {
        if self.is_closed() {
            return;
        }
        // The last of them may cancel a call.
        self.peer.posts.close();
        let _ = timeout(GOODBYE_TIMEOUT, self.peer.posts.wait()).await;
        self.peer.close(stopped());
        if let Link::Http(http) = &self.peer.link {
            let _ = timeout(GOODBYE_TIMEOUT, http.end_session()).await;
        }
    }
}
