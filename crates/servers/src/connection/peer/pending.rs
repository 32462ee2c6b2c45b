//! The requests that are outstanding on one connection, and whom a server's message is for.

use std::{
    sync::Arc,
    task::{Context, Poll, Waker},
    time::Duration,
};

use bytes::Bytes;
use foldhash::HashMap;
use tokio::time::Instant;
use wire::{
    Json, Reply, RpcError, User,
    call::{Call, Client, Events, LogLevel},
    method,
};

use crate::{fault::Fault, settings::Unread};

/// How long a server may still be working on a call that was cancelled, and ask about it.
const AFTERLIFE: Duration = Duration::from_secs(30);
/// Any two of these are different clients, so the latest two hold a rival for every caller.
const MAX_ABANDONED: usize = 2;

/// Who waits for a request. The gateway's own have nobody.
#[derive(Clone)]
pub(crate) struct Caller {
    pub user: User,
    pub client: Arc<Client>,
    pub events: Events,
    pub log_level: Option<LogLevel>,
}

impl Caller {
    pub fn new(user: &User, call: &Call, events: &Events) -> Self {
        let (client, log_level) = (call.client.clone(), call.log_level);
        Self { user: user.clone(), client, events: events.clone(), log_level }
    }

    fn has_rival(&self, (user, client, when): &(User, Client, Instant)) -> bool {
        when.elapsed() < AFTERLIFE && (*user != self.user || !client.resembles(&self.client))
    }
}

struct Entry {
    method: &'static str,
    caller: Option<Caller>,
    answer: Option<Result<Reply, Fault>>,
    /// Counts a large answer for its user while the call waits behind what its client has not read.
    charge: Option<Bytes>,
    waker: Option<Waker>,
    /// When it last showed life, if it has since it was sent.
    renewed: Option<Instant>,
    open_questions: usize,
}

#[derive(Default)]
pub(super) struct Pending {
    entries: HashMap<u64, Entry>,
    last_id: u64,
    /// Who cancelled lately, and when they last did.
    abandoned: Vec<(User, Client, Instant)>,
    closed: Option<Fault>,
}

impl Pending {
    pub fn add(&mut self, method: &'static str, caller: Option<Caller>) -> Result<u64, Fault> {
        if self.closed.is_some() {
            return Err(Fault::SessionGone);
        }
        self.last_id += 1;
        let entry = Entry {
            method,
            caller,
            answer: None,
            charge: None,
            waker: None,
            renewed: None,
            open_questions: 0,
        };
        self.entries.insert(self.last_id, entry);
        Ok(self.last_id)
    }

    /// Says whether a question was open that may have been the request's.
    pub fn remove(&mut self, id: u64) -> bool {
        self.entries.remove(&id).is_some_and(|entry| entry.open_questions > 0)
    }

    pub fn contains(&self, id: u64) -> bool {
        self.entries.contains_key(&id)
    }

    pub fn is_listen(&self, id: u64) -> bool {
        self.entries.get(&id).is_some_and(|entry| entry.method == method::LISTEN)
    }

    /// Notes that the server may go on working on a request that is about to be removed.
    pub fn abandon(&mut self, id: u64) {
        if let Some(caller) = self.entries.get(&id).and_then(|entry| entry.caller.as_ref()) {
            self.abandoned.retain(|earlier| caller.has_rival(earlier));
            if self.abandoned.len() == MAX_ABANDONED {
                self.abandoned.remove(0);
            }
            let info = caller.client.info.as_ref().map(Json::detached);
            let client = Client { id: caller.client.id, info, ..Client::default() };
            self.abandoned.push((caller.user.clone(), client, Instant::now()));
        }
    }

    /// Passes on a reply for which its user has room.
    pub fn charge(&mut self, id: u64, reply: Reply, unread: &Unread) -> Result<Reply, Fault> {
        if let Some(Entry { caller: Some(caller), answer: None, charge, .. }) =
            self.entries.get_mut(&id)
        {
            let (Ok(body) | Err(RpcError(body))) = &reply;
            *charge = body.charged(|| unread(&caller.user)).map_err(|_| Fault::Unread)?;
        }
        Ok(reply)
    }

    /// Returns the waker to call once the lock is released.
    pub fn settle(&mut self, id: u64, answer: Result<Reply, Fault>) -> Option<Waker> {
        let entry = self.entries.get_mut(&id)?;
        entry.answer.get_or_insert(answer);
        entry.waker.take()
    }

    pub fn poll_answer(&mut self, id: u64, context: &Context<'_>) -> Poll<Result<Reply, Fault>> {
        let Some(entry) = self.entries.get_mut(&id) else { return Poll::Pending };
        if let Some(answer) = entry.answer.take() {
            return Poll::Ready(answer);
        }
        if !entry.waker.as_ref().is_some_and(|waker| waker.will_wake(context.waker())) {
            entry.waker = Some(context.waker().clone());
        }
        Poll::Pending
    }

    /// Takes no more requests. The first cause is the one that is kept.
    pub fn close(&mut self, cause: Fault) {
        self.closed.get_or_insert(cause);
    }

    pub fn closed(&self) -> Option<Fault> {
        self.closed.clone()
    }

    pub fn fail_all(&mut self, fault: &Fault) -> Vec<Waker> {
        let ids: Vec<_> = self.entries.keys().copied().collect();
        ids.into_iter().filter_map(|id| self.settle(id, Err(fault.clone()))).collect()
    }

    /// Notes progress, and returns where to report it.
    pub fn renew(&mut self, id: u64) -> Option<(User, Events)> {
        let entry = self.entries.get_mut(&id)?;
        entry.renewed = Some(Instant::now());
        entry.caller.as_ref().map(|caller| (caller.user.clone(), caller.events.clone()))
    }

    /// When the request last showed life. While a question is open, that is now.
    pub fn renewed(&self, id: u64) -> Option<Instant> {
        let entry = self.entries.get(&id)?;
        if entry.open_questions > 0 { Some(Instant::now()) } else { entry.renewed }
    }

    pub fn count_question(&mut self, id: u64, change: isize) {
        if let Some(entry) = self.entries.get_mut(&id) {
            entry.open_questions = entry.open_questions.saturating_add_signed(change);
            entry.renewed = Some(Instant::now());
        }
    }

    /// The calls that a message may belong to, newest first: the one on whose stream it came, or
    /// else all that are outstanding if they are one client's. Otherwise none, rather than a guess.
    pub fn attribute(&self, stream: Option<u64>) -> Vec<(u64, Caller)> {
        let called = |(id, entry): (&u64, &Entry)| Some((*id, entry.caller.clone()?));
        if let Some(id) = stream {
            return self.entries.get_key_value(&id).and_then(called).into_iter().collect();
        }
        let outstanding = || self.entries.iter().filter(|(_, entry)| entry.caller.is_some());
        let mut callers = outstanding().filter_map(|(_, entry)| entry.caller.as_ref());
        let Some(first) = callers.next() else { return Vec::new() };
        let is_same =
            |other: &Caller| other.client.id == first.client.id && other.user == first.user;
        if !callers.all(is_same) || self.abandoned.iter().any(|earlier| first.has_rival(earlier)) {
            return Vec::new();
        }
        let mut calls: Vec<_> = outstanding().filter_map(called).collect();
        calls.sort_unstable_by_key(|(id, _)| {
            (self.entries[id].answer.is_some(), std::cmp::Reverse(*id))
        });
        calls
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn add(pending: &mut Pending, user: &str, client: u128) -> u64 {
        let client = Arc::new(Client { id: client, ..Client::default() });
        let (user, events) = (User::new(user), Events::ignored());
        pending
            .add(method::CALL_TOOL, Some(Caller { user, client, events, log_level: None }))
            .unwrap()
    }

    fn attributed(pending: &Pending, stream: Option<u64>) -> Vec<u64> {
        pending.attribute(stream).into_iter().map(|(id, _)| id).collect()
    }

    #[test]
    fn a_message_goes_to_the_only_client_or_to_its_stream() {
        let mut pending = Pending::default();
        let (first, second) = (add(&mut pending, "ann", 1), add(&mut pending, "ann", 1));
        let ours = pending.add(method::PING, None).unwrap();
        assert_eq!(attributed(&pending, None), [second, first]);
        assert!(attributed(&pending, Some(ours)).is_empty());

        add(&mut pending, "ann", 2);
        assert!(attributed(&pending, None).is_empty());
        assert_eq!(attributed(&pending, Some(first)), [first]);
    }

    #[test]
    fn a_cancelled_calls_question_never_reaches_another_user() {
        let mut pending = Pending::default();
        let cancelled = add(&mut pending, "ann", 1);
        pending.abandon(cancelled);
        pending.remove(cancelled);
        let bobs = add(&mut pending, "bob", 2);
        assert!(attributed(&pending, None).is_empty());

        pending.remove(bobs);
        let again = add(&mut pending, "ann", 3);
        assert_eq!(attributed(&pending, None), [again]);
    }
}
