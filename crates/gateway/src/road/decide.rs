//! What the rules say about a call.

use policy::{Action, Decision, Plan, Reason};
use wire::call::{Failure, FailureKind, Ran};

use super::{Routed, facts::facts};
use crate::catalogue::{Exposed, Source};

impl Routed {
    pub(super) fn source(&self) -> &Source {
        &self.catalogue.sources[self.target.source]
    }

    pub(super) fn server_name(&self) -> &str {
        &self.source().server.config().name
    }

    /// The tool that is called.
    pub(super) fn tool(&self) -> Option<&Exposed> {
        self.catalogue.tools().nth(self.target.tool?)
    }

    pub(super) fn decide(&self) -> Decision {
        let unconditional = Plan::default();
        let plan = match (self.tool(), &self.source().plan) {
            (Some(tool), _) => &tool.plan,
            (None, Ok(plan)) if self.target.task.is_none() => plan,
            // A task was decided on when it began, and nothing else resolves to a hidden server.
            (None, _) => &unconditional,
        };
        let tool = self.tool().map_or("", |tool| &tool.entry.name);
        plan.decide(|| facts(&self.caller, self.server_name(), tool, &self.call))
    }
}

/// What the caller is told of a decision that is not to allow.
pub(super) fn refusal(decision: &Decision) -> Failure {
    let rule = decision.rule.as_ref();
    let by = rule.map_or("the gateway's default policy".into(), |rule| {
        format!("the gateway's policy ({})", rule.name)
    });
    let cause = match (&decision.reason, decision.action) {
        (Reason::Unevaluable(why), _) => {
            format!("Denied by {by}, whose condition could not be evaluated: {why}")
        }
        (Reason::Matched, Action::Ask) => {
            format!("Denied by {by}: it needs an approval, which this request cannot wait for")
        }
        (Reason::Matched, _) => format!("Denied by {by}"),
    };
    let message = rule.and_then(|rule| rule.message.as_deref());
    let cause = message
        .map_or(cause.clone(), |message| format!("{cause}: {}", message.trim_end_matches('.')));
    Failure::new(FailureKind::Refused, Ran::No, cause)
}
