//! Where a request belongs.

use http::Method;
use wire::{Message, Payload, method};

use crate::{
    cluster::{Cluster, ReplicaId},
    endpoint::{Endpoint, Line, Route, Visit, handshake, stateless},
    road::{self, Whereabouts},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Venue {
    /// Any replica that is not stopping.
    Anywhere,
    Owner,
    /// Whichever handed out its URI, or else the owner.
    Linker,
    /// The one that holds its pipe or its parked call, even while that is stopping.
    Replica(ReplicaId),
    /// It concerns a session, whose calls may run on any of them.
    Everywhere,
}

impl Endpoint {
    pub(super) fn venue(&self, visit: &Visit, line: Line<'_>, payload: Option<&Payload>) -> Venue {
        match (line.route, payload) {
            (Route::SseMessage, _) => {
                let replica = handshake::pipe_id(line.uri).and_then(Cluster::id_in);
                replica.map_or(Venue::Anywhere, Venue::Replica)
            }
            (Route::Mcp, _) if line.method == Method::DELETE => Venue::Everywhere,
            (Route::Mcp, Some(Payload::One(message))) => self.venue_of(visit, message),
            _ => Venue::Owner,
        }
    }

    fn venue_of(&self, visit: &Visit, message: &Message) -> Venue {
        if is_for_all(message) && !stateless::is_stateless(&visit.headers, message) {
            return Venue::Everywhere;
        }
        let Message::Request { method, params, .. } = message else { return Venue::Anywhere };
        let Some(method) = road::forwarded(method) else {
            return if method == method::PING { Venue::Anywhere } else { Venue::Owner };
        };
        if let Some(id) = stateless::parked_at(&self.gateway.sealer, &visit.caller, method, params)
        {
            return Venue::Replica(id);
        }
        match self.gateway.whereabouts(&visit.caller, method, params) {
            Whereabouts::Anywhere => Venue::Anywhere,
            Whereabouts::Owner => Venue::Owner,
            Whereabouts::UnknownLink => Venue::Linker,
        }
    }
}

/// Whether every replica must hear a session's message.
pub fn is_for_all(message: &Message) -> bool {
    match message {
        Message::Request { method, .. } => method == method::SET_LOG_LEVEL,
        Message::Notification { method, .. } => {
            method == method::CANCELLED || method == method::ROOTS_CHANGED
        }
        Message::Response { .. } => true,
    }
}
