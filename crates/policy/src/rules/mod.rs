//! Who may call what. The first rule that matches decides.
//!
//! All but a rule's condition is known before any call, so rules are narrowed once to a [`Plan`] for
//! each tool. Listing and calling read the same plan, and a call's cost does not grow with the rules.

mod arguments;
mod condition;
mod mentions;
mod numbers;
mod plan;

use std::{fmt, sync::Arc};

pub use arguments::{Ambiguous, check_arguments};
pub use condition::{Condition, Facts};
pub use plan::{Decision, Plan, Reason};

use crate::{Limit, Pattern, ToolPattern};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Action {
    #[default]
    Allow,
    Deny,
    Ask,
}

impl Action {
    pub const ALL: [Self; 3] = [Self::Allow, Self::Deny, Self::Ask];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Deny => "deny",
            Self::Ask => "ask",
        }
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// Named users, and the members of named groups.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct People {
    pub users: Vec<String>,
    pub groups: Vec<String>,
}

impl People {
    /// From users' names, and groups' as `group:NAME`.
    pub fn from_names(names: Vec<String>) -> Self {
        let mut people = Self::default();
        for name in names {
            match name.strip_prefix("group:") {
                Some(group) => people.groups.push(group.into()),
                None => people.users.push(name),
            }
        }
        people
    }

    pub fn names(&self) -> Vec<String> {
        let groups = self.groups.iter().map(|group| format!("group:{group}"));
        self.users.iter().cloned().chain(groups).collect()
    }

    pub fn include(&self, user: &str, groups: &[String]) -> bool {
        self.users.iter().any(|named| named == user)
            || self.groups.iter().any(|named| groups.contains(named))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Rule {
    /// What messages and the audit trail call it.
    pub name: Arc<str>,
    /// Its file and line.
    pub place: String,
    /// With neither these nor `servers`, it covers everything.
    pub tools: Option<Vec<ToolPattern>>,
    /// Covers every method of these servers.
    pub servers: Option<Vec<Pattern>>,
    /// `None` for everyone.
    pub people: Option<People>,
    pub when: Option<Condition>,
    pub action: Action,
    /// Who decides an `ask` instead of the caller.
    pub approvers: Option<People>,
    /// The operator's word to whoever is refused or asked.
    pub message: Option<String>,
}

/// What a call is aimed at.
#[derive(Clone, Copy, Debug)]
pub struct Subject<'a> {
    pub server: &'a str,
    /// The server's own name for the tool; `None` for its prompts, resources and completions.
    pub tool: Option<&'a str>,
    /// Whether a trusted server says that it changes nothing.
    pub is_read_only: bool,
}

impl Subject<'_> {
    /// With neither list, everything is.
    pub(crate) fn is_among(
        self,
        tools: Option<&[ToolPattern]>,
        servers: Option<&[Pattern]>,
    ) -> bool {
        let by_tool = |tool| tools.into_iter().flatten().any(|it| it.matches(self.server, tool));
        (tools.is_none() && servers.is_none())
            || servers.into_iter().flatten().any(|pattern| pattern.matches(self.server))
            || self.tool.is_some_and(by_tool)
    }
}

impl Rule {
    pub fn covers(&self, subject: Subject<'_>) -> bool {
        subject.is_among(self.tools.as_deref(), self.servers.as_deref())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// For a call that no rule matches. `ask` spares what is read-only.
    pub default: Action,
    pub rules: Vec<Arc<Rule>>,
    pub limits: Vec<Arc<Limit>>,
}

/// The rules that apply to one person, by their places. People with equal ones get equal plans.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Audience(Vec<usize>);

impl Policy {
    pub fn audience(&self, user: &str, groups: &[String]) -> Audience {
        let applies = |at: &usize| {
            self.rules[*at].people.as_ref().is_none_or(|people| people.include(user, groups))
        };
        Audience((0..self.rules.len()).filter(applies).collect())
    }

    pub fn plan(&self, audience: &Audience, subject: Subject<'_>) -> Plan {
        let rules = audience
            .0
            .iter()
            .filter_map(|at| self.rules.get(*at))
            .filter(|rule| rule.covers(subject));
        let spared = self.default == Action::Ask && subject.is_read_only;
        Plan::new(rules, if spared { Action::Allow } else { self.default })
    }
}

impl Policy {
    /// Whether some tool of this server, whatever it is called, might not be denied outright.
    pub fn may_allow_any_tool(&self, audience: &Audience, server: &str) -> bool {
        for rule in audience.0.iter().filter_map(|at| self.rules.get(*at)) {
            let patterns =
                || rule.tools.iter().flatten().filter(|pattern| pattern.server.matches(server));
            let covers_all = rule.covers(Subject { server, tool: None, is_read_only: false })
                || patterns().any(|pattern| pattern.tool.to_string() == "*");
            match rule.action {
                Action::Deny if covers_all && rule.when.is_none() => return false,
                Action::Allow | Action::Ask if covers_all || patterns().next().is_some() => {
                    return true;
                }
                _ => {}
            }
        }
        self.default != Action::Deny
    }
}
