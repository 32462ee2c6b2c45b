//! All that the operator and the admins have decided, as one immutable value. A change swaps it whole.

use std::{collections::HashMap, sync::Arc};

use auth::{Keys, Members};
use config::Config;
use policy::Profile;
use servers::Desired;
use store::{Scope, Store, StoreError, Switch};

use crate::{Caller, Door};

pub struct Setup {
    pub config: Arc<Config>,
    pub door: Door,
    pub switches: Vec<Switch>,
    /// From a workspace server's name to the digest that was approved.
    approved: HashMap<String, String>,
}

impl Setup {
    /// `keys` are those in force.
    pub(crate) async fn load(
        config: Arc<Config>,
        store: &Store,
        keys: &Keys,
        members: Arc<Members>,
    ) -> Result<Self, StoreError> {
        Ok(Self {
            door: Door::new(&config, Keys::new(&config.keys, &store.keys().await?, keys), members),
            switches: current_switches(&config, store).await?,
            approved: store.workspace_approvals().await?,
            config,
        })
    }

    /// What a gateway would start with, given its store or none yet.
    pub async fn foresee(config: Arc<Config>, store: Option<&Store>) -> Result<Self, StoreError> {
        let (keys, switches, approved) = match store {
            Some(store) => {
                (store.keys().await?, store.switches().await?, store.workspace_approvals().await?)
            }
            None => Default::default(),
        };
        let door =
            Door::new(&config, Keys::new(&config.keys, &keys, &Keys::default()), Arc::default());
        Ok(Self { door, switches, approved, config })
    }

    fn global_switch(&self, server: &str) -> Option<bool> {
        let is_it = |switch: &&Switch| switch.scope == Scope::Global && switch.server == server;
        self.switches.iter().find(is_it).map(|switch| switch.enabled)
    }

    pub(crate) fn is_approved(&self, server: &config::Server) -> bool {
        let approved = self.approved.get(&server.name);
        server.workspace.as_ref().is_none_or(|workspace| approved == Some(&workspace.digest))
    }

    /// Whether a server should run. A profile's or a user's veto only hides it.
    pub fn desired(&self, server: &config::Server) -> Desired {
        if !self.global_switch(&server.name).unwrap_or(server.enabled) {
            Desired::Disabled
        } else if self.is_approved(server) {
            Desired::Enabled
        } else {
            Desired::AwaitingApproval
        }
    }

    /// Whether the caller's profile exists, and they may use it.
    pub fn admits(&self, caller: &Caller) -> bool {
        let admits = |profile: &Arc<Profile>| {
            profile.admits(caller.user().as_str(), &caller.identity.groups)
        };
        caller.identity.may_use(caller.profile.as_deref())
            && caller
                .profile
                .as_ref()
                .is_none_or(|name| self.config.profile(name).is_some_and(admits))
    }

    /// The servers that this caller's profile, or the caller, has switched off.
    pub(crate) fn vetoed_for<'a>(&'a self, caller: &'a Caller) -> impl Iterator<Item = &'a str> {
        let binds = |scope: &Scope| match scope {
            Scope::Global => false,
            Scope::Profile(profile) => caller.profile.as_deref() == Some(profile),
            Scope::User(user) => caller.user().as_str() == user,
        };
        let vetoes =
            self.switches.iter().filter(move |switch| !switch.enabled && binds(&switch.scope));
        vetoes.map(|switch| switch.server.as_str())
    }
}

/// Forgets each switch that no longer overrules an `enabled = false`, or it would overrule the next.
async fn current_switches(config: &Config, store: &Store) -> Result<Vec<Switch>, StoreError> {
    let (spent, current): (Vec<_>, _) = store.switches().await?.into_iter().partition(|switch| {
        switch.enabled && config.server(&switch.server).is_none_or(|server| server.enabled)
    });
    for switch in spent {
        store.set_switch(&switch.server, &switch.scope, None).await?;
    }
    Ok(current)
}
