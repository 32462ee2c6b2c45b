//! One configured server and all its connections.
//!
//! Real servers keep state, so a connection belongs to one user unless the server is shared.
//!
//! | Part | Lasts |
//! |---|---|
//! | `Keeper` | As long as the server is configured. |
//! | `Run` | From a start to the next restart or disable, with settings that never change. |
//! | `Slot` | While a run has use for one connection, through its crashes. |

mod calls;
mod course;
mod keeper;
mod pool;
mod run;
mod slot;
mod subscription;
mod supervisor;
mod task_hold;

use std::{convert::Infallible, sync::Arc};

use wire::{
    User,
    call::{Call, Events, Failure, Outcome},
};

use self::{keeper::Keeper, run::Spec};
pub use self::{subscription::Subscription, task_hold::TaskHold};
use crate::{Desired, Offer, Settings, Status};

/// A server with its config of one moment. All else is live, whatever has been applied since.
pub struct Server {
    config: Arc<config::Server>,
    keeper: Arc<Keeper>,
}

impl Server {
    /// Nothing runs until it is steered.
    pub(crate) fn new(
        config: Arc<config::Server>,
        settings: Arc<Settings>,
        desired: Desired,
    ) -> Arc<Self> {
        let keeper = Keeper::new(Spec { config: config.clone(), settings }, desired);
        Arc::new(Self { config, keeper })
    }

    pub(crate) fn with_config(self: Arc<Self>, config: &Arc<config::Server>) -> Arc<Self> {
        if self.config == *config {
            return self;
        }
        Arc::new(Self { config: config.clone(), keeper: self.keeper.clone() })
    }

    pub(crate) fn steer(&self, settings: Arc<Settings>, desired: Desired) {
        self.keeper.steer(Spec { config: self.config.clone(), settings }, desired);
    }

    pub(crate) fn restart(&self) {
        self.keeper.restart();
    }

    pub fn name(&self) -> &Arc<str> {
        &self.keeper.name
    }

    pub fn config(&self) -> &Arc<config::Server> {
        &self.config
    }

    pub fn status(&self) -> Status {
        self.keeper.status()
    }

    /// False unless it is enabled, and once it has been down for five minutes.
    pub fn is_listed(&self) -> bool {
        self.keeper.inner.read().course.shown().is_listed
    }

    /// Whether one connection serves everyone. That is known only once it has connected.
    pub fn is_shared(&self) -> bool {
        self.keeper.inner.read().pool.is_shared
    }

    /// What its processes wrote lately. For the operator only: it may hold secrets.
    pub fn stderr(&self) -> String {
        self.keeper.stderr.text()
    }

    /// Waits until no action is pending, and the first attempt to connect has ended either way.
    pub async fn settled(&self) {
        self.keeper.settled().await;
    }

    /// What a connection offers before anyone has used it. It is kept while the server is away.
    pub fn offer(&self) -> Option<Arc<Offer>> {
        self.keeper.inner.read().pool.base.clone()
    }

    /// What this user's own connection offers, if that is different.
    pub fn offer_for(&self, user: &User) -> Option<Arc<Offer>> {
        self.keeper.inner.read().pool.offer_for(user)
    }

    /// [`offer`](Self::offer), and each [`offer_for`](Self::offer_for) a user.
    pub fn offers(&self) -> Vec<(Option<User>, Arc<Offer>)> {
        self.keeper.inner.read().pool.offers()
    }

    /// Makes a call with any method. Dropping the future cancels it at the server.
    pub async fn call(&self, user: &User, call: &Call, events: &Events) -> Outcome {
        let Ok(outcome) = self.keeper.call(user, call, events, |_| Ok::<_, Infallible>(())).await;
        outcome
    }

    /// As [`call`](Self::call), unless the connection, when the call is about to be sent, has other
    /// tools than `known`. Then nothing is sent, and the error is what it offers.
    pub fn call_if(
        &self,
        known: Option<&Offer>,
        user: &User,
        call: &Call,
        events: &Events,
    ) -> impl Future<Output = Result<Outcome, Arc<Offer>>> + Send {
        self.keeper.call(user, call, events, move |keeper| {
            let other = known.and_then(|known| keeper.inner.read().pool.offer_unlike(user, known));
            other.map_or(Ok(()), Err)
        })
    }

    /// Opens the user's connection if it is not open, and says why that failed.
    pub async fn connect(&self, user: &User) -> Option<Failure> {
        self.keeper.connection(user).await.err().map(|fault| fault.failure(self.name()))
    }

    /// Why the user's connection is down, if it is.
    pub fn trouble_of(&self, user: &User) -> Option<Failure> {
        let fault = self.keeper.inner.read().pool.slot_of(user)?.connection()?.err()?;
        Some(fault.failure(self.name()))
    }

    /// Ends the user's connection at once, because their credentials have changed.
    pub fn forget(&self, user: &User) {
        self.keeper.change(|inner| inner.pool.forget(user));
    }

    pub async fn subscribe(&self, user: &User, uri: &str) -> Result<Subscription, Outcome> {
        self.keeper.subscribe(user, uri).await
    }

    /// Tells the user's connection, if it has a session and roots are relayed.
    pub fn roots_changed(&self, user: &User) {
        let slot = self.keeper.inner.read().pool.slot_of(user).cloned();
        if let Some(Ok(connection)) = slot.and_then(|slot| slot.connection()) {
            connection.roots_changed();
        }
    }

    /// Fails the calls in flight, and returns once every process is reaped and every session ended.
    pub(crate) async fn stop(&self) {
        self.keeper.stop().await;
    }
}
