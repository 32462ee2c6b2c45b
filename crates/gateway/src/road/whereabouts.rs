//! Which replicas could run a call.

use wire::{Era, Object, call::Call, method};

use super::{RouteError, own, resolve::resolve};
use crate::{Caller, Gateway};

pub enum Whereabouts {
    /// Its server keeps nothing between calls.
    Anywhere,
    Owner,
    /// Its URI leads nowhere here, but another replica may have handed it out.
    UnknownLink,
}

impl Gateway {
    /// Leaves no audit row.
    pub(crate) fn whereabouts(
        &self,
        caller: &Caller,
        method: &'static str,
        params: &Object,
    ) -> Whereabouts {
        let (catalogue, mut call) = (self.catalogue(caller), Call::new(method, params.clone()));
        // What is cut from a result stays in the memory of the replica that ran the call.
        if catalogue.max_result().is_some() && method == method::CALL_TOOL {
            return Whereabouts::Owner;
        }
        if let Some(tool) = catalogue.own_tool(params).filter(|_| method == method::CALL_TOOL) {
            match own::unwrap(params) {
                Ok(inner) if tool.is_wrapper() => call.params = inner,
                _ => return Whereabouts::Owner,
            }
        }
        let server = match resolve(&catalogue, &self.links, caller.user(), &mut call) {
            Ok(target) => &catalogue.sources[target.source].server,
            Err(RouteError::UnknownResource(_) | RouteError::UnknownInSkills(..)) => {
                return Whereabouts::UnknownLink;
            }
            Err(_) => return Whereabouts::Owner,
        };
        // Unless the operator asked for it, a connection is shared because it holds nothing.
        let is_stateless = server.is_shared()
            && (server.config().share == config::Share::User
                || server.offer().is_some_and(|offer| {
                    offer.transport != servers::Transport::Stdio
                        && offer.revision.era() == Era::Stateless
                }));
        // The owner lists a user's tasks.
        let is_task = method == method::CALL_TOOL && params.contains("task");
        if is_stateless && !is_task { Whereabouts::Anywhere } else { Whereabouts::Owner }
    }
}
