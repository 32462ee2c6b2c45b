//! How often, and how many at once. Every limit that matches a call applies to it.

use std::{
    fmt,
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
    time::Duration,
};

use crate::{Pattern, People, Subject, ToolPattern};

#[derive(Clone, Debug, Default)]
pub struct Limit {
    /// What messages call it.
    pub name: Arc<str>,
    pub tools: Option<Vec<ToolPattern>>,
    pub servers: Option<Vec<Pattern>>,
    /// `None` for everyone.
    pub people: Option<People>,
    pub rate: Option<Rate>,
    pub concurrent: Option<u32>,
    pub per: Per,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Rate {
    /// Never zero.
    pub calls: u32,
    pub period: Duration,
    /// How many may come together after a quiet time. Never zero.
    pub burst: u32,
}

/// What has a count of its own. With none of them, all that the limit matches share one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Per {
    pub user: bool,
    pub server: bool,
    pub tool: bool,
}

impl Default for Per {
    fn default() -> Self {
        Self { user: true, server: false, tool: false }
    }
}

/// A limit as it bears on one tool, or on a server's other methods.
#[derive(Clone, Debug)]
pub struct Quota {
    pub limit: Arc<Limit>,
    /// Names its count, but for the user. It comes of what the limit says and not of its name or
    /// place, so that a count lasts through a reload.
    pub count: u64,
}

impl Limit {
    pub fn binds(&self, user: &str, groups: &[String]) -> bool {
        self.people.as_ref().is_none_or(|people| people.include(user, groups))
    }

    fn count_for(&self, subject: Subject<'_>) -> u64 {
        let mut hasher = DefaultHasher::new();
        (&self.tools, &self.servers, &self.people).hash(&mut hasher);
        (self.rate, self.concurrent, self.per).hash(&mut hasher);
        (self.per.server || self.per.tool).then_some(subject.server).hash(&mut hasher);
        self.per.tool.then_some(subject.tool).hash(&mut hasher);
        hasher.finish()
    }
}

impl Quota {
    /// Ordered by count, with none twice, so that calls can lock their counts in this order.
    pub fn all<'a>(limits: impl Iterator<Item = &'a Arc<Limit>>, of: Subject<'_>) -> Box<[Self]> {
        let mut quotas: Vec<_> = limits
            .filter(|limit| of.is_among(limit.tools.as_deref(), limit.servers.as_deref()))
            .map(|limit| Self { count: limit.count_for(of), limit: limit.clone() })
            .collect();
        quotas.sort_by_key(|quota| quota.count);
        quotas.dedup_by_key(|quota| quota.count);
        quotas.into()
    }
}

impl fmt::Display for Per {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [(self.user, "user"), (self.server, "server"), (self.tool, "tool")];
        let parts: Vec<_> = parts.iter().filter(|(is, _)| *is).map(|(_, part)| *part).collect();
        if parts.is_empty() {
            f.write_str("in all")
        } else {
            write!(f, "for each {}", parts.join(" and "))
        }
    }
}
