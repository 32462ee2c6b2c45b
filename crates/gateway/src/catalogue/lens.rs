//! What of a caller bears on their catalogue. Callers with equal lenses share one.

use std::{collections::BTreeSet, sync::Arc};

use policy::{Audience, Decision, Override, Plan, Profile, Quota, Subject};
use servers::Server;

use crate::{Accounts, Caller, Setup};

/// The default one shows everything.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Lens {
    profile: Option<Arc<str>>,
    /// Set for a stream that has outlasted its profile, or its right to it.
    is_shut_out: bool,
    vetoed: BTreeSet<String>,
    /// The servers on which the caller is yet to connect an account.
    unconnected: BTreeSet<String>,
    audience: Option<Audience>,
    /// The places of the limits that bind the caller.
    limits: Vec<usize>,
}

/// Why a caller is not offered something that a server has.
#[derive(Clone, Debug)]
pub enum Hidden {
    /// Its server is disabled in some scope, or has been down for long.
    ServerOff,
    NotInProfile,
    Denied(Decision),
}

impl Lens {
    pub fn of(setup: &Setup, caller: &Caller, accounts: Option<&Accounts>) -> Self {
        let unconnected =
            setup.config.servers.iter().filter(|server| {
                accounts.is_some_and(|it| !it.is_connected(server, caller.user()))
            });
        let limits = &setup.config.policy.limits;
        let binds = |at: &usize| limits[*at].binds(caller.user().as_str(), &caller.identity.groups);
        Self {
            limits: (0..limits.len()).filter(binds).collect(),
            profile: caller.profile.clone(),
            unconnected: unconnected.map(|server| server.name.clone()).collect(),
            is_shut_out: !setup.admits(caller),
            vetoed: setup.vetoed_for(caller).map(String::from).collect(),
            audience: Some(
                setup.config.policy.audience(caller.user().as_str(), &caller.identity.groups),
            ),
        }
    }

    pub fn on<'a>(&'a self, setup: &'a Setup) -> View<'a> {
        View {
            lens: self,
            setup,
            profile: self.profile.as_ref().and_then(|name| setup.config.profile(name)),
        }
    }
}

/// A lens, with what it refers to at hand.
pub struct View<'a> {
    lens: &'a Lens,
    pub setup: &'a Setup,
    pub profile: Option<&'a Arc<Profile>>,
}

impl View<'_> {
    pub fn name_limit(&self) -> usize {
        self.profile.and_then(|profile| profile.name_limit).unwrap_or(self.setup.config.name_limit)
    }

    pub fn is_on(&self, server: &Server) -> bool {
        server.is_listed()
            && !self.lens.is_shut_out
            && !self.lens.vetoed.contains(&server.config().name)
    }

    /// The one judgement behind both listing and calling.
    pub fn judge(&self, is_on: bool, subject: Subject<'_>) -> Result<Plan, Hidden> {
        if !is_on {
            return Err(Hidden::ServerOff);
        }
        if self.profile.is_some_and(|profile| !profile.offers(subject)) {
            return Err(Hidden::NotInProfile);
        }
        let plan = self
            .lens
            .audience
            .as_ref()
            .map(|audience| self.setup.config.policy.plan(audience, subject));
        let plan = plan.unwrap_or_default();
        plan.outright_denial().map_or(Ok(plan), |denial| Err(Hidden::Denied(denial)))
    }

    pub fn is_unconnected(&self, server: &str) -> bool {
        self.lens.unconnected.contains(server)
    }

    /// Whether the view is a person's, who has connected an account that this server needs.
    pub fn has_own_account(&self, server: &config::Server) -> bool {
        let is_personal = self.lens.audience.is_some() && server.needs_own_account();
        is_personal && !self.is_unconnected(&server.name)
    }

    /// Whether connecting an account could bring the caller any tool of this server.
    pub fn is_worth_connecting(&self, server: &str) -> bool {
        let policy = &self.setup.config.policy;
        self.profile.is_none_or(|profile| {
            profile.offers(Subject { server, tool: None, is_read_only: false })
        }) && self
            .lens
            .audience
            .as_ref()
            .is_none_or(|audience| policy.may_allow_any_tool(audience, server))
    }

    pub fn quotas(&self, subject: Subject<'_>) -> Box<[Quota]> {
        let limits = &self.setup.config.policy.limits;
        Quota::all(self.lens.limits.iter().map(|at| &limits[*at]), subject)
    }

    pub fn override_of(&self, server: &str, tool: &str) -> Option<Arc<Override>> {
        self.profile?.override_of(server, tool).cloned()
    }
}
