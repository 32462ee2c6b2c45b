//! Restart, enable, disable and approve. Each returns once it is decided; the server follows when its
//! calls in flight have finished, which [`Gateway::applied`] waits for.

use std::sync::Arc;

use servers::Desired;
use store::Scope;
use wire::User;

use super::ControlError;
use crate::{Gateway, Setup};

impl Gateway {
    pub async fn restart(&self, name: &str) -> Result<(), ControlError> {
        let _turn = self.steering.lock().await;
        let setup = self.setup();
        match setup.desired(configured(&setup, name)?) {
            Desired::Disabled => Err(ControlError::Disabled(name.into())),
            Desired::AwaitingApproval => Err(ControlError::AwaitingApproval(name.into())),
            Desired::Enabled if self.store.is_shared() => {
                self.store.count_restart(name).await?;
                Ok(self.reread_restarts().await?)
            }
            Desired::Enabled => {
                self.fleet.restart(name);
                Ok(())
            }
        }
    }

    /// Restarts each server that any replica was told to restart since the last look.
    pub(crate) async fn reread_restarts(&self) -> Result<(), store::StoreError> {
        let stored = self.store.restarts().await?;
        let mut known = self.restarts.lock();
        for (server, times) in stored {
            if known.get(&server).is_none_or(|known| *known < times) {
                self.fleet.restart(&server);
                known.insert(server, times);
            }
        }
        Ok(())
    }

    /// With `save`, the server's own file keeps the decision instead of the store.
    pub async fn switch(
        &self,
        name: &str,
        scope: &Scope,
        enabled: bool,
        save: bool,
    ) -> Result<(), ControlError> {
        let turn = self.steering.lock().await;
        if save {
            if *scope != Scope::Global {
                return Err(ControlError::NotSavable);
            }
            // Otherwise a broken edit would leave the decision written, yet refused and not in force.
            self.reload_in(&turn).await?;
        }
        let setup = self.setup();
        let is_stored =
            setup.switches.iter().any(|switch| switch.server == name && switch.scope == *scope);
        // A veto can be lifted after its server or profile is gone.
        if enabled
            && is_stored
            && !save
            && (*scope != Scope::Global || setup.config.server(name).is_none())
        {
            self.store.set_switch(name, scope, None).await?;
            return Ok(self.refresh(&turn, setup.config.clone()).await?);
        }
        let server = configured(&setup, name)?.clone();
        let stored = match scope {
            Scope::Global if save => {
                super::on_disk(move || config::save_enabled(&server, enabled)).await?;
                self.reload_in(&turn).await?;
                None
            }
            Scope::Global if enabled && !server.enabled => Some(true),
            Scope::Profile(profile) if setup.config.profile(profile).is_none() => {
                return Err(ControlError::UnknownProfile(profile.clone()));
            }
            _ => (!enabled).then_some(false),
        };
        self.store.set_switch(name, scope, stored).await?;
        Ok(self.refresh(&turn, self.config()).await?)
    }

    /// `digest` is that of what the admin was shown.
    pub async fn approve_server(
        &self,
        name: &str,
        digest: &str,
        by: &User,
    ) -> Result<(), ControlError> {
        let turn = self.steering.lock().await;
        let setup = self.setup();
        let workspace = configured(&setup, name)?.workspace.as_ref();
        if workspace.ok_or_else(|| ControlError::NeedsNoApproval(name.into()))?.digest != digest {
            return Err(ControlError::ChangedSinceShown(name.into()));
        }
        self.store.approve_workspace_server(name, digest, by.as_str()).await?;
        Ok(self.refresh(&turn, setup.config.clone()).await?)
    }

    /// Waits until a server has no action pending.
    pub async fn applied(&self, name: &str) {
        self.fleet.applied(name).await;
        self.pins.sights.stored().await;
    }
}

fn configured<'a>(setup: &'a Setup, name: &str) -> Result<&'a Arc<config::Server>, ControlError> {
    setup.config.server(name).ok_or_else(|| ControlError::UnknownServer(name.into()))
}
