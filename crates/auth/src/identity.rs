use wire::User;

/// A caller whose credential has been checked.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Identity {
    pub user: User,
    pub groups: Vec<String>,
    pub admin: bool,
}

impl Identity {
    /// Whoever calls without a credential, where that is allowed.
    pub fn anonymous() -> Self {
        Self { user: User::new("anonymous"), groups: Vec::new(), admin: false }
    }
}
