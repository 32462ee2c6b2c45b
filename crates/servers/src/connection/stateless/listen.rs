//! One `subscriptions/listen` for each connection, replaced when it drops or its filter changes.

use std::{pin::pin, time::Duration};

use tokio::{
    sync::watch,
    time::{Instant, timeout},
};
use wire::{Json, ListKind, Object, Reply, RpcError, code, method};

use crate::{
    backoff::Backoff,
    connection::{Connection, Wanted, peer::Patience},
};

/// After this, a listen counts as open even without its acknowledgement.
const ACKNOWLEDGEMENT: Duration = Duration::from_secs(2);

/// A listen that lasted this long was sound, and is reopened promptly.
const STEADY: Duration = Duration::from_secs(5);

impl Connection {
    pub(in crate::connection) async fn await_listen(&self, uri: &str) -> Reply {
        if !self.greeting.has_feature("resources", "subscribe") {
            let refusal = "the server does not offer subscriptions to resources";
            return Err(RpcError::new(code::METHOD_NOT_FOUND, refusal));
        }
        let mut listening = self.listening.subscribe();
        // If the listen is down just now, the next one will cover it.
        let _ = timeout(ACKNOWLEDGEMENT, listening.wait_for(|uris| uris.contains_key(uri))).await;
        Ok(Object::new())
    }

    pub(in crate::connection) async fn maintain_listen(&self, mut wanted: watch::Receiver<Wanted>) {
        let mut backoff = Backoff::default();
        let mut had_gap = false;
        // Stays open until its successor is, so that no update falls between the two.
        let mut previous = None;
        loop {
            let uris = wanted.borrow_and_update().clone();
            let since = Instant::now();
            let acknowledged = pin!(self.peer.acknowledged.notified());
            let filter = self.filter(&uris);
            let patience = if filter.is_empty() { Duration::ZERO } else { ACKNOWLEDGEMENT };
            let mut listen = Box::pin(self.listen(filter));
            let replaced = async {
                let outgoing = async {
                    if let Some(previous) = previous.take() {
                        let () = previous.await;
                    }
                    std::future::pending().await
                };
                tokio::select! {
                    _ = timeout(patience, acknowledged) => {}
                    () = outgoing => {}
                }
                if std::mem::take(&mut had_gap) {
                    self.peer.mark_all_stale();
                }
                self.listening.send_replace(uris.clone());
                wanted.wait_for(|now| !now.keys().eq(uris.keys())).await.is_ok()
            };
            let replaced = tokio::select! {
                () = &mut listen => None,
                replaced = replaced => Some(replaced),
            };
            match replaced {
                Some(true) => previous = Some(listen),
                Some(false) => return,
                None => {
                    had_gap = true;
                    if since.elapsed() > STEADY {
                        backoff.reset();
                    }
                    backoff.pause().await;
                }
            }
        }
    }

    /// Ends when the stream does.
    async fn listen(&self, filter: Object) {
        if filter.is_empty() {
            return std::future::pending().await;
        }
        let params = Object::new().with("notifications", filter);
        let end = self.request(method::LISTEN, params, Patience::ENDLESS).await;
        let end = self.peer.stderr.hide(&format!("{end:?}"));
        tracing::debug!(end, "its stream of changes ended");
    }

    fn filter(&self, uris: &Wanted) -> Object {
        let mut filter = Object::new();
        for kind in ListKind::ALL.into_iter().filter(|kind| self.greeting.announces_changes(*kind))
        {
            filter.set(kind.listen_flag(), true);
        }
        if !uris.is_empty() && self.greeting.has_feature("resources", "subscribe") {
            filter.set("resourceSubscriptions", Json::array(uris.keys().map(String::as_str)));
        }
        filter
    }
}
