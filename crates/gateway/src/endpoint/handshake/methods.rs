//! What each message of a session does, whichever transport brought it.

use std::sync::Arc;

use wire::{Era, Json, ListKind, Message, Object, Reply, RpcError, call::Outcome, code, method};

use super::{
    call::SessionCall,
    downgrade, reply,
    session::{Opening, Session},
    tasks,
};
use crate::{
    Caller,
    endpoint::{
        Endpoint,
        exchange::{self, Audience, Final},
    },
    road::{self, Rounds},
};

pub enum Answer {
    Nothing,
    Now(Final),
    Later(SessionCall),
}

impl Endpoint {
    pub(super) async fn initialize(&self, caller: &Caller, opening: &Opening) -> Object {
        let catalogue = self.gateway.settled_catalogue(caller).await;
        let mut result = Object::new()
            .with("protocolVersion", opening.revision.to_json())
            .with("capabilities", tasks::capabilities(&catalogue, opening.revision))
            .with("serverInfo", wire::implementation());
        if let Some(instructions) = &catalogue.instructions {
            result.set("instructions", instructions);
        }
        result
    }

    /// `can_ask` says whether anything but the response can reach the client.
    pub(super) async fn receive(
        &self,
        caller: &Arc<Caller>,
        session: &Arc<Session>,
        message: Message,
        can_ask: bool,
    ) -> Answer {
        let (id, method, mut params) = match message {
            Message::Request { id, method, params } => (id, method, params),
            Message::Notification { method, params } => {
                return self.notified(session, &method, &params);
            }
            Message::Response { id, reply } => {
                let reply = reply.map(|mut answer| {
                    wire::meta::strip(&mut answer);
                    answer
                });
                session.activity().answer(&id, reply);
                return Answer::Nothing;
            }
        };
        let Some(method) = road::forwarded(&method).or_else(|| tasks::forwarded(session, &method))
        else {
            return Answer::Now(reply(
                &id,
                &Box::pin(self.answer_here(caller, session, &method, params)).await,
            ));
        };
        let meta = exchange::take_meta(&mut params);
        // These would pass for a retry of the gateway's own.
        params.retain(|key| !matches!(key, "inputResponses" | "requestState"));
        let audience = Audience::new(&meta, Some(session.activity().log_level()));
        let mut call = audience.call(method, params, meta, session.client.clone());
        if let Err(error) = tasks::take_wish(session, &mut call) {
            return Answer::Now(reply(&id, &Err(error)));
        }
        let awaited = tasks::awaited(&call);
        match self.gateway.route(caller, call).await {
            Ok(routed) => {
                let live = routed.start(Rounds::ByGateway);
                Answer::Later(
                    SessionCall::new(session.clone(), id, method, audience, live, can_ask)
                        .awaiting(awaited),
                )
            }
            Err(error) => Answer::Now(reply(&id, &Err(error.into()))),
        }
    }

    fn notified(&self, session: &Session, method: &str, params: &Object) -> Answer {
        match (method, params.get("requestId")) {
            (method::CANCELLED, Some(id)) => session.activity().cancel_call(&id),
            (method::ROOTS_CHANGED, _) => {
                self.gateway
                    .fleet
                    .servers()
                    .iter()
                    .for_each(|server| server.roots_changed(&session.user));
            }
            _ => {}
        }
        Answer::Nothing
    }

    async fn answer_here(
        &self,
        caller: &Arc<Caller>,
        session: &Session,
        method: &str,
        params: Object,
    ) -> Reply {
        if let Some(kind) = ListKind::from_method(method) {
            exchange::refuse_cursor(&params)?;
            let catalogue = self.gateway.settled_catalogue(caller).await;
            let fingerprints = catalogue.fingerprints();
            session.activity().listed.adopt(kind, fingerprints);
            return Ok(Object::new().with(
                kind.member(),
                catalogue.render(kind, Era::Handshake, downgrade::definition),
            ));
        }
        let member = |key| params.get(key).unwrap_or(Json::NULL);
        match method {
            method::PING => {}
            method::LIST_TASKS => return tasks::list(&self.gateway, caller, &params),
            method::SET_LOG_LEVEL => {
                let level = exchange::log_level(&member("level"))?;
                session.activity().log_level = Some(level);
                if session.activity().is_stored {
                    self.gateway.sessions.set_log_level(session.client.id, level).await;
                }
            }
            method::SUBSCRIBE => match self.subscribe(caller, session, member("uri")).await {
                Ok(()) => {}
                Err(Outcome::Error(error)) => return Err(error),
                Err(Outcome::Failed(failure)) => return exchange::failure_reply(method, &failure),
                Err(_) => {
                    return Err(RpcError::new(
                        code::INTERNAL_ERROR,
                        "The server did not accept the subscription",
                    ));
                }
            },
            method::UNSUBSCRIBE => {
                self.unsubscribe(session, &params.str("uri").unwrap_or_default()).await;
            }
            method::INITIALIZE => {
                return Err(RpcError::new(
                    code::INVALID_REQUEST,
                    "initialize cannot be in a batch",
                ));
            }
            _ => return Err(exchange::no_such_method(method)),
        }
        Ok(Object::new())
    }
}
