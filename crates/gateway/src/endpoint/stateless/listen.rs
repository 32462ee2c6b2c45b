//! `subscriptions/listen`: the changes that a client opted in to.

use std::sync::Arc;

use futures_util::{StreamExt, stream};
use http::Response;
use wire::{
    ClientCapabilities, Json, ListKind, Object, Rope, RpcError,
    call::{Client, FailureKind, Outcome},
    code, meta, method, sse,
};

use super::{Promised, reply, request::Request, tasks::Followed};
use crate::{
    Caller,
    catalogue::Fingerprints,
    changes::{Change, Feed},
    endpoint::{
        Endpoint,
        exchange::{invalid_params, notification},
        http::{Body, event_stream},
    },
    road::Watch,
};

const SUBSCRIBED_AT_ONCE: usize = 256;

struct Listen {
    id: Json,
    feed: Feed,
    /// The part of the client's filter that is honoured.
    agreed: Object,
    watches: Vec<Watch>,
    tasks: Followed,
    promised: Arc<Promised>,
}

impl Endpoint {
    pub(super) async fn listen(
        &self,
        caller: &Arc<Caller>,
        id: Json,
        request: Request,
    ) -> Result<Response<Body>, RpcError> {
        let wanted = request.params.get("notifications").and_then(|it| it.narrow_object());
        let wanted = wanted.ok_or_else(|| invalid_params("notifications must be an object"))?;
        let feed = Feed::open(self.gateway.clone(), caller.clone(), Fingerprints::default());

        let mut agreed = Object::new();
        for flag in
            ListKind::ALL.map(ListKind::listen_flag).into_iter().filter(|flag| wanted.is_true(flag))
        {
            agreed.set(flag, true);
        }
        let watches = self.watch_all(caller, &wanted).await?;
        if !watches.is_empty() {
            agreed.set(
                "resourceSubscriptions",
                Json::array(watches.iter().map(|watch| watch.uri.as_str())),
            );
        }

        // The stream may last for days, and should not hold its request for so long.
        let id = id.compacted();
        let client = Arc::new(Client {
            id: request.client.id,
            info: request.client.info.as_ref().map(Json::compacted),
            capabilities: ClientCapabilities(request.client.capabilities.0.compacted()),
        });
        let tasks = Followed::open(&self.gateway, caller, client, &wanted, &mut agreed).await?;

        let listen = Listen { id, feed, agreed, watches, tasks, promised: self.promised.clone() };
        let acknowledged = listen
            .say(method::LISTEN_ACKNOWLEDGED, Object::new().with("notifications", &listen.agreed));
        let rest = stream::unfold(Some(listen), |listen| async {
            let mut listen = listen?;
            Some(match listen.next().await {
                Some(message) => (message, Some(listen)),
                None => (
                    sse::message(reply(&listen.id, Ok(listen.tagged(Object::new()))).message),
                    None,
                ),
            })
        });
        Ok(event_stream(Some(acknowledged), rest))
    }

    /// Leaves out the resources that cannot be had. Want of room fails the whole, since a retry may help.
    async fn watch_all(
        &self,
        caller: &Arc<Caller>,
        wanted: &Object,
    ) -> Result<Vec<Watch>, RpcError> {
        let limit = self.gateway.config().limits.subscriptions_per_user;
        let uris = wanted.get("resourceSubscriptions");
        let uris =
            uris.and_then(|uris| uris.first_items(limit.saturating_add(1))).unwrap_or_default();
        if uris.len() > limit {
            return Err(invalid_params(format!(
                "resourceSubscriptions holds more than limits.subscriptions_per_user ({limit})"
            )));
        }
        let mut attempts = stream::iter(uris)
            .map(|uri| self.gateway.watch(caller, uri))
            .buffered(SUBSCRIBED_AT_ONCE);
        let mut watches = Vec::new();
        while let Some(attempt) = attempts.next().await {
            match attempt {
                Ok(watch) => watches.push(watch),
                Err(Outcome::Failed(failure)) if failure.kind == FailureKind::Busy => {
                    return Err(RpcError::new(code::INTERNAL_ERROR, failure));
                }
                Err(_) => {}
            }
        }
        Ok(watches)
    }
}

impl Listen {
    async fn next(&mut self) -> Option<Rope> {
        loop {
            if let Some(task) = self.tasks.next().await {
                return Some(self.say(method::TASK_CHANGED, task));
            }
            match self.feed.next().await? {
                Change::List(kind) if self.agreed.contains(kind.listen_flag()) => {
                    self.promised.announce(kind);
                    return Some(self.say(kind.changed(), Object::new()));
                }
                Change::List(_) => {}
                Change::Note(note) => {
                    self.tasks.note(&note);
                    let hearer = self.feed.hearer();
                    if let Some(params) =
                        self.watches.iter().find_map(|it| it.update(&note, &hearer))
                    {
                        return Some(self.say(method::RESOURCE_UPDATED, params));
                    }
                }
            }
        }
    }

    fn say(&self, method: &str, params: Object) -> Rope {
        sse::message(notification(method, &self.tagged(params)))
    }

    fn tagged(&self, holder: Object) -> Object {
        let meta =
            holder.object(meta::META).unwrap_or_default().with(meta::SUBSCRIPTION_ID, &self.id);
        holder.with(meta::META, meta)
    }
}
