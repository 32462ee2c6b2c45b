//! The task behind each slot: connect, serve, and connect again until the slot is retired.

mod life;

use std::{
    sync::{Arc, atomic::Ordering},
    time::{Duration, SystemTime},
};

use parking_lot::Mutex;
use tokio::time::{Instant, sleep, timeout_at};
use tokio_util::task::TaskTracker;
use tracing::Instrument;
use wire::{Object, method};

use super::{
    keeper::{Inner, Keeper},
    pool::Changed,
    slot::{self, Slot},
};
use crate::{
    Access, LastError, NoticeKind, Offer, State,
    backoff::Backoff,
    connection::{self, Connection, Plan},
    fault::Fault,
    transport::stdio::Tail,
};

/// A connection that lasted this long was sound, so its end starts the backoff afresh.
const STEADY: Duration = Duration::from_secs(10);

pub(super) fn spawn(keeper: &Arc<Keeper>, slot: Arc<Slot>) {
    let span = tracing::error_span!(parent: None, "server", name = %keeper.name);
    let (run, transports) = (slot.run.clone(), TaskTracker::new());
    transports.close();
    run.tasks.spawn(Supervisor { keeper: keeper.clone(), slot, transports }.run().instrument(span));
}

struct Supervisor {
    keeper: Arc<Keeper>,
    slot: Arc<Slot>,
    /// Empty once the slot's last process is reaped.
    transports: TaskTracker,
}

impl Supervisor {
    async fn run(self) {
        let _gone = self.slot.gone.clone().drop_guard();
        let mut current = None;
        tokio::select! {
            biased;
            () = self.slot.retired.cancelled() => {}
            () = self.retire_when_idle() => {}
            () = self.keep_connected(&mut current) => {}
        }
        self.keeper.change(|_| {
            let stopped = Fault::Unavailable("it was stopped".into());
            self.slot.state.send_replace(slot::State::Down(stopped));
            Changed::new()
        });
        self.close(current).await;
    }

    fn config(&self) -> &config::Server {
        &self.slot.run.spec.config
    }

    async fn close(&self, connection: Option<Arc<Connection>>) {
        if let Some(connection) = connection {
            connection.close().await;
        }
        self.transports.wait().await;
    }

    async fn keep_connected(&self, current: &mut Option<Arc<Connection>>) {
        let predecessors = self.keeper.inner.read().pool.predecessors(self.slot.owner.get());
        for gone in predecessors {
            gone.cancelled().await;
        }
        let mut backoff = Backoff::default();
        let mut may_restart_at_once = true;
        while !self.slot.has_left() {
            let (plan, since) = (self.plan(), Instant::now());
            let mut was_ready = false;
            let fault = self.connect_and_serve(&plan, current, &mut was_ready).await;
            let fault = fault.masked(plan.access.as_ref().and_then(Access::mask).as_ref());
            if was_ready && since.elapsed() > STEADY {
                backoff.reset();
                may_restart_at_once = true;
            }
            // A forgotten session is no outage, and one crash is not yet one.
            let is_forgotten = was_ready && fault == Fault::SessionGone;
            let at_once = is_forgotten || (was_ready && std::mem::take(&mut may_restart_at_once));
            let is_process = matches!(self.config().launch, Ok(config::Launch::Stdio(_)));
            let (own, state) = match (at_once, was_ready && is_process) {
                (true, _) => (slot::State::Starting, State::Restarting),
                (false, true) => (slot::State::Down(fault.as_outage()), State::Exited),
                (false, false) => (slot::State::Down(fault.as_outage()), State::Failed),
            };
            self.keeper.change(|inner| {
                self.slot.state.send_replace(own);
                if !is_forgotten {
                    self.report(inner, state, &fault, plan.stderr.text());
                }
                Changed::new()
            });
            self.close(current.take()).await;
            if !at_once {
                backoff.pause().await;
            }
        }
    }

    fn report(&self, inner: &mut Inner, state: State, fault: &Fault, stderr: String) {
        let (Self { keeper, slot, .. }, Inner { pool, course, .. }) = (self, inner);
        if slot.has_left() {
            return;
        }
        let error = LastError { message: fault.cause(), stderr, at: SystemTime::now() };
        let is_hidden = pool.slots().any(|slot| slot.is_working()) || self.has_own_settings();
        let is_news = course.last_error.as_ref().is_none_or(|last| last.message != error.message);
        if let Some(user) = slot.owner.get().filter(|_| is_hidden && is_news) {
            let (user, cause, stderr) = (user.as_str(), &error.message, &error.stderr);
            tracing::warn!(user, cause, stderr, "one user's connection failed");
        }
        course.last_error = Some(error);
        if !self.has_own_settings() {
            course.went_down(state);
        } else if state.is_down() && !pool.slots().any(|slot| slot.is_working()) {
            // The fault may lie in this user's settings, so a connection without them decides.
            keeper.boot(pool, &slot.run);
        }
    }

    fn has_own_settings(&self) -> bool {
        self.slot.run.is_per_user && self.slot.owner.get().is_some()
    }

    /// Returns why the connection could not be opened, or why it ended.
    async fn connect_and_serve(
        &self,
        plan: &Plan,
        current: &mut Option<Arc<Connection>>,
        was_ready: &mut bool,
    ) -> Fault {
        let (began, limit) = (Instant::now(), self.config().start_timeout);
        let deadline = began + limit.min(Duration::from_hours(24));
        let too_slow = || Fault::Timeout { setting: "start_timeout", limit };
        let connection = match timeout_at(deadline, self.open(plan)).await {
            Ok(Ok(connection)) => &*current.insert(Arc::new(connection)),
            Ok(Err(fault)) => return fault,
            Err(_) => return too_slow(),
        };
        let serving = async {
            let offer = timeout_at(deadline, connection.first_offer()).await;
            let offer = Arc::new(offer.map_err(|_| too_slow())??);
            *was_ready = true;
            self.go_live(connection, offer.clone(), began.elapsed());
            tokio::select! {
                () = self.follow_lists(connection, offer) => Ok(()),
                fault = self.watch_life(connection) => Err(fault),
            }
        };
        let fault = tokio::select! {
            biased;
            fault = connection.maintain(self.slot.wanted.subscribe()) => fault,
            Err(fault) = serving => fault,
        };
        if !*was_ready {
            *self.slot.run.dialect.lock() = None;
        }
        fault
    }

    async fn open(&self, plan: &Plan) -> Result<Connection, Fault> {
        let dialect = &self.slot.run.dialect;
        let known = *dialect.lock();
        let mut opened = connection::open(plan, known).await;
        if known.is_some() && opened.is_err() {
            // The server may have been replaced by one that speaks differently.
            opened = connection::open(plan, None).await;
        }
        *dialect.lock() = Some(opened.as_ref().map_err(Fault::clone)?.dialect());
        opened
    }

    fn go_live(&self, connection: &Arc<Connection>, offer: Arc<Offer>, took: Duration) {
        let (slot, is_per_user) = (&self.slot, self.slot.run.is_per_user);
        tracing::debug!(revision = %offer.revision, transport = %offer.transport, "connected");
        self.tell_of(&offer);
        self.keeper.change(|Inner { pool, course, .. }| {
            if slot.has_left() {
                return Changed::new();
            }
            // Nobody has used this connection yet, so unless its settings are one user's, it shows
            // what the server now offers to anyone.
            let changed = pool.publish(slot, offer, !is_per_user);
            let is_boot = slot.owner.get().is_none();
            if is_boot && is_per_user {
                pool.boot = None;
                slot.retired.cancel();
            } else if is_boot {
                pool.is_shared = self.config().share == config::Share::Everyone
                    || connection.is_stateless_http();
            }
            slot.is_silent.store(false, Ordering::Relaxed);
            slot.state.send_replace(slot::State::Ready(connection.clone()));
            course.came_up(Some(took));
            changed
        });
    }

    fn tell_of(&self, offer: &Arc<Offer>) {
        let kind = crate::NoticeKind::Offered(offer.clone());
        self.keeper.notice(self.slot.owner.get().cloned(), kind);
    }

    async fn follow_lists(&self, connection: &Connection, first: Arc<Offer>) {
        let latest = Mutex::new(first);
        let update = |kind, entries: Vec<Object>| {
            let mut latest = latest.lock();
            if latest.list(kind) == entries {
                return false;
            }
            Arc::make_mut(&mut latest).set_list(kind, entries);
            let offer = latest.clone();
            drop(latest);
            if kind == wire::ListKind::Tools {
                self.tell_of(&offer);
            }
            self.keeper.change(|inner| inner.pool.publish(&self.slot, offer, false));
            true
        };
        connection.follow_lists(update).await;
    }

    /// The boot slot never idles while it is unclaimed or shared: it supplies the lists.
    async fn retire_when_idle(&self) {
        let (Self { keeper, slot, .. }, limit) = (self, self.config().idle_timeout);
        let mut wait = limit;
        while !slot.retired.is_cancelled() {
            sleep(wait.max(Duration::from_millis(10))).await;
            keeper.change(|Inner { pool, course, .. }| {
                let idle = slot.idle_since().map(|since| since.elapsed());
                match slot.owner.get().filter(|_| !slot.has_left()).zip(idle) {
                    Some((user, idle)) if idle >= limit => {
                        let changed = pool.retire(user);
                        if course.is_troubled() && pool.slots().next().is_none() {
                            // Or nothing would find out that the server is back.
                            keeper.boot(pool, &slot.run);
                        }
                        changed
                    }
                    other => {
                        wait = limit - other.map_or(Duration::ZERO, |(_, idle)| idle);
                        Changed::new()
                    }
                }
            });
        }
    }

    fn plan(&self) -> Plan {
        let (keeper, slot) = (Arc::downgrade(&self.keeper), Arc::downgrade(&self.slot));
        let listener = move |method: String, params| {
            let (Some(keeper), Some(slot)) = (keeper.upgrade(), slot.upgrade()) else { return };
            let user = slot.owner.get().cloned();
            // These reach only the clients that subscribed or were asked. Anything else on a shared
            // connection could belong to one user's call.
            let is_filtered =
                [method::RESOURCE_UPDATED, method::ELICITATION_COMPLETE].contains(&&*method);
            let is_public = || is_filtered && keeper.inner.read().pool.is_shared;
            if user.is_some() || is_public() {
                keeper.notice(user, NoticeKind::Notification { method, params });
            }
        };
        let access =
            self.slot.run.spec.settings.accounts.access(self.config(), self.slot.owner.get());
        Plan {
            config: self.slot.run.spec.config.clone(),
            settings: self.slot.run.spec.settings.clone(),
            tasks: self.transports.clone(),
            account: self.slot.run.account.clone(),
            listener: Arc::new(listener),
            stderr: Tail::copied_to(
                self.keeper.stderr.clone(),
                access.as_ref().and_then(Access::mask),
            ),
            user: self.slot.owner.get().cloned(),
            access,
        }
    }
}
