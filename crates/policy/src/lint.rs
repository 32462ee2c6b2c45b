//! Rules and profiles that are valid, but cannot do what their author meant.

use std::sync::Arc;

use crate::{Pattern, Policy, Profile, Rule, Subject, ToolPattern};

/// Stands for any tool of a server whose list is not known: only a pattern for them all matches it.
const ANY_TOOL: &str = "\0any\0tool\0";

/// A configured server.
pub struct KnownServer<'a> {
    pub name: &'a str,
    /// `None` if it is not running, so that any tool may be its own.
    pub tools: Option<Vec<KnownTool>>,
}

pub struct KnownTool {
    pub name: String,
    pub is_read_only: bool,
    /// The properties of its input schema.
    pub parameters: Vec<String>,
}

pub fn lint(policy: &Policy, profiles: &[&Profile], servers: &[KnownServer<'_>]) -> Vec<String> {
    let mut warnings = Vec::new();
    for (at, rule) in policy.rules.iter().enumerate() {
        let faults = unmatched(&rule.servers, &rule.tools, servers).chain(shadowed(
            rule,
            &policy.rules[..at],
            servers,
        ));
        warnings.extend(faults.map(|fault| format!("{} ({}): {fault}", rule.name, rule.place)));
    }
    for profile in profiles {
        let mut faults = idle_overrides(profile, servers);
        faults.sort();
        let faults = unmatched(&profile.servers, &profile.tools, servers)
            .chain(unmatched(&None, &profile.listed, servers))
            .chain(faults)
            .chain(offers_no_tool(profile, servers));
        warnings.extend(faults.map(|fault| format!("profile {}: {fault}", profile.name)));
    }
    warnings
}

fn unmatched(
    by_server: &Option<Vec<Pattern>>,
    by_tool: &Option<Vec<ToolPattern>>,
    servers: &[KnownServer<'_>],
) -> impl Iterator<Item = String> {
    let no_server = (by_server.iter().flatten())
        .filter(|pattern| !servers.iter().any(|server| pattern.matches(server.name)));
    let no_tool = (by_tool.iter().flatten())
        .filter(|pattern| !servers.iter().any(|server| server.may_have(pattern)));
    (no_server.map(|pattern| format!("\"{pattern}\" matches no server")))
        .chain(no_tool.map(|pattern| format!("\"{pattern}\" matches no tool")))
}

impl KnownServer<'_> {
    fn may_have(&self, pattern: &ToolPattern) -> bool {
        let has =
            |tools: &Vec<KnownTool>| tools.iter().any(|tool| pattern.tool.matches(&tool.name));
        pattern.server.matches(self.name) && self.tools.as_ref().is_none_or(has)
    }

    fn subject<'a>(&'a self, tool: Option<&'a str>, is_read_only: bool) -> Subject<'a> {
        Subject { server: self.name, tool, is_read_only }
    }

    fn covered_by(&self, rule: &Rule) -> Vec<Subject<'_>> {
        let tools = self.tools.iter().flatten().map(|tool| Some(tool.name.as_str()));
        let mut subjects: Vec<_> =
            tools.chain([None]).map(|tool| self.subject(tool, false)).collect();
        subjects.retain(|subject| rule.covers(*subject));
        if self.tools.is_none() && rule.tools.iter().flatten().any(|tools| self.may_have(tools)) {
            subjects.push(self.subject(Some(ANY_TOOL), false));
        }
        subjects
    }
}

/// Earlier rules may shadow it together, each for some of its tools or people.
fn shadowed(rule: &Rule, earlier: &[Arc<Rule>], servers: &[KnownServer<'_>]) -> Option<String> {
    // No user has an empty name, so only a rule for everyone applies to that one.
    let people: Vec<(&str, &[String])> = match &rule.people {
        None => vec![("", &[])],
        Some(people) => (people.users.iter().map(|user| (user.as_str(), &[][..])))
            .chain(people.groups.chunks(1).map(|group| ("", group)))
            .collect(),
    };
    let mut shadows = std::collections::BTreeSet::new();
    for subject in servers.iter().flat_map(|server| server.covered_by(rule)) {
        for (user, groups) in &people {
            shadows.insert(earlier.iter().position(|first| {
                (first.when.is_none() || first.when == rule.when)
                    && first.covers(subject)
                    && first.people.as_ref().is_none_or(|people| people.include(user, groups))
            })?);
        }
    }
    let names: Vec<_> = shadows.iter().map(|at| &*earlier[*at].name).collect();
    (!names.is_empty()).then(|| format!("never decides, being shadowed by {}", names.join(", ")))
}

fn idle_overrides(profile: &Profile, servers: &[KnownServer<'_>]) -> Vec<String> {
    let mut faults = Vec::new();
    for (name, overrides) in &profile.overrides {
        let server = servers.iter().find(|server| server.name == name);
        if server.is_some_and(|server| server.tools.is_none()) {
            continue;
        }
        for (own, changes) in overrides {
            let mut note =
                |fault: &str| faults.push(format!("the override of {name}/{own} {fault}"));
            let mut tools = server.iter().flat_map(|server| server.tools.iter().flatten());
            let Some(tool) = tools.find(|tool| tool.name == *own) else {
                note("matches no tool");
                continue;
            };
            let is_read_only = tool.is_read_only;
            if !profile.offers(Subject { server: name, tool: Some(own), is_read_only }) {
                note("is for a tool that the profile does not offer");
            }
            for key in changes.arguments.keys() {
                if !tool.parameters.iter().any(|parameter| parameter == key) {
                    note(&format!("fixes {key:?}, which the tool's schema does not name"));
                }
            }
        }
    }
    faults
}

fn offers_no_tool(profile: &Profile, servers: &[KnownServer<'_>]) -> Option<String> {
    let may_offer = |server: &KnownServer<'_>| match &server.tools {
        None => profile.offers(server.subject(None, true)),
        Some(tools) => (tools.iter())
            .any(|tool| profile.offers(server.subject(Some(&tool.name), tool.is_read_only))),
    };
    (profile.read_only && !servers.iter().any(may_offer))
        .then(|| "offers no tool: `read_only` believes only `trusted` servers".into())
}
