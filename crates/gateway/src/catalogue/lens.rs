//! What of a caller bears on their catalogue. Callers with equal lenses share one.

use std::{collections::BTreeSet, sync::Arc};

use servers::Server;

use crate::{Caller, Setup};

/// The default one shows everything.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Lens {
    profile: Option<Arc<str>>,
    vetoed: BTreeSet<String>,
}

impl Lens {
    pub fn of(setup: &Setup, caller: &Caller) -> Self {
        Self {
            profile: caller.profile.clone(),
            vetoed: setup.vetoed_for(caller).map(String::from).collect(),
        }
    }

    pub fn offers(&self, setup: &Setup, server: &Server) -> bool {
        let name = &server.config().name;
        // A stream can outlast its profile, and then gets nothing.
        let in_profile = |profile: &Arc<str>| {
            let profile = setup.config.profile(profile);
            profile.is_some_and(|profile| {
                profile.servers.as_ref().is_none_or(|only| only.contains(name))
            })
        };
        server.is_listed()
            && !self.vetoed.contains(name)
            && self.profile.as_ref().is_none_or(in_profile)
    }
}
