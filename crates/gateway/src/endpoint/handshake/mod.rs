//! Clients of the handshake era: 2024-11-05 to 2025-11-25.

mod batch;
mod call;
mod downgrade;
mod forms;
mod methods;
mod pipe;
mod push;
mod session;
mod sessions;
mod subscriptions;
mod tasks;

use std::sync::Arc;

use futures_util::StreamExt;
use http::{HeaderValue, Response, StatusCode};
pub use pipe::{Pipes, pipe_id};
use session::{Opening, Session};
pub use sessions::Sessions;
use wire::{Json, Message, Object, Payload, Reply, Revision, headers, method, sse};

use self::{batch::Batch, methods::Answer};
use super::{
    Endpoint, Visit,
    exchange::Final,
    http::{Body, Refusal, accepted, answer, event_stream, respond},
};

impl Endpoint {
    pub(super) async fn in_session(
        self: &Arc<Self>,
        visit: &Visit,
        payload: Payload,
    ) -> Result<Response<Body>, Refusal> {
        let message = match payload {
            Payload::One(Message::Request { id, method, params })
                if method == method::INITIALIZE =>
            {
                return Ok(Box::pin(self.open_session(visit, &id, &params)).await);
            }
            Payload::One(message) => message,
            Payload::Batch(messages) => {
                let session = self.session(visit, None)?;
                let is_request =
                    |message| matches!(message, &Ok(Message::Request { .. }) | &Err(_));
                let mut accepts = visit.accepts;
                // With nothing to answer, the reply must be a bare 202.
                accepts.stream &= messages.iter().any(is_request);
                let batch = Batch::start(self, &visit.caller, &session, messages, accepts.stream)?;
                return Ok(Box::pin(respond(accepts, batch)).await);
            }
        };
        let id = if let Message::Request { id, .. } = &message { Some(id) } else { None };
        let session = self.session(visit, id)?;
        Ok(match self.receive(&visit.caller, &session, message, visit.accepts.stream).await {
            Answer::Nothing => accepted(),
            Answer::Now(last) => answer(visit.accepts, last),
            Answer::Later(call) => respond(visit.accepts, call).await,
        })
    }

    /// Any session id that came with the request is ignored: `initialize` always opens a new one.
    async fn open_session(&self, visit: &Visit, id: &Json, params: &Object) -> Response<Body> {
        let opening = Opening::negotiate(params, Revision::V2025_03_26);
        let result = self.initialize(&visit.caller, &opening).await;
        let mut response = answer(visit.accepts, reply(id, &Ok(result)));
        if let Ok(token) =
            HeaderValue::try_from(opening.seal(&self.gateway.sealer, visit.caller.user()))
        {
            response.headers_mut().insert(headers::SESSION_ID, token);
        }
        response
    }

    /// The stream on which a session hears of changes. A second one replaces the first.
    pub(super) async fn open_stream(&self, visit: &Visit) -> Result<Response<Body>, Refusal> {
        if !visit.headers.contains_key(headers::SESSION_ID) {
            return Err(Refusal::Method("POST"));
        }
        let session = self.session(visit, None)?;
        let messages = push::messages(self.gateway.clone(), visit.caller.clone(), session.clone());
        self.restore_subscriptions(&visit.caller, &session).await;
        Ok(event_stream(None, messages.map(sse::message)))
    }

    pub(super) async fn end_session(&self, visit: &Visit) -> Result<Response<Body>, Refusal> {
        if !visit.headers.contains_key(headers::SESSION_ID) {
            return Err(Refusal::Method("POST"));
        }
        let session = self.session(visit, None)?;
        session.end();
        self.gateway.sessions.end(session.client.id).await;
        Ok(Response::new(Body::default()))
    }

    fn session(&self, visit: &Visit, id: Option<&Json>) -> Result<Arc<Session>, Refusal> {
        let token = visit
            .headers
            .get(headers::SESSION_ID)
            .ok_or_else(|| Refusal::NoSession { id: id.cloned() })?;
        let is_known =
            |version: &HeaderValue| Revision::ALL.iter().any(|known| version == known.as_str());
        if !visit.headers.get(headers::PROTOCOL_VERSION).is_none_or(is_known) {
            return Err(Refusal::UnknownRevision { id: id.cloned() });
        }
        let session = self.sessions.find(&self.gateway, visit.caller.user(), token.as_bytes());
        if let (Some(session), Some(tenure)) = (&session, &visit.tenure) {
            session.activity().tenure = Some(tenure.clone());
        }
        session.ok_or_else(|| Refusal::UnknownSession { id: id.cloned() })
    }
}

fn reply(id: &Json, reply: &Reply) -> Final {
    Final { status: StatusCode::OK, message: Message::encode_response(id, reply) }
}
