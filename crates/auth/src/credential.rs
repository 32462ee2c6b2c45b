//! What a caller presented, for as long as it holds. Calls and streams keep it, to hear of its end.

use std::{fmt, sync::Arc};

use arc_swap::ArcSwap;
use tokio::sync::SetOnce;

use crate::Identity;

/// Clones share one fate.
#[derive(Clone)]
pub struct Credential(Arc<Shared>);

struct Shared {
    identity: ArcSwap<Identity>,
    end: SetOnce<Ended>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Ended {
    #[error("The key was revoked")]
    Revoked,
    #[error("The key has expired")]
    Expired,
    #[error("The app's access was revoked")]
    Withdrawn,
    #[error("The sign-in has expired")]
    SignInExpired,
    #[error("The gateway no longer lets this person in")]
    NotAdmitted,
}

impl Credential {
    pub fn new(identity: Arc<Identity>) -> Self {
        Self(Arc::new(Shared { identity: ArcSwap::new(identity), end: SetOnce::new() }))
    }

    /// Who it stands for now. The user never changes; the rest may.
    pub fn identity(&self) -> Arc<Identity> {
        self.0.identity.load_full()
    }

    pub fn stands_for(&self, identity: &Arc<Identity>) -> bool {
        Arc::ptr_eq(&self.0.identity.load(), identity)
    }

    pub fn has_ended(&self) -> Option<Ended> {
        self.0.end.get().copied()
    }

    pub async fn ended(&self) -> Ended {
        *self.0.end.wait().await
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(crate) fn is_held_elsewhere(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }

    pub(crate) fn update(&self, identity: &Arc<Identity>) {
        if self.identity() != *identity {
            self.0.identity.store(identity.clone());
        }
    }

    /// The first reason stays.
    pub(crate) fn end(&self, why: Ended) {
        let _ = self.0.end.set(why);
    }
}

impl fmt::Debug for Credential {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Credential").field(&self.identity()).field(&self.has_ended()).finish()
    }
}
