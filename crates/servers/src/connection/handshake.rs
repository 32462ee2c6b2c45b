//! What a session of the handshake era remembers for us: a log level and subscriptions.

use std::{
    collections::BTreeSet,
    sync::atomic::{AtomicU8, Ordering},
    time::Duration,
};

use tokio::sync::{Mutex, watch};
use wire::{Object, Reply, call::Call, method};

use super::{Connection, Wanted, peer::Patience};
use crate::{
    fault::Fault,
    transport::{Inbox, Link},
};

/// A call does not wait longer than this for the log level to be set.
const LOG_LEVEL_PATIENCE: Patience = Patience::fixed(Duration::from_secs(2));
/// Each review reads all subscriptions, so changes that come one by one share one.
const BETWEEN_REVIEWS: Duration = Duration::from_millis(250);

pub(super) struct Session {
    /// The most verbose level set so far, as its rank.
    log_level: AtomicU8,
    setting_level: Mutex<()>,
    /// Locked across each request that changes it, which keeps those in order.
    subscribed: Mutex<BTreeSet<String>>,
}

impl Default for Session {
    fn default() -> Self {
        let (setting_level, subscribed) = Default::default();
        Self { log_level: u8::MAX.into(), setting_level, subscribed }
    }
}

impl Connection {
    /// Servers ask for roots as they start or hear of a change, and keep what they got. Telling one of
    /// a change as a call begins makes it ask again while there is a client to ask.
    pub(super) fn offer_missed_roots(&self, call: &Call) {
        if self.peer.missed_roots.load(Ordering::Relaxed)
            && call.client.capabilities.missing_for(method::LIST_ROOTS, &Object::new()).is_none()
            && self.peer.missed_roots.swap(false, Ordering::Relaxed)
        {
            self.roots_changed();
        }
    }

    pub(super) fn wants_more_logs(&self, call: &Call) -> bool {
        let set = self.session.log_level.load(Ordering::Relaxed);
        call.log_level.is_some_and(|level| (level as u8) < set)
    }

    /// Tried once for each level: a server that cannot log can still be called.
    pub(super) async fn raise_log_level(&self, call: &Call) {
        let _turn = self.session.setting_level.lock().await;
        let Some(level) = call.log_level.filter(|_| self.wants_more_logs(call)) else { return };
        if self.greeting.has("logging") {
            let params = Object::new().with("level", level.as_str());
            let _ = self.request(method::SET_LOG_LEVEL, params, LOG_LEVEL_PATIENCE).await;
        }
        self.session.log_level.store(level as u8, Ordering::Relaxed);
    }

    pub(super) async fn subscribe_in_session(&self, uri: &str) -> Result<Reply, Fault> {
        let mut subscribed = self.session.subscribed.lock().await;
        // Noted first, so that it is undone even if the caller leaves before the reply.
        if !subscribed.insert(uri.into()) {
            return Ok(Ok(Object::new()));
        }
        let answer = self.request_about(method::SUBSCRIBE, uri).await;
        if !matches!(answer, Ok(Ok(_))) {
            subscribed.remove(uri);
        }
        answer
    }

    async fn request_about(&self, method: &'static str, uri: &str) -> Result<Reply, Fault> {
        let patience = Patience::fixed(self.config.timeout);
        self.request(method, Object::new().with("uri", uri), patience).await
    }

    pub(super) async fn maintain_session(&self, wanted: watch::Receiver<Wanted>) {
        let pushes = async {
            if let Link::Http(http) = &self.peer.link
                && let Err(fault) = http.listen(&*self.peer, || self.peer.mark_all_stale()).await
            {
                self.peer.close(fault);
            }
        };
        tokio::join!(pushes, self.keep_subscriptions(wanted));
    }

    /// Renews what an earlier connection had subscribed to, then drops what nobody wants any more.
    async fn keep_subscriptions(&self, mut wanted: watch::Receiver<Wanted>) {
        let inherited = wanted.borrow_and_update().clone();
        for uri in inherited.keys() {
            if !matches!(self.subscribe_in_session(uri).await, Ok(Ok(_))) {
                tracing::warn!("could not renew a subscription to a resource");
            }
        }
        while wanted.changed().await.is_ok() {
            let mut subscribed = self.session.subscribed.lock().await;
            let is_unwanted = |uri: &String| !wanted.borrow().contains_key(uri);
            let unwanted: Vec<_> = subscribed.extract_if(.., is_unwanted).collect();
            for uri in unwanted {
                let _ = self.request_about(method::UNSUBSCRIBE, &uri).await;
            }
            drop(subscribed);
            tokio::time::sleep(BETWEEN_REVIEWS).await;
        }
    }
}
