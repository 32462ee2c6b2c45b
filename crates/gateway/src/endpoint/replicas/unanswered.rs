//! The answer and the audit row for requests that no other replica answered.

use std::{sync::Arc, time::Duration};

use http::StatusCode;
use tokio::time::timeout;
use wire::{
    Json, Message, Object, Payload, Rope,
    call::{Call, Failure, FailureKind, Ran},
};

use super::{Arrival, Served};
use crate::{
    Caller, Gateway,
    cluster::Peer,
    endpoint::{
        Refusal, Route,
        exchange::{Final, failure_reply},
        http::{Accepts, answer},
        stateless,
    },
    road,
};

const LOST: &str = "The replica that held the call was lost";
/// A replica whose lease has not ended by then has written its own row.
const DEAD_WITHIN: Duration = store::LEASE.saturating_mul(3);

pub struct Unanswered {
    gateway: Arc<Gateway>,
    caller: Arc<Caller>,
    accepts: Accepts,
    form: Form,
    requests: Vec<(Json, String, Object)>,
}

enum Form {
    Stateless,
    Handshake,
    Batch,
    /// Its responses do not travel in the reply.
    Pipe,
}

impl Unanswered {
    pub(super) fn of(arrival: &Arrival<'_>) -> Self {
        let visit = &arrival.visit;
        let (form, messages) = match &arrival.payload {
            Some(Payload::One(it)) if stateless::is_stateless(&visit.headers, it) => {
                (Form::Stateless, vec![it])
            }
            Some(Payload::One(it)) => (Form::Handshake, vec![it]),
            Some(Payload::Batch(all)) => (Form::Batch, all.iter().flatten().collect()),
            None => (Form::Handshake, Vec::new()),
        };
        let request = |message: &Message| match message {
            Message::Request { id, method, params } => {
                Some((id.clone(), method.clone(), params.clone()))
            }
            _ => None,
        };
        Self {
            gateway: arrival.endpoint.gateway.clone(),
            caller: visit.caller.clone(),
            accepts: visit.accepts,
            form: if matches!(arrival.line.route, Route::Mcp) { form } else { Form::Pipe },
            requests: messages.into_iter().filter_map(request).collect(),
        }
    }

    pub async fn not_run(self, cause: &'static str) -> Served {
        let (accepts, message) = (self.accepts, self.message(Ran::No, cause));
        self.record(cause).await;
        respond(accepts, message)
    }

    pub fn lost(self, peer: &Peer) -> Served {
        respond(self.accepts, self.last_word(peer))
    }

    /// Says that the requests may have run.
    pub fn last_word(self, peer: &Peer) -> Option<Rope> {
        let (message, gone) = (self.message(Ran::Maybe, LOST), peer.gone.clone());
        tracing::warn!(address = &*peer.address, "a replica broke off its answer");
        self.gateway.calls.clone().spawn(async move {
            if timeout(DEAD_WITHIN, gone.cancelled()).await.is_ok() {
                self.record(LOST).await;
            }
        });
        message
    }

    fn message(&self, ran: Ran, cause: &str) -> Option<Rope> {
        let failure = Failure::new(FailureKind::Unavailable, ran, cause);
        let mut replies =
            self.requests.iter().map(|(id, method, _)| (id, failure_reply(method, &failure)));
        let (id, reply) = replies.next()?;
        match self.form {
            Form::Stateless => Some(stateless::reply(id, reply).message),
            Form::Handshake => Some(Message::encode_response(id, &reply)),
            Form::Batch => {
                let mut all = Rope::new();
                for (id, reply) in [(id, reply)].into_iter().chain(replies) {
                    all.push(if all.is_empty() { b"[" } else { b"," });
                    all.append(Message::encode_response(id, &reply));
                }
                all.push(b"]");
                Some(all)
            }
            Form::Pipe => None,
        }
    }

    async fn record(self, cause: &'static str) {
        for (_, method, params) in self.requests {
            if let Some(method) = road::forwarded(&method)
                && let Ok(routed) =
                    self.gateway.route(&self.caller, Call::new(method, params)).await
            {
                routed.abandon(cause);
            }
        }
    }
}

fn respond(accepts: Accepts, message: Option<Rope>) -> Served {
    let message = message.ok_or(Refusal::NoReplica)?;
    Ok(answer(accepts, Final { status: StatusCode::OK, message }))
}
