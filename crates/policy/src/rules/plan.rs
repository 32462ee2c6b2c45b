//! The rules that are left for one person and one subject.

use std::sync::Arc;

use super::{Action, Facts, Rule, condition::Scope};

/// The default one allows.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    conditional: Vec<Arc<Rule>>,
    /// The first rule without a condition. No later one can decide.
    last: Option<Arc<Rule>>,
    default: Action,
}

#[derive(Clone, Debug)]
pub struct Decision {
    pub action: Action,
    /// `None` if no rule matched.
    pub rule: Option<Arc<Rule>>,
    pub reason: Reason,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    /// The rule, or the default, says so.
    Matched,
    /// The rule's condition could not be evaluated, which denies. The text holds no argument's value.
    Unevaluable(String),
}

impl Plan {
    pub(super) fn new<'a>(rules: impl Iterator<Item = &'a Arc<Rule>>, default: Action) -> Self {
        let mut plan = Self { default, ..Self::default() };
        for rule in rules {
            if rule.when.is_none() {
                plan.last = Some(rule.clone());
                break;
            }
            plan.conditional.push(rule.clone());
        }
        plan
    }

    /// The decision, if no arguments can change it. Something that is denied so is not listed.
    pub fn outright_denial(&self) -> Option<Decision> {
        let decision = self.otherwise();
        let denies = |rule: &Arc<Rule>| rule.action == Action::Deny;
        (decision.action == Action::Deny && self.conditional.iter().all(denies)).then_some(decision)
    }

    /// `facts` is called only if there is a condition to evaluate.
    pub fn decide<'a>(&self, facts: impl FnOnce() -> Facts<'a>) -> Decision {
        if self.conditional.is_empty() {
            return self.otherwise();
        }
        let facts = facts();
        let scope = Scope::new(&facts, self.conditional.iter().flat_map(|rule| &rule.when));
        for rule in &self.conditional {
            let (action, reason) =
                match rule.when.as_ref().map_or(Ok(true), |when| when.holds(&scope)) {
                    Ok(false) => continue,
                    Ok(true) => (rule.action, Reason::Matched),
                    Err(why) => (Action::Deny, Reason::Unevaluable(why)),
                };
            return Decision { action, rule: Some(rule.clone()), reason };
        }
        self.otherwise()
    }

    fn otherwise(&self) -> Decision {
        let action = self.last.as_ref().map_or(self.default, |rule| rule.action);
        Decision { action, rule: self.last.clone(), reason: Reason::Matched }
    }
}
