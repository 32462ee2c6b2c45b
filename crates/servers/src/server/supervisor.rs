//! The task behind each slot: connect, serve, and connect again until the slot is retired.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::time::{Instant, sleep, timeout_at};
use tracing::Instrument;
use wire::{Object, method};

use super::{
    Server,
    slot::{Slot, State},
};
use crate::{
    NoticeKind, Offer,
    backoff::Backoff,
    connection::{self, Connection, Plan},
    fault::Fault,
};

/// A connection that lasted this long was sound, so its end starts the backoff afresh.
const STEADY: Duration = Duration::from_secs(10);

pub(super) fn spawn(server: &Arc<Server>, slot: Arc<Slot>) {
    let span = tracing::error_span!(parent: None, "server", name = %server.name);
    server.tasks.spawn(Supervisor { server: server.clone(), slot }.run().instrument(span));
}

struct Supervisor {
    server: Arc<Server>,
    slot: Arc<Slot>,
}

impl Supervisor {
    async fn run(self) {
        let mut current = None;
        tokio::select! {
            biased;
            () = self.slot.retired.cancelled() => {}
            () = self.retire_when_idle() => {}
            () = self.keep_connected(&mut current) => {}
        }
        self.slot.state.send_replace(State::Down(Fault::Unavailable("it was stopped".into())));
        if let Some(connection) = current {
            connection.close().await;
        }
    }

    async fn keep_connected(&self, current: &mut Option<Arc<Connection>>) {
        let plan = self.plan();
        let mut backoff = Backoff::default();
        let mut may_restart_at_once = true;
        loop {
            let since = Instant::now();
            let mut was_ready = false;
            let fault = self.connect_and_serve(&plan, current, &mut was_ready).await;
            if was_ready && since.elapsed() > STEADY {
                backoff.reset();
                may_restart_at_once = true;
            }
            // A forgotten session is no outage, and one crash is not yet one.
            let at_once = was_ready
                && (fault == Fault::SessionGone || std::mem::take(&mut may_restart_at_once));
            if at_once {
                tracing::info!("reconnecting: it {fault}");
                self.slot.state.send_replace(State::Starting);
            } else {
                tracing::warn!("the server {}", fault.as_outage());
                self.slot.state.send_replace(State::Down(fault.as_outage()));
                self.server.settled.cancel();
            }
            if let Some(connection) = current.take() {
                connection.close().await;
            }
            if !at_once {
                backoff.pause().await;
            }
        }
    }

    /// Returns why the connection could not be opened, or why it ended.
    async fn connect_and_serve(
        &self,
        plan: &Plan,
        current: &mut Option<Arc<Connection>>,
        was_ready: &mut bool,
    ) -> Fault {
        let limit = self.server.config.start_timeout;
        let deadline = Instant::now() + limit.min(Duration::from_hours(24));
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
            self.go_live(connection, offer.clone());
            self.follow_lists(connection, offer).await;
            Ok(())
        };
        let fault = tokio::select! {
            biased;
            fault = connection.maintain(self.slot.wanted.subscribe()) => fault,
            Err(fault) = serving => fault,
        };
        if !*was_ready {
            *self.server.dialect.lock() = None;
        }
        fault
    }

    async fn open(&self, plan: &Plan) -> Result<Connection, Fault> {
        let known = *self.server.dialect.lock();
        let mut opened = connection::open(plan, known).await;
        if known.is_some() && opened.is_err() {
            // The server may have been replaced by one that speaks differently.
            opened = connection::open(plan, None).await;
        }
        *self.server.dialect.lock() = Some(opened.as_ref().map_err(Fault::clone)?.dialect());
        opened
    }

    fn go_live(&self, connection: &Arc<Connection>, offer: Arc<Offer>) {
        let Self { server, slot } = self;
        tracing::info!(revision = %offer.revision, transport = %offer.transport, "connected");
        let mut pool = server.pool.write();
        // Nobody has used this connection yet, so unless its settings are one user's, it shows
        // what the server now offers to anyone.
        let changed = pool.publish(slot, offer, !server.is_per_user);
        let is_boot = slot.owner.get().is_none();
        if is_boot && server.is_per_user {
            pool.boot = None;
            slot.retired.cancel();
        } else if is_boot {
            pool.is_shared =
                server.config.share == config::Share::Everyone || connection.is_stateless_http();
        }
        slot.state.send_replace(State::Ready(connection.clone()));
        drop(pool);
        server.announce(changed);
        server.settled.cancel();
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
            let changed = self.server.pool.write().publish(&self.slot, offer, false);
            self.server.announce(changed);
            true
        };
        connection.follow_lists(update).await;
    }

    /// The boot slot never idles while it is unclaimed or shared: it supplies the lists.
    async fn retire_when_idle(&self) {
        let limit = self.server.config.idle_timeout;
        let mut wait = limit;
        loop {
            sleep(wait.max(Duration::from_millis(10))).await;
            let changed = {
                let mut pool = self.server.pool.write();
                let idle = self.slot.idle_since().map(|since| since.elapsed());
                match self.slot.owner.get().filter(|_| !self.slot.retired.is_cancelled()).zip(idle)
                {
                    Some((user, idle)) if idle >= limit => pool.retire(user),
                    other => {
                        wait = limit - other.map_or(Duration::ZERO, |(_, idle)| idle);
                        continue;
                    }
                }
            };
            return self.server.announce(changed);
        }
    }

    fn plan(&self) -> Plan {
        let (server, slot) = (Arc::downgrade(&self.server), Arc::downgrade(&self.slot));
        let listener = move |method: String, params| {
            let (Some(server), Some(slot)) = (server.upgrade(), slot.upgrade()) else { return };
            let user = slot.owner.get().cloned();
            // These reach only the clients that subscribed or were asked. Anything else on a shared
            // connection could belong to one user's call.
            let is_filtered =
                [method::RESOURCE_UPDATED, method::ELICITATION_COMPLETE].contains(&&*method);
            let is_public = || is_filtered && server.pool.read().is_shared;
            if user.is_some() || is_public() {
                server.notice(user, NoticeKind::Notification { method, params });
            }
        };
        Plan {
            config: self.server.config.clone(),
            settings: self.server.settings.clone(),
            tasks: self.server.tasks.clone(),
            listener: Arc::new(listener),
            user: self.slot.owner.get().cloned(),
        }
    }
}
