//! Live calls that wait for a stateless client to come back with answers.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use tokio::time::Instant;
use wire::{Json, User, call::Question, headers::ParamHeader};

use crate::{Counter, Place, road::LiveCall};

pub struct Parked {
    pub live: LiveCall,
    /// By their keys in `inputRequests`.
    pub questions: Vec<(String, Question)>,
    /// How many questions the call has had, so that no key is used twice.
    pub asked: usize,
    pub param_headers: Option<Arc<[ParamHeader]>>,
    /// As the client sent them.
    pub arguments: Json,
}

/// One user's calls by ticket, each with its deadline.
type Tickets = HashMap<u128, (Parked, Instant, Place)>;

pub struct Parking {
    calls: Mutex<HashMap<User, Tickets>>,
    count: Arc<Counter>,
}

impl Parking {
    pub fn new(count: Arc<Counter>) -> Self {
        Self { calls: Mutex::default(), count }
    }

    /// Returns the ticket, or cancels the call if its user has `limit` parked already.
    pub fn park(
        &self,
        user: &User,
        ticket: u128,
        mut call: Parked,
        until: Instant,
        limit: usize,
    ) -> Option<u128> {
        let mut parked = self.calls.lock();
        let own = parked.entry(user.clone()).or_default();
        if own.len() >= limit {
            return None;
        }
        call.live.run_unattended();
        own.insert(ticket, (call, until, self.count.add()));
        Some(ticket)
    }

    /// What a retry must mirror, which is checked before its ticket is spent.
    pub fn param_headers(&self, user: &User, ticket: u128) -> Option<Arc<[ParamHeader]>> {
        self.calls.lock().get(user)?.get(&ticket)?.0.param_headers.clone()
    }

    /// Whether a retry repeats the call's arguments, however it spells them. Answers, an approval
    /// among them, hold for no others.
    pub fn is_repeated(&self, user: &User, ticket: u128, arguments: &Json) -> bool {
        let first = || Some(self.calls.lock().get(user)?.get(&ticket)?.0.arguments.clone());
        let read = |json: &Json| match json.is_null() {
            true => Some(serde_json::json!({})),
            false => json.decode().ok(),
        };
        first().is_some_and(|first| {
            first == *arguments || read(&first).is_some_and(|first| Some(first) == read(arguments))
        })
    }

    /// A ticket works once.
    pub fn resume(&self, user: &User, ticket: u128) -> Option<Parked> {
        let (call, until, _) = self.calls.lock().get_mut(user)?.remove(&ticket)?;
        (Instant::now() <= until).then_some(call)
    }

    /// Cancels the calls whose time is up, or all of them.
    pub fn sweep(&self, all: bool) {
        let now = Instant::now();
        self.calls.lock().retain(|_, own| {
            own.retain(|_, (call, until, _)| {
                !all && now <= *until && !call.live.has_lost_its_credential()
            });
            !own.is_empty()
        });
    }
}
