//! Which replica has a user's connections and streams.

use std::collections::HashSet;

use config::{Config, Launch, Share};
use dashmap::DashMap;
use foldhash::fast::RandomState;
use tokio_util::sync::CancellationToken;
use wire::User;

use super::{Cluster, Peer, ReplicaId};

/// The holder that stands for all users. No user has this name.
const EVERYONE: &str = "";

#[derive(Default)]
pub struct Owners {
    known: DashMap<String, Known, RandomState>,
    /// The users who have been served here as their owner.
    tenures: DashMap<User, CancellationToken, RandomState>,
}

#[derive(Clone, Copy, PartialEq)]
enum Known {
    Owner(ReplicaId),
    /// This replica stands in, because the database could not be asked.
    StandIn,
}

pub enum Owner {
    /// With what is cancelled if that ends.
    Here(CancellationToken),
    Peer(Peer),
    /// It is not alive, and cannot be replaced yet.
    Missing,
}

/// A process that everyone shares must get all their calls, so then they all have one owner.
fn holder<'a>(config: &Config, user: &'a User) -> &'a str {
    let is_shared_process = |server: &config::Server| {
        server.share == Share::Everyone && matches!(server.launch, Ok(Launch::Stdio(_)))
    };
    if config.servers.iter().any(|it| is_shared_process(it)) { EVERYONE } else { user.as_str() }
}

impl Cluster {
    /// Asks the database only if no owner is known, or the known one is among `failed`.
    pub async fn owner(&self, config: &Config, user: &User, failed: &[ReplicaId]) -> Owner {
        let holder = holder(config, user);
        let known = self.owners.known.get(holder).map(|known| *known);
        let known = match known {
            Some(Known::Owner(id)) if id != self.id => {
                let is_fit = |peer: &&Peer| peer.id == id && !peer.is_leaving;
                match self.peers().iter().find(is_fit).filter(|_| !failed.contains(&id)) {
                    Some(peer) => return Owner::Peer(peer.clone()),
                    None => self.claim(holder).await,
                }
            }
            Some(own) => own,
            None => self.claim(holder).await,
        };
        match known {
            Known::Owner(id) if id != self.id => {
                self.peer(id).await.map_or(Owner::Missing, Owner::Peer)
            }
            _ => Owner::Here(self.owners.tenures.entry(user.clone()).or_default().child_token()),
        }
    }

    /// For a replica that is leaving, and so claims nobody: the known owner, or else anyone untried.
    pub fn successor(&self, config: &Config, user: &User, failed: &[ReplicaId]) -> Option<Peer> {
        let known = self.owners.known.get(holder(config, user)).map(|known| *known);
        let rank = |peer: &&Peer| {
            let failures = failed.iter().filter(|id| **id == peer.id).count();
            (failures, known != Some(Known::Owner(peer.id)), fastrand::u32(..))
        };
        self.peers().iter().filter(|peer| !peer.is_leaving).min_by_key(rank).cloned()
    }

    async fn claim(&self, holder: &str) -> Known {
        let owner = self.ask(self.store.claim(holder, &self.name())).await;
        let known = owner.as_deref().and_then(Self::id_in).map_or(Known::StandIn, Known::Owner);
        self.owners.known.insert(holder.into(), known);
        known
    }

    /// Claims again those for whom it stood in and, after a gap in its lease, those that it has lost.
    pub(super) async fn review(&self, is_steady: bool) {
        let confirmed: Option<HashSet<_>> = match is_steady {
            true => None,
            false => self.ask(self.store.owned_by(&self.name())).await.map(HashSet::from_iter),
        };
        let is_in_doubt = |holder: &String, known| match known {
            Known::StandIn => true,
            Known::Owner(id) => {
                id == self.id && confirmed.as_ref().is_some_and(|own| !own.contains(holder))
            }
        };
        let mut doubted = Vec::new();
        for mut entry in self.owners.known.iter_mut() {
            if is_in_doubt(entry.key(), *entry) {
                *entry = Known::StandIn;
                doubted.push(entry.key().clone());
            }
        }
        for holder in doubted {
            self.claim(&holder).await;
        }
    }

    /// Ends the tenure of the users that it no longer owns, and returns them.
    pub(super) fn dismiss_strangers(&self, config: &Config) -> Vec<User> {
        let mut dismissed = Vec::new();
        self.owners.tenures.retain(|user, tenure| {
            let known = self.owners.known.get(holder(config, user)).map(|known| *known);
            let is_own = known == Some(Known::StandIn) || known == Some(Known::Owner(self.id));
            if !is_own {
                tenure.cancel();
                dismissed.push(user.clone());
            }
            is_own
        });
        dismissed
    }
}
