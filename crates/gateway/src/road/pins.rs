//! A call to a tool that is withheld.

use std::sync::Arc;

use policy::Hold;
use wire::call::{Events, Failure, FailureKind, Outcome, Ran};

use super::Routed;

/// How often a server's tools may turn out to be others before one call gives up.
const LOOKS: usize = 8;

impl Routed {
    /// The refusal, if the catalogue withholds the tool. One whose pin is on its way to the store is
    /// judged when its call is about to be sent.
    pub(super) fn withheld(&self) -> Option<Failure> {
        Some(self.refuse_withheld(self.tool()?.hold.filter(|hold| *hold != Hold::Unstored)?))
    }

    /// Calls the server. A call may start a process, or wait for a restart or its turn, so the tool is
    /// judged again if the connection then offers other tools than the catalogue knew.
    pub(super) async fn call_as_pinned(&self, events: &Events) -> Outcome {
        let (source, user) = (self.source(), self.caller.user());
        let tool = self.tool().filter(|_| source.is_pinned());
        let listed = source.stock.as_ref().map(|stock| &stock.offer);
        let mut found = listed.filter(|_| tool.is_some_and(|tool| tool.hold.is_some())).cloned();
        for _ in 0..LOOKS {
            if let Some((offer, tool)) = found.as_ref().zip(tool) {
                let pins = &self.gateway.pins;
                pins.sights.stored().await;
                let is_own = source.server.offer().is_none_or(|base| !Arc::ptr_eq(&base, offer));
                let check = pins.check(source.server.config(), is_own.then_some(user), offer);
                if let Some(hold) = check.and_then(|check| check.tool(&tool.entry.name)) {
                    return self.refuse_withheld(hold).into();
                }
            }
            let known = tool.and(found.as_ref().or(listed)).map(|offer| &**offer);
            let called = source.server.call_if(known, user, &self.call, events).await;
            match called {
                Ok(outcome) => return outcome,
                Err(offer) => found = Some(offer),
            }
        }
        let cause = format!("The server {:?} keeps changing its tools", self.server_name());
        Failure::new(FailureKind::Unavailable, Ran::No, cause).into()
    }

    fn refuse_withheld(&self, hold: Hold) -> Failure {
        let why = match hold {
            Hold::Changed => "its definition has changed since it was pinned",
            Hold::New => "it is new",
            Hold::NoRoom => "it is new, and its server has too many pins",
            Hold::Unstored => {
                let cause = "This tool is withheld until the gateway has stored its pin";
                return Failure::new(FailureKind::Unavailable, Ran::No, cause);
            }
        };
        let cause = format!(
            "This tool of the server {:?} is withheld, because {why}. An admin can review and \
             accept it with `trunkline pins`",
            self.server_name()
        );
        Failure::new(FailureKind::Refused, Ran::No, cause)
    }
}
