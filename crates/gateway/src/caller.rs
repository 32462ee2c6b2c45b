use std::sync::Arc;

use auth::Identity;
use wire::User;

/// Who asks, and through which endpoint. Together these decide what is offered and allowed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Caller {
    pub identity: Arc<Identity>,
    /// `None` for `/mcp` itself.
    pub profile: Option<Arc<str>>,
}

impl Caller {
    pub fn user(&self) -> &User {
        &self.identity.user
    }
}
