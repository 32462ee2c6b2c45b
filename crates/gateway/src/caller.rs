use std::{
    hash::{Hash, Hasher},
    sync::Arc,
};

use auth::{Credential, Identity};
use wire::User;

/// Who asks, and through which endpoint. Together these decide what is offered and allowed, so
/// callers are equal whatever their credentials.
#[derive(Clone, Debug)]
pub struct Caller {
    /// As it was when they were let in.
    pub identity: Arc<Identity>,
    /// `None` for `/mcp` itself.
    pub profile: Option<Arc<str>>,
    pub credential: Credential,
}

impl Caller {
    pub fn new(credential: Credential, profile: Option<Arc<str>>) -> Self {
        Self { identity: credential.identity(), profile, credential }
    }

    pub fn user(&self) -> &User {
        &self.identity.user
    }

    /// The same caller, with what their credential grants now.
    pub(crate) fn current(self: &Arc<Self>) -> Arc<Self> {
        if self.credential.stands_for(&self.identity) {
            return self.clone();
        }
        Arc::new(Self::new(self.credential.clone(), self.profile.clone()))
    }
}

impl PartialEq for Caller {
    fn eq(&self, other: &Self) -> bool {
        self.identity == other.identity && self.profile == other.profile
    }
}

impl Eq for Caller {}

impl Hash for Caller {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.identity, &self.profile).hash(state);
    }
}
