//! Sends a person to connect their account: on a call to the `connect` tool, or when their credential
//! has lapsed.

use futures_util::{FutureExt, future::try_join};
use tokio::time::timeout;
use wire::{
    Object,
    call::{Events, Failure, FailureKind, Outcome, Ran},
    method,
};

use super::{Routed, own::text_result};

impl Routed {
    pub(super) async fn call_connect_tool(&self, events: &Events) -> Outcome {
        let (user, server) = (self.caller.user(), &self.source().server);
        let state = match self.gateway.accounts.is_connected(server.config(), user) {
            true => match server.connect(user).await {
                // A mistyped secret can cause any failure, and a token only a refusal.
                Some(it)
                    if it.kind != FailureKind::Unauthorized
                        && server.config().secret_names().is_empty() =>
                {
                    return it.into();
                }
                failure => failure.map(|_| "did not get in"),
            },
            false => Some("is not connected"),
        };
        if let Some(state) = state
            && let Err(failure) = self.send_to_connect(events, state).await
        {
            return failure.into();
        }
        let text = format!("Connected. The tools of {:?} are now listed.", self.server_name());
        Outcome::Result(text_result(text))
    }

    /// Whether the server turned down this person's own credential, before the call could run.
    pub(super) fn has_lapsed(&self, outcome: &Outcome) -> bool {
        matches!(
            outcome,
            Outcome::Failed(Failure { kind: FailureKind::Unauthorized, ran: Ran::No, .. })
        ) && (self.gateway.config().server(self.server_name()))
            // As it is now: this very call may have shown that it uses OAuth.
            .is_some_and(|server| server.needs_own_account())
    }

    /// The server turned the call away unread, so it is sent again once the person has connected.
    pub(super) async fn renew_and_call(&mut self, events: &Events) -> Outcome {
        self.gateway.accounts.lapse(self.caller.user(), self.source().server.name());
        let decision = self.decide();
        if let Err(failure) = self.send_to_connect(events, "needs to be connected again").await {
            return failure.into();
        }
        if let Some(ticket) = &self.target.task {
            return self.about_task(ticket, events).await;
        }
        match self.recheck(&decision, "the account") {
            Ok(()) => self.call_as_pinned(events).await,
            Err(failure) => failure.into(),
        }
    }

    /// Returns once they have connected. If their app cannot show a link, the failure carries it.
    async fn send_to_connect(&self, events: &Events, state: &str) -> Result<(), Failure> {
        let (gateway, user, server) =
            (&self.gateway, self.caller.user(), self.source().server.name());
        gateway.check_subject_token(user, self.source().server.config())?;
        let link = gateway.connect_link(user, server);
        let id = Object::new().with("elicitationId", format!("{:032x}", auth::random_id()));
        let question = (id.clone())
            .with("mode", "url")
            .with("message", format!("Connect your account on {server}."))
            .with("url", link.as_str());
        if self.call.client.capabilities.missing_for(method::ELICIT, &question).is_none() {
            let connected = gateway.accounts.next_connection(user, server).map(|()| {
                let method = method::ELICITATION_COMPLETE.into();
                gateway.listeners.publish(server.clone(), Some(user), method, id);
                Ok(())
            });
            // An app that has not answered may have given the call up, and made it again.
            let accepted = events.ask(method::ELICIT, question).map(|answer| {
                let is_yes = |answer: &Object| answer.str("action").as_deref() == Some("accept");
                answer.ok().filter(is_yes).ok_or(())
            });
            let both = gateway.stopping.run_until_cancelled(try_join(connected, accepted));
            if let Ok(Some(Ok(_))) = timeout(gateway.config().limits.question_timeout, both).await {
                return Ok(());
            }
        }
        let cause = format!(
            "The account of {user} on the server {server:?} {state}. They can connect it at {link} in a browser"
        );
        Err(Failure::new(FailureKind::NotConnected, Ran::No, cause))
    }
}
