//! One session: what its id holds, which never changes, and what it has going on.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
};

use auth::Sealer;
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::oneshot;
use tokio_util::sync::{CancellationToken, DropGuard};
use wire::{
    ClientCapabilities, Era, Json, Object, Reply, Revision, User,
    call::{Client, LogLevel},
};

use crate::{catalogue::Fingerprints, road::Watch, sessions::Records};

const PURPOSE: &str = "session";
/// A session id travels in a header of every request, and proxies limit those to a few KiB.
const CAPABILITIES_BYTES: usize = 1536;
const NAME_CHARS: usize = 64;
const OPEN_URLS: usize = 64;
const URL_ID_BYTES: usize = 4096;

/// What was agreed in `initialize`. Sealed, it is the session id, so it outlives the gateway.
pub struct Opening {
    pub revision: Revision,
    pub client: Arc<Client>,
}

impl Opening {
    /// `unnamed` is the revision for a client that names none.
    pub fn negotiate(params: &Object, unnamed: Revision) -> Self {
        let revision = params.str("protocolVersion").map_or(unnamed, |asked| {
            let spoken =
                asked.parse().ok().filter(|asked: &Revision| asked.era() == Era::Handshake);
            spoken.unwrap_or(Revision::LATEST_HANDSHAKE)
        });
        let object = |key| params.get(key)?.narrow_object();
        let info = object("clientInfo").map(|info| {
            let short = |key| {
                info.str(key).unwrap_or_default().chars().take(NAME_CHARS).collect::<String>()
            };
            Object::new().with("name", short("name")).with("version", short("version")).to_json()
        });
        let capabilities =
            ClientCapabilities(within_size(object("capabilities").unwrap_or_default()).to_json());
        Self { revision, client: Arc::new(Client { id: auth::random_id(), info, capabilities }) }
    }

    pub fn seal(&self, sealer: &Sealer, user: &User) -> String {
        let Client { id, info, capabilities } = &*self.client;
        let fields =
            [self.revision.to_json(), info.clone().unwrap_or(Json::NULL), capabilities.0.clone()];
        sealer.seal(PURPOSE, user, &[&id.to_be_bytes(), Json::array(fields).as_bytes()].concat())
    }

    pub fn open(sealer: &Sealer, user: &User, token: &[u8]) -> Option<Self> {
        let plain = sealer.open(PURPOSE, user, token)?;
        let (id, fields) = plain.split_first_chunk()?;
        let [revision, info, capabilities] =
            Json::parse(fields.to_vec()).ok()?.items()?.try_into().ok()?;
        let client = Client {
            id: u128::from_be_bytes(*id),
            info: (!info.is_null()).then_some(info),
            capabilities: ClientCapabilities(capabilities),
        };
        Some(Self { revision: revision.as_str()?.parse().ok()?, client: Arc::new(client) })
    }
}

/// Keeps the smallest members that fit. Those that the gateway acts on are tiny.
fn within_size(mut capabilities: Object) -> Object {
    if capabilities.size() <= CAPABILITIES_BYTES {
        return capabilities;
    }
    let mut members: Vec<_> =
        capabilities.iter().map(|(key, value)| (key.to_owned(), value)).collect();
    let size = |(key, value): &(String, Json)| key.len() + value.as_bytes().len() + 4;
    members.sort_by_key(size);
    let mut total = 0;
    capabilities = (members.into_iter())
        .take_while(|member| {
            total += size(member);
            total <= CAPABILITIES_BYTES
        })
        .collect();
    capabilities
}

pub struct Session {
    pub user: User,
    pub revision: Revision,
    pub client: Arc<Client>,
    activity: Mutex<Activity>,
}

#[derive(Default)]
pub struct Activity {
    pub log_level: Option<LogLevel>,
    pub watches: HashMap<String, Watch>,
    /// The lists as the client last knew them.
    pub listed: Fingerprints,
    /// Ends the open push stream when it is dropped.
    pub stream: Option<DropGuard>,
    /// Sweeps since the last request.
    pub idle: u32,
    pub ended: bool,
    /// False for the session of a pipe, which cannot outlast it.
    pub is_stored: bool,
    /// Whether `watches` has all that the store does.
    pub is_restored: bool,
    /// Cancelled when another replica takes the user over, and with them the subscriptions.
    pub tenure: Option<CancellationToken>,
    calls: Vec<RunningCall>,
    questions: HashMap<Json, oneshot::Sender<Reply>>,
    /// The ids of the latest URL elicitations that the client was given.
    urls: VecDeque<String>,
    serial: u64,
}

/// Clients reuse request ids, even on overlapping calls, so each call also has a serial number.
struct RunningCall {
    serial: u64,
    id: Json,
    _cancel_on_drop: oneshot::Sender<()>,
}

impl Session {
    pub fn new(user: User, opening: Opening) -> Arc<Self> {
        Arc::new(Self {
            user,
            revision: opening.revision,
            client: opening.client,
            activity: Mutex::default(),
        })
    }

    pub fn activity(&self) -> MutexGuard<'_, Activity> {
        self.activity.lock()
    }

    pub fn recall(&self, records: &Records) {
        match records.has_ended(self.client.id) {
            true => self.end(),
            false => self.activity().log_level = records.log_level(self.client.id),
        }
    }

    /// Cancels its calls, and ends its stream and subscriptions.
    pub fn end(&self) {
        let ended = std::mem::replace(
            &mut *self.activity(),
            Activity { ended: true, ..Activity::default() },
        );
        drop(ended);
    }
}

impl Activity {
    /// Until a client sets a level, it is for the sender to choose.
    pub fn log_level(&self) -> LogLevel {
        self.log_level.unwrap_or(LogLevel::Info)
    }

    /// Returns the call's serial number, and what resolves when it is cancelled.
    pub fn begin_call(&mut self, id: Json) -> (u64, oneshot::Receiver<()>) {
        let (cancel, cancelled) = oneshot::channel();
        self.serial += 1;
        self.calls.push(RunningCall { serial: self.serial, id, _cancel_on_drop: cancel });
        (self.serial, cancelled)
    }

    pub fn end_call(&mut self, serial: u64) {
        if let Some(index) = self.calls.iter().position(|call| call.serial == serial) {
            self.calls.swap_remove(index);
        }
    }

    /// An id that several calls share names none of them.
    pub fn cancel_call(&mut self, id: &Json) {
        let is_named = |call: &&RunningCall| {
            call.id == *id || (id.is_string() && call.id.as_str() == id.as_str())
        };
        let named: Vec<_> =
            self.calls.iter().filter(is_named).map(|call| call.serial).take(2).collect();
        if let [serial] = named[..] {
            self.end_call(serial);
        }
    }

    /// Returns the id for a question, and where its answer arrives.
    pub fn ask(&mut self) -> (Json, oneshot::Receiver<Reply>) {
        self.questions.retain(|_, asker| !asker.is_closed());
        // Random, so that an answer to a question from before a restart fits no later one.
        let id = Json::from(fastrand::u64(..1 << 31));
        let (asker, answer) = oneshot::channel();
        self.questions.insert(id.clone(), asker);
        (id, answer)
    }

    pub fn sent_to_url(&mut self, elicitation: &Object) {
        if self.urls.len() == OPEN_URLS {
            self.urls.pop_front();
        }
        let id = elicitation.str("elicitationId").filter(|id| id.len() <= URL_ID_BYTES);
        self.urls.extend(id.map(String::from));
    }

    pub fn was_sent_to_url(&self, elicitation: &Object) -> bool {
        elicitation.str("elicitationId").is_some_and(|id| self.urls.iter().any(|own| *own == id))
    }

    pub fn answer(&mut self, id: &Json, reply: Reply) {
        if let Some(asker) = self.questions.remove(id) {
            let _ = asker.send(reply);
        }
    }
}
