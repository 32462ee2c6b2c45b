//! One configured server and all its connections.
//!
//! Real servers keep state, so a connection belongs to one user unless the server is shared.

mod pool;
mod slot;
mod subscription;
mod supervisor;
mod task_hold;

use std::sync::{Arc, Weak};

use parking_lot::{Mutex, RwLock};
use tokio::{
    sync::{Semaphore, SemaphorePermit},
    time::timeout,
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use wire::{
    User,
    call::{Call, Events, Outcome},
};

use self::{
    pool::{Changed, Pool},
    slot::{Attempt, Lease, Slot},
};
pub use self::{subscription::Subscription, task_hold::TaskHold};
use crate::{
    Notice, NoticeKind, Offer, Settings,
    connection::{Connection, Dialect},
    fault::Fault,
};

/// Runs until [`stop`](Self::stop) is called.
pub struct Server {
    name: Arc<str>,
    config: Arc<config::Server>,
    settings: Arc<Settings>,
    /// Whether its settings differ from one user to the next.
    is_per_user: bool,
    pool: RwLock<Pool>,
    dialect: Mutex<Option<Dialect>>,
    /// The room that `max_concurrent` leaves.
    turns: Option<Semaphore>,
    settled: CancellationToken,
    stopped: CancellationToken,
    tasks: TaskTracker,
    me: Weak<Self>,
}

impl Server {
    /// Returns at once, and connects in the background.
    pub fn start(config: Arc<config::Server>, settings: Arc<Settings>) -> Arc<Self> {
        let stopped = CancellationToken::new();
        let turns = config.max_concurrent.map(|most| most.get().min(Semaphore::MAX_PERMITS));
        let server = Arc::new_cyclic(|me| Self {
            name: config.name.as_str().into(),
            is_per_user: config.is_per_user(),
            config,
            settings,
            pool: RwLock::default(),
            dialect: Mutex::default(),
            turns: turns.map(Semaphore::new),
            settled: stopped.child_token(),
            stopped,
            tasks: TaskTracker::new(),
            me: me.clone(),
        });
        if let Some(fault) = server.obstacle() {
            if server.config.enabled {
                tracing::warn!(server = %server.name, "the server {fault}");
            }
            server.settled.cancel();
        } else {
            let boot = Slot::new(None, server.stopped.child_token());
            server.pool.write().boot = Some(boot.clone());
            supervisor::spawn(&server, boot);
        }
        server
    }

    pub fn config(&self) -> &Arc<config::Server> {
        &self.config
    }

    /// Waits until the first attempt to connect has succeeded or failed.
    pub async fn settled(&self) {
        self.settled.cancelled().await;
    }

    /// What a connection offers before anyone has used it. It is kept through an outage.
    pub fn offer(&self) -> Option<Arc<Offer>> {
        self.pool.read().base.clone()
    }

    /// What this user's own connection offers, if that is different.
    pub fn offer_for(&self, user: &User) -> Option<Arc<Offer>> {
        self.pool.read().offer_for(user)
    }

    /// Makes a call with any method. Dropping the future cancels it at the server.
    pub async fn call(&self, user: &User, call: &Call, events: &Events) -> Outcome {
        let mut may_resend = true;
        loop {
            let attempt = async {
                let (_lease, connection) = self.connection(user).await?;
                let _turn = match &self.turns {
                    Some(turns) => Some(Box::pin(self.turn(turns)).await?),
                    None => None,
                };
                connection.call(user, call, events).await
            };
            match attempt.await {
                Err(Fault::SessionGone) if std::mem::take(&mut may_resend) => {}
                outcome => return outcome.unwrap_or_else(|fault| self.failed(&fault)),
            }
        }
    }

    pub async fn subscribe(
        self: &Arc<Self>,
        user: &User,
        uri: &str,
    ) -> Result<Subscription, Outcome> {
        let mut may_resend = true;
        loop {
            let (lease, connection) =
                self.connection(user).await.map_err(|fault| self.failed(&fault))?;
            let subscription = Subscription::new(lease, uri);
            match connection.subscribe(uri).await {
                Ok(Ok(_)) => return Ok(subscription),
                Ok(Err(error)) => return Err(Outcome::Error(error)),
                Err(Fault::SessionGone) if std::mem::take(&mut may_resend) => {}
                Err(fault) => return Err(self.failed(&fault)),
            }
        }
    }

    /// Tells the user's connection, if it has a session and roots are relayed.
    pub fn roots_changed(&self, user: &User) {
        let connection = self.pool.read().slot_of(user).and_then(|slot| slot.connection());
        if let Some(Ok(connection)) = connection {
            connection.roots_changed();
        }
    }

    /// Fails the calls in flight, and returns once every process is reaped and every session ended.
    pub async fn stop(&self) {
        {
            // Slots are added under this lock, so none starts after it.
            let _pool = self.pool.write();
            self.stopped.cancel();
        }
        self.tasks.close();
        self.tasks.wait().await;
    }

    async fn connection(&self, user: &User) -> Result<(Lease, Arc<Connection>), Fault> {
        match self.seated(user) {
            Some((lease, Some(connection))) => Ok((lease, connection?)),
            _ => Box::pin(self.await_connection(user)).await,
        }
    }

    /// Reads the slot's connection under the pool's lock, so that both are of the same moment.
    fn seated(&self, user: &User) -> Option<(Lease, Option<Attempt>)> {
        let pool = self.pool.read();
        pool.slot_of(user).map(|slot| (slot.lease(), slot.connection()))
    }

    async fn await_connection(&self, user: &User) -> Result<(Lease, Arc<Connection>), Fault> {
        let waiting = async {
            // Held from one look to the next, so that a slot is not evicted as it becomes ready.
            let mut _held = None;
            loop {
                let lease = match self.seated(user) {
                    Some((lease, Some(connection))) => return Ok((lease, connection?)),
                    Some((lease, None)) => lease,
                    None => self.seat(user)?,
                };
                lease.started().await;
                _held = Some(lease);
            }
        };
        // Bounds the wait for a server whose connections keep ending as soon as they open.
        let limit = self.config.start_timeout.saturating_mul(2);
        let too_slow = || Fault::Unavailable("it is still starting".into());
        timeout(limit, waiting).await.unwrap_or_else(|_| Err(too_slow()))
    }

    /// Finds a slot for a user who has none, or the slot to wait for before that can be decided.
    fn seat(&self, user: &User) -> Result<Lease, Fault> {
        let mut pool = self.pool.write();
        if let Some(fault) = self.obstacle() {
            return Err(fault);
        }
        if let Some(slot) = pool.slot_of(user) {
            return Ok(slot.lease());
        }
        if let Some(boot) = pool.boot.clone().filter(|_| !self.is_per_user) {
            // Whether it is shared is known only once it has connected.
            if let Some(connection) = boot.connection() {
                connection?;
                pool.claim_boot(user);
            }
            return Ok(boot.lease());
        }
        let slot = Slot::new(Some(user.clone()), self.stopped.child_token());
        let changed = pool.seat(user, slot.clone(), self.settings.limits.connections_per_server)?;
        let lease = slot.lease();
        if let Some(server) = self.me.upgrade() {
            supervisor::spawn(&server, slot);
        }
        drop(pool);
        self.announce(changed);
        Ok(lease)
    }

    async fn turn<'a>(&self, turns: &'a Semaphore) -> Result<SemaphorePermit<'a>, Fault> {
        let turn = timeout(self.config.timeout, turns.acquire()).await;
        let busy = Fault::Busy("other calls took all of its max_concurrent for the whole timeout");
        turn.ok().and_then(Result::ok).ok_or(busy)
    }

    /// Why no connection can be started.
    fn obstacle(&self) -> Option<Fault> {
        let cause = match &self.config.launch {
            _ if !self.config.enabled => "it is disabled".into(),
            _ if self.stopped.is_cancelled() => "it was stopped".into(),
            Err(unset) => format!("the variable {} is not set", unset.variable),
            Ok(_) => return None,
        };
        Some(Fault::Unavailable(cause))
    }

    fn failed(&self, fault: &Fault) -> Outcome {
        fault.failure(&self.name).into()
    }

    fn announce(&self, changed: Changed) {
        changed.into_iter().for_each(|user| self.notice(user, NoticeKind::OfferChanged));
    }

    fn notice(&self, user: Option<User>, kind: NoticeKind) {
        (self.settings.notices)(Notice { server: self.name.clone(), user, kind });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_disabled_server_settles_and_fails_calls_at_once() {
        let url = config::Template::literal("http://127.0.0.1:1/");
        let launch = config::Launch::Http(config::Http { url, headers: vec![], transport: None });
        let config = config::Server { enabled: false, ..config::Server::new("docs", launch) };
        let (state_dir, limits) = Default::default();
        let settings = Settings { state_dir, max_message: 1024, limits, notices: Arc::new(drop) };
        let server = Server::start(config.into(), settings.into());
        server.settled().await;

        let call = Call::new(wire::method::PING, wire::Object::new());
        let calling =
            async move { server.call(&User::new("ann"), &call, &Events::ignored()).await };
        let Outcome::Failed(failure) = tokio::spawn(calling).await.unwrap() else {
            panic!("expected a failure")
        };
        assert_eq!(failure.cause, r#"The server "docs" is unavailable: it is disabled"#);
    }
}
