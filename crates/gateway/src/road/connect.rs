//! Sends a person to connect their account: on a call to the `connect` tool, or when their credential
//! has lapsed.

use tokio::time::timeout;
use wire::{
    Json, Object,
    call::{Events, Failure, FailureKind, Outcome, Ran},
    method,
};

use super::Routed;

impl Routed {
    pub(super) async fn call_connect_tool(&self, events: &Events) -> Outcome {
        if let Err(failure) = self.send_to_connect(events, "is not connected").await {
            return failure.into();
        }
        let text = format!("Connected. The tools of {:?} are now listed.", self.server_name());
        let block = Object::new().with("type", "text").with("text", text);
        Outcome::Result(Object::new().with("content", Json::array([block])))
    }

    /// Whether the server turned down this person's own credential, before the call could run.
    pub(super) fn has_lapsed(&self, outcome: &Outcome) -> bool {
        matches!(
            outcome,
            Outcome::Failed(Failure { kind: FailureKind::Unauthorized, ran: Ran::No, .. })
        ) && self.source().server.config().needs_own_account()
    }

    /// Returns once they have connected. If their app cannot show a link, the failure carries it.
    pub(super) async fn send_to_connect(
        &self,
        events: &Events,
        state: &str,
    ) -> Result<(), Failure> {
        let (user, server) = (self.caller.user(), self.source().server.name());
        let link = self.gateway.connect_link(user, server);
        let question = Object::new()
            .with("mode", "url")
            .with("message", format!("Connect your account on {server}."))
            .with("url", link.as_str());
        if self.call.client.capabilities.missing_for(method::ELICIT, &question).is_none() {
            let connected = self.gateway.accounts.next_connection(user, server);
            let answer = events.ask(method::ELICIT, question);
            let given_up = async {
                if answer
                    .await
                    .is_ok_and(|answer| answer.str("action").as_deref() == Some("accept"))
                {
                    self.gateway.stopping().await;
                }
            };
            let waiting = async {
                tokio::select! {
                    () = connected => true,
                    () = given_up => false,
                }
            };
            if timeout(self.gateway.config().limits.question_timeout, waiting).await == Ok(true) {
                return Ok(());
            }
        }
        let cause = format!(
            "The account of {user} on the server {server:?} {state}. They can connect it at {link} in a browser"
        );
        Err(Failure::new(FailureKind::NotConnected, Ran::No, cause))
    }
}
