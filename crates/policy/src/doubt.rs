//! Groups that a person was in, but may have left. They still bind, and give nothing.

use std::sync::Arc;

use crate::{Action, People, Policy, Profile};

impl Policy {
    /// Those of `groups` that give nothing. `None` if another may also restrict, so that it is safe
    /// neither to keep it nor to drop it.
    pub fn groups_in_doubt(
        &self,
        profiles: &[Arc<Profile>],
        groups: &[String],
    ) -> Option<Vec<String>> {
        let mut kept = Vec::new();
        for group in groups {
            let names = |people: &Option<People>| {
                people.as_ref().is_some_and(|it| it.groups.contains(group))
            };
            let mut gives = profiles.iter().any(|profile| names(&profile.people));
            let mut restricts = self.limits.iter().any(|limit| names(&limit.people));
            for rule in &self.rules {
                if rule.when.as_ref().is_some_and(|when| when.reads_groups()) {
                    return None;
                }
                // An `ask` may stand before a rule that denies, or before one that allows.
                gives |= names(&rule.people) && rule.action != Action::Deny;
                restricts |= names(&rule.people) && rule.action != Action::Allow;
            }
            match (gives, restricts) {
                (true, true) => return None,
                (true, false) => {}
                (false, _) => kept.push(group.clone()),
            }
        }
        Some(kept)
    }
}
