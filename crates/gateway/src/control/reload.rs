//! Reading the config again.

use std::sync::Arc;

use config::Config;
use secrecy::{ExposeSecret, SecretString};

use super::{ControlError, Turn};
use crate::Gateway;

impl Gateway {
    /// Reads the config's files again. If that fails the last good config stays, and status says why.
    pub async fn reload(&self) -> Result<(), ControlError> {
        self.reload_in(&self.steering.lock().await).await
    }

    pub(super) async fn reload_in(&self, turn: &Turn<'_>) -> Result<(), ControlError> {
        let outcome = self.adopt_files(turn).await;
        let problem = outcome.as_ref().err().map(ToString::to_string);
        if let Some(problem) = &problem {
            tracing::error!("keeping the last good config: {problem}");
        }
        *self.reload_error.lock() = problem;
        self.status_changed.send_replace(());
        outcome
    }

    async fn adopt_files(&self, turn: &Turn<'_>) -> Result<(), ControlError> {
        let setup = self.setup();
        let Some(path) = setup.config.path.clone() else { return Ok(()) };
        let mut config = super::on_disk(move || Config::load(&path)).await?;
        keep_what_needs_a_restart(&setup.config, &mut config)?;
        auth::Keys::check_config(&config, &self.store.keys().await?)?;

        for warning in config.warnings.iter().filter(|new| !setup.config.warnings.contains(new)) {
            tracing::warn!("{warning}");
        }
        self.refresh(turn, Arc::new(config)).await?;
        self.pins.sights.stored().await;
        tracing::info!("reloaded the config");
        Ok(())
    }
}

fn keep_what_needs_a_restart(running: &Config, new: &mut Config) -> Result<(), ControlError> {
    if new.auth.anonymous && !running.listen.ip().to_canonical().is_loopback() {
        return Err(ControlError::AnonymousOffLoopback);
    }
    let changed = [
        ("listen", new.listen != running.listen),
        ("advertise", new.advertise != running.advertise),
        ("state_dir", new.state_dir != running.state_dir),
        ("database", !exposed(&new.database).eq(exposed(&running.database))),
        ("secret", !exposed(&new.secret).eq(exposed(&running.secret))),
        (
            "previous_secrets",
            !exposed(&new.previous_secrets).eq(exposed(&running.previous_secrets)),
        ),
    ];
    for (setting, _) in changed.into_iter().filter(|(_, changed)| *changed) {
        new.warnings
            .push(format!("the new `{setting}` takes effect when the gateway is restarted"));
    }
    new.listen = running.listen;
    new.advertise = running.advertise.clone();
    new.state_dir = running.state_dir.clone();
    new.database = running.database.clone();
    new.secret = running.secret.clone();
    new.previous_secrets = running.previous_secrets.clone();
    Ok(())
}

fn exposed<'a>(
    secrets: impl IntoIterator<Item = &'a SecretString>,
) -> impl Iterator<Item = &'a str> {
    secrets.into_iter().map(ExposeSecret::expose_secret)
}
