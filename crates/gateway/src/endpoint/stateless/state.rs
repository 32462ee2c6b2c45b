//! The `requestState` that clients get: sealed, and bound to its user, its request and a deadline.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use auth::Sealer;
use aws_lc_rs::digest::{Context, SHA256};
use policy::OwnTool;
use wire::{Json, Object, RpcError, User, headers};

use crate::{Caller, cluster::ReplicaId, endpoint::exchange::invalid_params};

const PURPOSE: &str = "request-state";

pub enum State {
    /// The server keeps nothing; this is its own state.
    Server(Json),
    /// A live call waits under this ticket, whose upper half is the id of its replica.
    Parked(u128),
    /// The server wants the call afresh, once the person has been to its URL.
    Afresh,
}

/// What a state is good for: one method on one name or URI, at one endpoint.
#[derive(Clone)]
pub struct Subject {
    method: &'static str,
    name: Option<Json>,
    /// The tool that a wrapper stands for, so that one server's state reaches no other.
    wrapped: Option<Json>,
    profile: Option<Arc<str>>,
}

impl Subject {
    pub fn of(method: &'static str, params: &Object, profile: Option<Arc<str>>) -> Self {
        let name = headers::name_member(method).and_then(|member| params.get(member));
        let is_wrapper = (name.as_ref().and_then(Json::as_str))
            .is_some_and(|name| OwnTool::WRAPPERS.iter().any(|tool| tool.name() == name));
        let wrapped = is_wrapper.then(|| params.object("arguments")?.get("name")).flatten();
        Self { method, name, wrapped, profile }
    }

    pub fn method(&self) -> &'static str {
        self.method
    }

    fn digest(&self) -> [u8; 16] {
        let mut context = Context::new(&SHA256);
        context.update(self.method.as_bytes());
        context.update(b"\0");
        context.update(self.profile.as_deref().unwrap_or_default().as_bytes());
        for name in [&self.name, &self.wrapped] {
            context.update(b"\0");
            context.update(name.as_ref().and_then(Json::as_str).unwrap_or_default().as_bytes());
        }
        let digest = context.finish();
        std::array::from_fn(|index| digest.as_ref()[index])
    }
}

impl State {
    pub fn seal(&self, sealer: &Sealer, user: &User, subject: &Subject, life: Duration) -> Json {
        let mut plain = [&subject.digest()[..], &(now() + life).as_secs().to_be_bytes()].concat();
        match self {
            Self::Server(state) => plain.extend([b"s", state.as_bytes()].concat()),
            Self::Parked(ticket) => plain.extend([&b"p"[..], &ticket.to_be_bytes()].concat()),
            Self::Afresh => plain.push(b'a'),
        }
        sealer.seal(PURPOSE, user, &plain).into()
    }

    pub fn open(sealer: &Sealer, user: &User, subject: &Subject, sealed: &Json) -> Option<Self> {
        let plain = sealer.open(PURPOSE, user, sealed.as_str()?.as_bytes())?;
        let (deadline, state) = plain.strip_prefix(&subject.digest())?.split_first_chunk()?;
        if now().as_secs() > u64::from_be_bytes(*deadline) {
            return None;
        }
        match state.split_first()? {
            (b's', state) => Json::parse(state.to_vec()).ok().map(Self::Server),
            (b'p', ticket) => ticket.try_into().ok().map(u128::from_be_bytes).map(Self::Parked),
            (b'a', _) => Some(Self::Afresh),
            _ => None,
        }
    }
}

/// The replica that holds the call which a retry continues.
pub fn parked_at(
    sealer: &Sealer,
    caller: &Caller,
    method: &'static str,
    params: &Object,
) -> Option<ReplicaId> {
    let sealed = params.get("requestState")?;
    let subject = Subject::of(method, params, caller.profile.clone());
    match State::open(sealer, caller.user(), &subject, &sealed)? {
        State::Parked(ticket) => Some((ticket >> 64) as ReplicaId),
        _ => None,
    }
}

pub fn new_ticket(replica: Option<ReplicaId>) -> u128 {
    u128::from(replica.unwrap_or_default()) << 64 | auth::random_id() >> 64
}

/// One answer for every cause, so that it tells nobody about another user's calls.
pub fn unknown() -> RpcError {
    invalid_params("requestState is unknown, expired or already used")
}

fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}
