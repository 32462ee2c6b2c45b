//! Subscriptions to resources, which outlast both connections and runs.

use std::sync::Arc;

use foldhash::HashMap;
use futures_util::future::join_all;
use wire::{User, call::Outcome};

use super::{keeper::Keeper, slot::Lease};
use crate::{backoff::Backoff, fault::Fault};

/// One subscriber's interest in a resource. It keeps the connection from idling, is renewed after
/// a reconnect or a restart, and ends when dropped.
pub struct Subscription {
    keeper: Arc<Keeper>,
    id: u64,
}

#[derive(Default)]
pub(super) struct Interests {
    by_id: HashMap<u64, Interest>,
    last_id: u64,
}

/// While it lasts, each connection of its slot subscribes to the resource.
struct Interest {
    user: User,
    uri: String,
    lease: Lease,
}

impl Keeper {
    pub async fn subscribe(
        self: &Arc<Self>,
        user: &User,
        uri: &str,
    ) -> Result<Subscription, Outcome> {
        let mut may_resend = true;
        loop {
            let (call, connection) =
                self.connection(user).await.map_err(|fault| self.failed(&fault))?;
            let id = self.interests.lock().add(Interest::new(user, uri, &call));
            let subscription = Subscription { keeper: self.clone(), id };
            match connection.subscribe(uri).await {
                Ok(Ok(_)) => return Ok(subscription),
                Ok(Err(error)) => return Err(Outcome::Error(error)),
                Err(Fault::SessionGone) if std::mem::take(&mut may_resend) => {}
                Err(fault) => return Err(self.failed(&fault)),
            }
        }
    }

    /// Moves each subscription to the slot that serves its user in the run that has just begun.
    pub async fn renew_subscriptions(self: Arc<Self>) {
        let ids: Vec<_> = self.interests.lock().by_id.keys().copied().collect();
        join_all(ids.into_iter().map(|id| self.renew(id))).await;
    }

    async fn renew(self: &Arc<Self>, id: u64) {
        let wanted = || {
            let interests = self.interests.lock();
            interests.by_id.get(&id).map(|it| (it.user.clone(), it.uri.clone()))
        };
        let mut backoff = Backoff::default();
        while let Some((user, uri)) = wanted() {
            let Ok((call, connection)) = self.connection(&user).await else {
                backoff.pause().await;
                continue;
            };
            match self.interests.lock().by_id.get_mut(&id) {
                Some(interest) => *interest = Interest::new(&user, &uri, &call),
                None => return,
            }
            drop(call);
            match connection.subscribe(&uri).await {
                Ok(Ok(_)) => return,
                Ok(Err(_)) => {
                    return tracing::warn!(server = %self.name, "it refused to renew a subscription");
                }
                Err(_) => backoff.pause().await,
            }
        }
    }
}

impl Interests {
    fn add(&mut self, interest: Interest) -> u64 {
        self.last_id += 1;
        self.by_id.insert(self.last_id, interest);
        self.last_id
    }
}

impl Interest {
    fn new(user: &User, uri: &str, call: &Lease) -> Self {
        call.wanted.send_modify(|wanted| *wanted.entry(uri.into()).or_default() += 1);
        Self { user: user.clone(), uri: uri.into(), lease: call.lease() }
    }
}

impl Drop for Interest {
    fn drop(&mut self) {
        self.lease.wanted.send_modify(|wanted| match wanted.get_mut(&self.uri) {
            Some(count @ 2..) => *count -= 1,
            _ => drop(wanted.remove(&self.uri)),
        });
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.keeper.interests.lock().by_id.remove(&self.id);
    }
}

impl std::fmt::Debug for Subscription {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Subscription").field(&self.keeper.name).field(&self.id).finish()
    }
}
