//! Steering the running gateway. Each change is stored first, then a new [`Setup`] is put in force.

mod keys;
mod reload;
mod status;
mod steer;

use std::sync::Arc;

use config::Config;
use servers::Settings;
pub use status::{ServerStatus, Status};
use store::StoreError;
use tokio::sync::MutexGuard;

use crate::{Gateway, Setup};

#[derive(Debug, thiserror::Error)]
pub enum ControlError {
    #[error("there is no server named {0:?}")]
    UnknownServer(String),
    #[error("there is no profile named {0:?}")]
    UnknownProfile(String),
    #[error("the server {0:?} is disabled; enable it instead")]
    Disabled(String),
    #[error("the server {0:?} is waiting for approval")]
    AwaitingApproval(String),
    #[error("the server {0:?} is the operator's own, and needs no approval")]
    NeedsNoApproval(String),
    #[error("the server {0:?} has been edited since it was shown; look at it again")]
    ChangedSinceShown(String),
    #[error("the server {0:?} has no withheld change with that digest now; look at it again")]
    NotWithheld(String),
    #[error("only the global scope can be saved to a file")]
    NotSavable,
    #[error("`auth.anonymous` cannot take effect until a restart moves `listen` to loopback")]
    AnonymousOffLoopback,
    #[error(transparent)]
    Key(#[from] auth::KeyError),
    #[error(transparent)]
    Config(#[from] config::ConfigError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// Held while a change is made, so that changes take effect in the order they were stored.
type Turn<'a> = MutexGuard<'a, ()>;

impl Gateway {
    /// Reads again what is stored, and puts it in force with `config`.
    async fn refresh(&self, _turn: &Turn<'_>, config: Arc<Config>) -> Result<(), StoreError> {
        let config = self.accounts.with_detected_oauth(config);
        let door = &self.setup().door;
        self.enforce(Arc::new(
            Setup::load(config, &self.store, &door.keys, door.members.clone()).await?,
        ));
        Ok(())
    }

    /// Puts in force what has been stored outside a turn.
    pub(crate) async fn restate(&self) -> Result<(), StoreError> {
        self.refresh(&self.steering.lock().await, self.config()).await
    }

    /// Returns at once. Servers whose settings and desired state are as before are left alone.
    pub(crate) fn enforce(&self, setup: Arc<Setup>) {
        let config = &setup.config;
        telemetry::secrets::hold(config.secrets());
        self.accounts.oauth.apply(config);
        wire::set_nesting(config.limits.nesting);
        wire::set_bytes_in_flight(config.limits.bytes_in_flight);
        let load = self.load.clone();
        let settings = Settings {
            unread: Arc::new(move |user| load.unread(user)),
            accounts: self.accounts.clone(),
            ..Settings::new(config, self.notices.clone())
        };
        let wanted = config.servers.iter().map(|server| (server.clone(), setup.desired(server)));
        self.fleet.apply(settings, wanted.collect());
        let previous = self.setup.swap(setup.clone());
        setup.door.keys.succeed(&previous.door.keys);
        setup.door.members.apply(config.oidc.clone());
        if previous.config.oidc.as_ref().map(|it| &it.audiences)
            != config.oidc.as_ref().map(|it| &it.audiences)
        {
            self.tokens.forget_all();
        }
        self.review_tokens();
        // Pinning may just have been switched on.
        for server in self.fleet.servers() {
            for (user, offer) in server.offers() {
                self.pins.sights.add(server.name().clone(), user, offer);
            }
        }
        self.catalogues.replace(&self.fleet.servers(), setup);
        self.status_changed.send_replace(());
    }
}

/// Runs file work off the threads that serve calls.
pub(crate) async fn on_disk<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await {
        Ok(done) => done,
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        // The runtime is shutting down, and will drop this task too.
        Err(_) => std::future::pending().await,
    }
}
