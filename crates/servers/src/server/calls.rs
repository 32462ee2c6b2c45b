//! The way of a call to its user's connection.

use std::{sync::Arc, time::Duration};

use tokio::{
    sync::{Semaphore, SemaphorePermit},
    time::timeout,
};
use wire::{
    User,
    call::{Call, Events, Outcome},
};

use super::{
    keeper::{Inner, Keeper},
    pool::Changed,
    slot::{Attempt, Lease, Slot},
    supervisor,
};
use crate::{connection::Connection, fault::Fault};

/// How long a new call waits for a restart to end.
const RESTART_WAIT: Duration = Duration::from_secs(10);

impl Keeper {
    /// `last_look` can stop the call once it has its connection and its turn.
    pub async fn call<E>(
        self: &Arc<Self>,
        user: &User,
        call: &Call,
        events: &Events,
        last_look: impl Fn(&Self) -> Result<(), E>,
    ) -> Result<Outcome, E> {
        let mut may_resend = true;
        loop {
            let attempt = async {
                let (lease, connection) = self.connection(user).await?;
                let _turn = match &lease.run.turns {
                    Some(turns) => {
                        Some(Box::pin(turn(turns, lease.run.spec.config.timeout)).await?)
                    }
                    None => None,
                };
                if let Err(stop) = last_look(self) {
                    return Ok(Err(stop));
                }
                let answer = connection.call(user, call, events).await;
                if answer.as_ref().is_err_and(Fault::is_silence) {
                    connection.doubt.notify_one();
                }
                answer.map(Ok)
            };
            match attempt.await {
                Err(Fault::SessionGone) if std::mem::take(&mut may_resend) => {}
                outcome => return outcome.unwrap_or_else(|fault| Ok(self.failed(&fault))),
            }
        }
    }

    pub fn failed(&self, fault: &Fault) -> Outcome {
        fault.failure(&self.name).into()
    }

    /// A drain waits for the lease.
    pub async fn connection(
        self: &Arc<Self>,
        user: &User,
    ) -> Result<(Lease, Arc<Connection>), Fault> {
        match self.seated(user) {
            Some((lease, Some(connection))) => Ok((lease, connection?)),
            _ => Box::pin(self.await_connection(user)).await,
        }
    }

    /// Reads the slot's connection under the pool's lock, so that both are of the same moment.
    fn seated(&self, user: &User) -> Option<(Lease, Option<Attempt>)> {
        let inner = self.inner.read();
        let slot = inner.pool.slot_of(user)?;
        let connection = slot.connection();
        Some((if connection.is_some() { slot.lease_for_call() } else { slot.lease() }, connection))
    }

    async fn await_connection(
        self: &Arc<Self>,
        user: &User,
    ) -> Result<(Lease, Arc<Connection>), Fault> {
        let waiting = async {
            // Held from one look to the next, so that a slot is not evicted as it becomes ready.
            let mut _held = None;
            loop {
                let lease = match self.seated(user) {
                    Some((lease, Some(connection))) => return Ok((lease, connection?)),
                    Some((lease, None)) => Some(lease),
                    None => self.seat(user)?,
                };
                match &lease {
                    Some(lease) => lease.started().await,
                    None => timeout(RESTART_WAIT, self.settled())
                        .await
                        .map_err(|_| Fault::Unavailable("it is restarting".into()))?,
                }
                _held = lease;
            }
        };
        // Bounds the wait for a server whose connections keep ending as soon as they open.
        let start_timeout = self.inner.read().course.spec.config.start_timeout;
        let too_slow = || Fault::Unavailable("it is still starting".into());
        timeout(start_timeout.saturating_mul(2), waiting).await.unwrap_or_else(|_| Err(too_slow()))
    }

    /// Finds a slot for a user who has none, or the slot to wait for before that can be decided.
    /// `None` during a restart.
    fn seat(self: &Arc<Self>, user: &User) -> Result<Option<Lease>, Fault> {
        if self.stopped.is_cancelled() {
            return Err(Fault::Unavailable("it was stopped".into()));
        }
        let mut seated = Ok(None);
        self.change(|inner| {
            let mut changed = Changed::new();
            seated = self.seat_in(inner, user, &mut changed);
            changed
        });
        seated
    }

    fn seat_in(
        self: &Arc<Self>,
        Inner { pool, course, .. }: &mut Inner,
        user: &User,
        changed: &mut Changed,
    ) -> Result<Option<Lease>, Fault> {
        let Some(run) = course.admission()? else { return Ok(None) };
        if let Some(slot) = pool.slot_of(user) {
            return Ok(Some(slot.lease()));
        }
        if let Some(boot) = pool.boot.clone().filter(|_| !run.is_per_user) {
            // Whether it is shared is known only once it has connected.
            if let Some(connection) = boot.connection() {
                connection?;
                pool.claim_boot(user);
            }
            return Ok(Some(boot.lease()));
        }
        let slot = Slot::new(Some(user.clone()), run.clone(), self.stopped.child_token());
        let cap = course.spec.settings.limits.connections_per_server;
        pool.seat(user, slot.clone(), cap, changed)?;
        let lease = slot.lease();
        supervisor::spawn(self, slot);
        Ok(Some(lease))
    }
}

async fn turn(turns: &Semaphore, limit: Duration) -> Result<SemaphorePermit<'_>, Fault> {
    let turn = timeout(limit, turns.acquire()).await;
    let busy = Fault::Busy("other calls took all of its max_concurrent for the whole timeout");
    turn.ok().and_then(Result::ok).ok_or(busy)
}
