//! A session's subscriptions, which outlast a restart and a change of owner.

use std::sync::Arc;

use futures_util::{StreamExt, stream};
use wire::{Json, call::Outcome};

use super::session::Session;
use crate::{Caller, endpoint::Endpoint};

const RESTORED_AT_ONCE: usize = 64;

impl Endpoint {
    pub(super) async fn subscribe(
        &self,
        caller: &Arc<Caller>,
        session: &Session,
        uri: Json,
    ) -> Result<(), Outcome> {
        let watch = self.gateway.watch(caller, uri).await?;
        let uri = watch.uri.clone();
        session.activity().watches.insert(uri.clone(), watch);
        if session.activity().is_stored {
            self.gateway.sessions.subscribe(session.client.id, &session.user, &uri).await;
        }
        Ok(())
    }

    pub(super) async fn unsubscribe(&self, session: &Session, uri: &str) {
        session.activity().watches.remove(uri);
        if session.activity().is_stored {
            self.gateway.sessions.unsubscribe(session.client.id, uri).await;
        }
    }

    /// For when a stream opens, since only a stream can carry updates. The next one tries again
    /// whatever fails.
    pub(super) async fn restore_subscriptions(&self, caller: &Arc<Caller>, session: &Session) {
        if session.activity().is_restored {
            return;
        }
        let Some(mut uris) = self.gateway.sessions.subscriptions(session.client.id).await else {
            return;
        };
        uris.retain(|it| {
            it.as_str().is_some_and(|it| !session.activity().watches.contains_key(&*it))
        });
        let attempts = stream::iter(uris).map(|uri| self.subscribe(caller, session, uri));
        let outcomes: Vec<_> = attempts.buffer_unordered(RESTORED_AT_ONCE).collect().await;
        session.activity().is_restored = outcomes.iter().all(Result::is_ok);
    }
}
