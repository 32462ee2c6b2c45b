//! Holds a call until a person approves it: the caller in their app, or someone in the queue.
//!
//! An approval is no token. It releases the one call that waits for it, whose user, tool and arguments
//! cannot change meanwhile, so it cannot be replayed or moved to another.

mod elicit;
mod queue;
mod recheck;
mod request;
mod seats;
mod visible;
mod webhook;

use std::{convert::Infallible, time::Duration};

use policy::Decision;
pub use queue::{ApprovalError, Queue};
pub use request::{Request, Verdict, Waiting};
use tokio::time::{Instant, sleep, timeout_at};
use wire::{
    call::{Events, Failure, FailureKind, Outcome, Ran, task::Taking},
    method,
};

use super::{Rounds, Routed, decide, mask};

/// Nobody reads more, and the queue must hold what it shows.
const MAX_ARGUMENTS: usize = 4 << 20;
/// Apps give up on a call that is silent for a minute, and some sooner.
const PROGRESS_EVERY: Duration = Duration::from_secs(5);

/// How the wait for an approval ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Approval {
    Approved { by: String },
    Declined { by: String },
    Expired,
}

impl Approval {
    /// Puts it before the `detail` of an audit row.
    pub fn explain(&self, detail: &str) -> String {
        let end = match self {
            Self::Approved { by } => format!("Approved by {by}"),
            Self::Declined { by } => format!("Declined by {by}"),
            Self::Expired => "The approval expired".into(),
        };
        if detail.is_empty() { end } else { format!("{end}. {detail}") }
    }
}

fn refused(cause: impl Into<String>) -> Failure {
    Failure::new(FailureKind::Refused, Ran::No, cause)
}

impl Routed {
    /// Returns how to forward the call, or what its caller gets instead.
    pub(super) async fn seek_approval(
        &mut self,
        decision: &Decision,
        events: &Events,
    ) -> Result<Rounds, Outcome> {
        match self.approve(decision, events).await {
            // A caller that answered the server's questions by calling again would be asked again.
            Ok(()) => Ok(Rounds::ByGateway),
            Err(failure) if matches!(self.call.tasks, Taking::Wanted(_)) => {
                let outcome = failure.into();
                self.record.judge(&outcome);
                Err(self.fit_task(outcome, events).await)
            }
            Err(failure) => Err(failure.into()),
        }
    }

    async fn approve(&mut self, decision: &Decision, events: &Events) -> Result<(), Failure> {
        if self.call.method == method::COMPLETE {
            return Err(decide::refusal(decision));
        }
        let gateway = self.gateway.clone();
        let setup = gateway.setup();
        let settings = &setup.config.approvals;
        let seat = gateway.approvals.seats.take(self.caller.user(), settings.waiting_per_user)?;
        let (request, arguments) = (self.request(decision), self.shown_arguments()?);
        // Answers that came with the call are not shown. If the server wants them, it asks.
        self.call.round = None;

        let deadline = Instant::now() + settings.timeout;
        self.record.waits.begin();
        let verdict = tokio::select! {
            biased;
            () = gateway.stopping() => {
                let cause = "The gateway shut down while the call waited for approval";
                return Err(Failure::new(FailureKind::Unavailable, Ran::No, cause));
            }
            verdict = self.verdict(request, arguments, deadline, events) => verdict?,
        };
        self.record.waits.end();
        drop(seat);

        let Some(Verdict { approved, by, reason }) = verdict else {
            self.record.approval = Some(Approval::Expired);
            let time = humantime::format_duration(settings.timeout);
            return Err(refused(format!("The call needs approval, and got none within {time}")));
        };
        if !approved {
            let reason = reason.map(|reason| format!(": {}", reason.trim_end_matches('.')));
            let cause = format!("{by} declined the call{}", reason.unwrap_or_default());
            self.record.approval = Some(Approval::Declined { by });
            return Err(refused(cause));
        }
        self.record.approval = Some(Approval::Approved { by });
        self.recheck(decision, "approval")
    }

    fn shown_arguments(&self) -> Result<String, Failure> {
        let arguments = super::facts::arguments(&self.call);
        if arguments.as_bytes().len() > MAX_ARGUMENTS {
            let limit = MAX_ARGUMENTS >> 20;
            let cause = format!("The call needs approval, and its arguments are over {limit} MiB");
            return Err(Failure::new(FailureKind::TooLarge, Ran::No, cause));
        }
        policy::check_arguments(&arguments)
            .map_err(|why| refused(format!("The call needs approval, but {why}")))?;
        Ok(visible::json(&telemetry::secrets::redact_json(arguments)))
    }

    /// `None` if nobody decided in time.
    async fn verdict(
        &self,
        request: Request,
        arguments: String,
        deadline: Instant,
        events: &Events,
    ) -> Result<Option<Verdict>, Failure> {
        // A mask covers all of a call's events, and must not hide a part of this one.
        let mask = mask::of(self.source());
        let question =
            elicit::question(&request, &arguments, &self.call.client).filter(|question| {
                mask.as_ref().is_none_or(|mask| mask.json(&question.to_json()).is_none())
            });
        if let Some(question) = question {
            let answer = timeout_at(deadline, events.ask(method::ELICIT, question));
            match self.with_progress(answer, "Waiting for your approval", events).await {
                Ok(Ok(answer)) => return Ok(Some(elicit::verdict(&answer, request.user))),
                // The question did not reach a person.
                Ok(Err(_)) => {}
                Err(_) => return Ok(None),
            }
        }
        let waiting = Waiting::new(request, deadline);
        let message = format!("Waiting for approval: trunkline approvals show {}", waiting.id);
        let queued = self.gateway.enqueue(waiting, arguments, deadline);
        self.with_progress(queued, &message, events).await
    }

    async fn with_progress<T>(
        &self,
        wait: impl Future<Output = T>,
        message: &str,
        events: &Events,
    ) -> T {
        tokio::select! {
            biased;
            end = wait => end,
            never = keep_waiting(message, events), if self.call.wants_progress => match never {},
        }
    }
}

async fn keep_waiting(message: &str, events: &Events) -> Infallible {
    loop {
        events.waiting(message);
        sleep(PROGRESS_EVERY).await;
    }
}
