use wire::User;

/// A caller whose credential has been checked.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Identity {
    pub user: User,
    pub groups: Vec<String>,
    pub admin: bool,
    /// The only profiles that it may use, if it is confined.
    pub profiles: Option<Vec<String>>,
}

impl Identity {
    /// No admin, and not confined.
    pub fn new(user: &str, groups: Vec<String>) -> Self {
        Self { user: User::new(user), groups, admin: false, profiles: None }
    }

    /// Whoever calls without a credential, where that is allowed.
    pub fn anonymous() -> Self {
        Self::new(config::ANONYMOUS, Vec::new())
    }

    /// `None` is the endpoint without a profile.
    pub fn may_use(&self, profile: Option<&str>) -> bool {
        let is_among = |own: &Vec<String>| own.iter().any(|own| Some(own.as_str()) == profile);
        self.profiles.as_ref().is_none_or(is_among)
    }

    /// Whether it may see and revoke a key of `other`.
    pub fn oversees(&self, other: &Self) -> bool {
        self.admin || (self.user == other.user && !other.admin && self.reaches(&other.profiles))
    }

    /// Whether it may use every endpoint that a key with this confinement may.
    pub(crate) fn reaches(&self, profiles: &Option<Vec<String>>) -> bool {
        match profiles {
            Some(profiles) => profiles.iter().all(|profile| self.may_use(Some(profile))),
            None => self.may_use(None),
        }
    }
}
