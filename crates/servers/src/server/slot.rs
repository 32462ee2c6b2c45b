//! The place of one connection, which outlasts its crashes and restarts.

use std::{
    ops::Deref,
    sync::{Arc, OnceLock},
};

use parking_lot::Mutex;
use tokio::{sync::watch, time::Instant};
use tokio_util::sync::CancellationToken;
use wire::User;

use crate::{
    connection::{Connection, Wanted},
    fault::Fault,
};

/// How the latest attempt to connect came out.
pub(super) type Attempt = Result<Arc<Connection>, Fault>;

pub(super) enum State {
    /// Calls wait for the outcome.
    Starting,
    Ready(Arc<Connection>),
    /// Calls fail at once, also while a retry is under way.
    Down(Fault),
}

pub(super) struct Slot {
    /// Unset while it is unclaimed or shared.
    pub owner: OnceLock<User>,
    pub state: watch::Sender<State>,
    pub wanted: watch::Sender<Wanted>,
    /// Cancelled to stop it for good.
    pub retired: CancellationToken,
    usage: Mutex<Usage>,
}

struct Usage {
    leases: usize,
    last: Instant,
}

impl Slot {
    pub fn new(owner: Option<User>, retired: CancellationToken) -> Arc<Self> {
        Arc::new(Self {
            owner: owner.map(OnceLock::from).unwrap_or_default(),
            state: watch::Sender::new(State::Starting),
            wanted: watch::Sender::default(),
            retired,
            usage: Mutex::new(Usage { leases: 0, last: Instant::now() }),
        })
    }

    /// Take it under the pool's lock, so that the slot is not retired as idle meanwhile.
    pub fn lease(self: &Arc<Self>) -> Lease {
        self.usage.lock().leases += 1;
        Lease(self.clone())
    }

    /// `None` while it is busy.
    pub fn idle_since(&self) -> Option<Instant> {
        let usage = self.usage.lock();
        (usage.leases == 0).then_some(usage.last)
    }

    /// `None` while it is starting.
    pub fn connection(&self) -> Option<Attempt> {
        self.state.borrow().connection()
    }

    pub async fn started(&self) {
        let _ = self.state.subscribe().wait_for(|state| state.connection().is_some()).await;
    }
}

impl State {
    fn connection(&self) -> Option<Attempt> {
        match self {
            Self::Ready(connection) if !connection.is_closed() => Some(Ok(connection.clone())),
            Self::Ready(_) | Self::Starting => None,
            Self::Down(fault) => Some(Err(fault.clone())),
        }
    }
}

/// Keeps a slot busy.
pub(super) struct Lease(Arc<Slot>);

impl Deref for Lease {
    type Target = Slot;

    fn deref(&self) -> &Slot {
        &self.0
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut usage = self.usage.lock();
        usage.leases -= 1;
        if usage.leases == 0 {
            usage.last = Instant::now();
        }
    }
}
