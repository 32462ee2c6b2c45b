//! What a client hears outside any call: list changes, and its servers' notifications.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use tokio::sync::{mpsc, watch};
use wire::{Account, ListKind, Object, User};

use crate::{Caller, Gateway, catalogue::Fingerprints, road::mask};

/// Notifications that one stream may have unread; more are dropped. List changes never are.
const BACKLOG: usize = 1024;

/// A server's notification that belongs to no call.
#[derive(Clone)]
pub struct Note {
    pub server: Arc<str>,
    pub method: String,
    pub params: Object,
}

pub enum Change {
    List(ListKind),
    Note(Arc<Note>),
}

/// The open streams, by user.
#[derive(Default)]
pub struct Listeners(Mutex<HashMap<User, Streams>>);

struct Streams {
    by_id: HashMap<u64, mpsc::Sender<Arc<Note>>>,
    last_id: u64,
    unread: Arc<Account>,
}

impl Streams {
    /// A large note counts for its user until all have read it, and is dropped if it does not fit.
    fn send(&self, mut note: Note) {
        if note.params.charge_to(|| self.unread.clone()).is_ok() {
            let note = Arc::new(note);
            self.by_id.values().for_each(|stream| drop(stream.try_send(note.clone())));
        }
    }
}

impl Listeners {
    pub fn publish(&self, server: Arc<str>, user: Option<&User>, method: String, params: Object) {
        let note = Note { server, method, params: params.compacted() };
        let users = self.0.lock();
        match user.map(|user| users.get(user)) {
            Some(Some(streams)) => streams.send(note),
            Some(None) => {}
            None => users.values().for_each(|streams| streams.send(note.clone())),
        }
    }

    pub fn has_stream(&self, user: &User) -> bool {
        self.0.lock().contains_key(user)
    }

    fn join(&self, user: &User, unread: Arc<Account>) -> (u64, mpsc::Receiver<Arc<Note>>) {
        let (sender, receiver) = mpsc::channel(BACKLOG);
        let first = || Streams { by_id: HashMap::new(), last_id: 0, unread };
        let mut users = self.0.lock();
        let streams = users.entry(user.clone()).or_insert_with(first);
        streams.last_id += 1;
        streams.by_id.insert(streams.last_id, sender);
        (streams.last_id, receiver)
    }

    fn leave(&self, user: &User, id: u64) {
        let mut users = self.0.lock();
        let Some(streams) = users.get_mut(user) else { return };
        streams.by_id.remove(&id);
        if streams.by_id.is_empty() {
            users.remove(user);
        }
    }
}

/// The changes for one stream. A list is announced only when what this person would see differs.
pub struct Feed {
    gateway: Arc<Gateway>,
    caller: Arc<Caller>,
    rebuilt: watch::Receiver<()>,
    id: u64,
    notes: mpsc::Receiver<Arc<Note>>,
    announced: Fingerprints,
}

impl Feed {
    /// `known` is what the client has listed so far, so that a change since then is not missed.
    pub fn open(gateway: Arc<Gateway>, caller: Arc<Caller>, known: Fingerprints) -> Self {
        let rebuilt = gateway.catalogues.watch();
        let (id, notes) = gateway.listeners.join(caller.user(), gateway.load.unread(caller.user()));
        let announced = known.or(gateway.catalogue(&caller).fingerprints());
        Self { gateway, caller, rebuilt, id, notes, announced }
    }

    /// Who hears it, as they are now.
    pub fn hearer(&self) -> Arc<Caller> {
        self.caller.current()
    }

    /// `None` when the gateway stops or the credential ends. Safe to cancel.
    pub async fn next(&mut self) -> Option<Change> {
        loop {
            // So that a new tool and the rest of its change are announced as one.
            self.gateway.pins.sights.stored().await;
            if self.caller.credential.has_ended().is_some() {
                return None;
            }
            self.caller = self.caller.current();
            if let Some(kind) =
                self.announced.catch_up(self.gateway.catalogue(&self.caller).fingerprints())
            {
                return Some(Change::List(kind));
            }
            tokio::select! {
                () = self.gateway.stopping.cancelled() => return None,
                _ = self.caller.credential.ended() => return None,
                rebuilt = self.rebuilt.changed() => rebuilt.ok()?,
                note = self.notes.recv() => {
                    let note = note?;
                    if let Some(note) = self.fit(note) {
                        return Some(Change::Note(note));
                    }
                }
            }
        }
    }

    /// `None` if its server is not for this caller.
    fn fit(&self, note: Arc<Note>) -> Option<Arc<Note>> {
        let catalogue = self.gateway.catalogue(&self.hearer());
        let source = &catalogue.sources[catalogue.server(&note.server)?];
        let Some(mask) = mask::of(source) else { return Some(note) };
        let mut note = Note::clone(&note);
        mask::object(&mask, &mut note.params);
        Some(Arc::new(note))
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        self.gateway.listeners.leave(self.caller.user(), self.id);
    }
}
