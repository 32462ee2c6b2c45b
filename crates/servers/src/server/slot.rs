//! The place of one connection, which outlasts its crashes and restarts.

use std::{
    ops::Deref,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
};

use parking_lot::Mutex;
use tokio::{
    sync::{Notify, watch},
    time::Instant,
};
use tokio_util::sync::CancellationToken;
use wire::User;

use super::run::Run;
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
    pub run: Arc<Run>,
    /// Its connection is open, and calls may try it, but the server does not answer.
    pub is_silent: AtomicBool,
    pub state: watch::Sender<State>,
    pub wanted: watch::Sender<Wanted>,
    /// Cancelled to stop it for good.
    pub retired: CancellationToken,
    /// Cancelled once it has stopped, and its process is reaped.
    pub gone: CancellationToken,
    usage: Mutex<Usage>,
    drained: Notify,
}

struct Usage {
    leases: usize,
    /// Those of the leases that a drain waits for.
    calls: usize,
    is_draining: bool,
    last: Instant,
}

impl Slot {
    pub fn new(owner: Option<User>, run: Arc<Run>, retired: CancellationToken) -> Arc<Self> {
        Arc::new(Self {
            owner: owner.map(OnceLock::from).unwrap_or_default(),
            run,
            is_silent: AtomicBool::new(false),
            drained: Notify::new(),
            state: watch::Sender::new(State::Starting),
            wanted: watch::Sender::default(),
            retired,
            gone: CancellationToken::new(),
            usage: Mutex::new(Usage {
                leases: 0,
                calls: 0,
                is_draining: false,
                last: Instant::now(),
            }),
        })
    }

    /// Take it under the pool's lock, so that the slot is not retired as idle meanwhile.
    pub fn lease(self: &Arc<Self>) -> Lease {
        self.usage.lock().leases += 1;
        Lease { slot: self.clone(), is_call: false }
    }

    pub fn lease_for_call(self: &Arc<Self>) -> Lease {
        let mut usage = self.usage.lock();
        usage.leases += 1;
        usage.calls += 1;
        Lease { slot: self.clone(), is_call: true }
    }

    pub fn calls(&self) -> usize {
        self.usage.lock().calls
    }

    /// For a slot that has left the pool, so that no call joins those in flight.
    pub async fn retire_after_calls(&self) {
        self.usage.lock().is_draining = true;
        if self.calls() > 0 {
            self.retired.run_until_cancelled(self.drained.notified()).await;
        }
        self.retired.cancel();
    }

    /// Whether it has left the pool, and so no longer speaks for the server.
    pub fn has_left(&self) -> bool {
        self.retired.is_cancelled() || self.run.closing.is_cancelled()
    }

    pub fn is_working(&self) -> bool {
        matches!(self.connection(), Some(Ok(_))) && !self.is_silent.load(Ordering::Relaxed)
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
pub(super) struct Lease {
    slot: Arc<Slot>,
    is_call: bool,
}

impl Deref for Lease {
    type Target = Arc<Slot>;

    fn deref(&self) -> &Arc<Slot> {
        &self.slot
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut usage = self.usage.lock();
        usage.leases -= 1;
        usage.calls -= usize::from(self.is_call);
        if usage.is_draining && usage.calls == 0 {
            self.drained.notify_one();
        }
        if usage.leases == 0 {
            usage.last = Instant::now();
        }
    }
}
