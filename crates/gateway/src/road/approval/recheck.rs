//! Minutes may pass before an approval or a sign-in, so all that let the call in is checked again.

use policy::{Action, Decision, People};
use wire::{ListKind, call::Failure, method};

use super::refused;
use crate::{
    Caller,
    catalogue::Exposed,
    road::{Routed, decide},
};

impl Routed {
    /// Moves the call to the current catalogue, if it is still the call that was let in.
    pub(in crate::road) fn recheck(
        &mut self,
        asked: &Decision,
        awaited: &str,
    ) -> Result<(), Failure> {
        let changed = |what| refused(format!("While the call waited for {awaited}, {what}"));
        let (setup, Caller { credential, identity, .. }) = (self.gateway.setup(), &*self.caller);
        let is_as_before = credential.has_ended().is_none() && credential.stands_for(identity);
        if !is_as_before || !setup.admits(&self.caller) {
            return Err(changed("its key lost its access"));
        }

        let catalogue = self.gateway.catalogue(&self.caller);
        let withdrawn = || changed("what it calls was switched off, denied or withheld");
        let source = catalogue.server(self.server_name()).ok_or_else(withdrawn)?;
        let now = &catalogue.sources[source];
        if now.server.config().launch != self.source().server.config().launch {
            return Err(changed("its server was replaced"));
        }
        let mut tool = None;
        if let Some((kind, before)) = self.listed() {
            let at = catalogue.position(kind, &before.name).ok_or_else(withdrawn)?;
            let after = &catalogue.entries(kind)[at];
            if after.source != source || meaning(after) != meaning(before) {
                return Err(changed("the definition of what it calls changed"));
            }
            tool = (kind == ListKind::Tools).then_some(at);
        }
        if tool.is_none() && now.plan.is_err() {
            return Err(withdrawn());
        }

        (self.catalogue, self.target.source, self.target.tool) = (catalogue, source, tool);
        self.note_place();
        let decision = self.decide();
        match decision.action {
            Action::Deny => Err(decide::refusal(&decision)),
            Action::Ask
                if asked.action != Action::Ask || approvers(&decision) != approvers(asked) =>
            {
                Err(changed("the rules changed who must approve it"))
            }
            Action::Ask | Action::Allow => Ok(()),
        }
    }

    /// The tool or prompt that is called.
    fn listed(&self) -> Option<(ListKind, &Exposed)> {
        if self.call.method != method::GET_PROMPT {
            return Some((ListKind::Tools, self.tool()?));
        }
        let name = self.call.params.str("name")?;
        let mut prompts = self.catalogue.entries(ListKind::Prompts).iter();
        let is_it = |it: &&Exposed| it.source == self.target.source && it.entry.name == name;
        Some((ListKind::Prompts, prompts.find(is_it)?))
    }
}

/// Its definition, and the arguments that a profile fixes.
fn meaning(exposed: &Exposed) -> impl PartialEq {
    let fixed = exposed.changes.as_ref().map(|changes| changes.arguments.clone());
    (exposed.entry.definition.to_json(), fixed.unwrap_or_default().to_json())
}

fn approvers(decision: &Decision) -> Option<&People> {
    decision.rule.as_ref()?.approvers.as_ref()
}
