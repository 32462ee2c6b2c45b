//! Subscriptions to resources.

use std::sync::Arc;

use policy::Action;
use servers::Subscription;
use wire::{
    Json, Object,
    call::{Call, Failure, FailureKind, Outcome, Ran},
    method,
};

use super::{Routed, facts::facts};
use crate::{Caller, Gateway, Place, changes::Note};

/// A subscription keeps its URI, in several places.
const LONGEST_URI: usize = 8 << 10;

/// A client's subscription to one resource, which ends when this is dropped.
pub struct Watch {
    /// As the client knows it.
    pub uri: String,
    own_uri: String,
    server: String,
    gateway: Arc<Gateway>,
    _subscription: (Subscription, Place),
}

impl Gateway {
    pub(crate) async fn watch(
        self: &Arc<Self>,
        caller: &Arc<Caller>,
        uri: Json,
    ) -> Result<Watch, Outcome> {
        let call = Call::new(method::SUBSCRIBE, Object::new().with("uri", &uri));
        let caller = &caller.current();
        let mut routed = self
            .route_to_server(caller, self.catalogue(caller), call)
            .await
            .map_err(|error| Outcome::Error(error.into()))?;
        let own_uri = routed.call.params.str("uri").unwrap_or_default().into_owned();
        let subscription = match self.load.subscription(caller.user(), &self.config().limits) {
            Ok(place) => routed.subscribe(&own_uri).await.map(|subscription| (subscription, place)),
            Err(full) => Err(Failure::from(full).into()),
        };
        routed.record.end(subscription.as_ref().err().unwrap_or(&Outcome::Result(Object::new())));
        Ok(Watch {
            uri: uri.as_str().unwrap_or_default().into_owned(),
            own_uri,
            server: routed.server_name().into(),
            gateway: self.clone(),
            _subscription: subscription?,
        })
    }
}

impl Routed {
    async fn subscribe(&mut self, own_uri: &str) -> Result<Subscription, Outcome> {
        if own_uri.len() > LONGEST_URI {
            let cause = format!("The URI of a subscription may take {LONGEST_URI} bytes");
            return Err(Failure::new(FailureKind::TooLarge, Ran::No, cause).into());
        }
        self.record.wait_for_room().await?;
        let decision = self.decide();
        self.record.decided(&decision);
        if decision.action != Action::Allow {
            return Err(super::decide::refusal(&decision).into());
        }
        self.source().server.subscribe(self.caller.user(), own_uri).await
    }
}

impl Watch {
    /// The params to pass on, if the note is an update of this resource or of one below it.
    pub fn update(&self, note: &Note, hearer: &Caller) -> Option<Object> {
        if note.method != method::RESOURCE_UPDATED || *note.server != *self.server {
            return None;
        }
        let updated = note.params.str("uri")?;
        let below = updated.strip_prefix(&self.own_uri)?;
        let is_within =
            below.is_empty() || self.own_uri.ends_with('/') || below.starts_with(['/', '#', '?']);
        if !is_within {
            return None;
        }
        // The rules, the key or its groups may be others by now, and what lies below may be denied.
        let catalogue = self.gateway.catalogue(hearer);
        let source = catalogue.server(&self.server)?;
        let decision = catalogue.sources[source].plan.as_ref().ok()?.decide(|| {
            let call = Call::new(method::SUBSCRIBE, Object::new().with("uri", &*updated));
            facts(hearer, &self.server, "", &call)
        });
        if decision.action != Action::Allow {
            return None;
        }
        let mut uri = format!("{}{below}", self.uri);
        // What lies below an unmarked URI may be another server's, or unknown so far.
        if !below.is_empty() && self.uri == self.own_uri {
            uri =
                self.gateway.links.hand_out(&catalogue, hearer.user(), source, &uri).unwrap_or(uri);
        }
        Some(note.params.clone().with("uri", uri))
    }
}
