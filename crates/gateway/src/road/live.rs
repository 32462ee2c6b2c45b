use std::{
    future::poll_fn,
    task::{Context, Poll},
};

use auth::Credential;
use futures_util::{FutureExt, future::BoxFuture};
use tokio_util::task::AbortOnDropHandle;
use wire::call::{Event, EventReceiver, Events, Failure, FailureKind, Outcome, Ran, events};

/// A call in flight. It runs in the task that reads it, and dropping it cancels it, as does the
/// end of its credential.
pub struct LiveCall {
    events: EventReceiver,
    state: State,
    credential: Credential,
    mask: Option<Box<policy::Mask>>,
}

enum State {
    Running(BoxFuture<'static, Outcome>),
    /// Held back until the events before it have been read.
    Finished(Outcome),
    Delivered,
}

pub enum Step {
    Event(Event),
    Done(Outcome),
}

impl LiveCall {
    pub(super) fn new<F: Future<Output = Outcome> + Send + 'static>(
        mask: Option<Box<policy::Mask>>,
        credential: Credential,
        run: impl FnOnce(Events) -> F + Send + 'static,
    ) -> Self {
        let (sender, events) = events();
        let held = credential.clone();
        let call = async move {
            let ran = if held.has_ended().is_some() { Ran::No } else { Ran::Maybe };
            tokio::select! {
                biased;
                why = held.ended() => Failure::new(FailureKind::Refused, ran, why.to_string()).into(),
                outcome = run(sender) => outcome,
            }
        };
        Self { events, mask, state: State::Running(Box::pin(call)), credential }
    }

    pub fn has_lost_its_credential(&self) -> bool {
        self.credential.has_ended().is_some()
    }

    /// Safe to cancel. Nothing follows [`Step::Done`].
    pub fn next(&mut self) -> impl Future<Output = Step> {
        poll_fn(|context| self.poll_next(context))
    }

    /// An event that is already waiting.
    pub fn try_next_event(&mut self) -> Option<Event> {
        self.events.try_next().map(|event| self.masked(event))
    }

    fn masked(&self, mut event: Event) -> Event {
        if let Some(mask) = &self.mask {
            super::mask::event(mask, &mut event);
        }
        event
    }

    pub fn poll_next(&mut self, context: &mut Context<'_>) -> Poll<Step> {
        // Reading these first makes a slow client slow its own call, where the transport allows.
        if let Some(event) = self.try_next_event() {
            return Poll::Ready(Step::Event(event));
        }
        if let State::Running(call) = &mut self.state {
            match call.poll_unpin(context) {
                Poll::Ready(outcome) => self.state = State::Finished(outcome),
                Poll::Pending => {
                    return self
                        .events
                        .poll_next(context)
                        .map(|event| Step::Event(self.masked(event)));
                }
            }
        }
        if let Some(event) = self.try_next_event() {
            return Poll::Ready(Step::Event(event));
        }
        match std::mem::replace(&mut self.state, State::Delivered) {
            State::Finished(outcome) => Poll::Ready(Step::Done(outcome)),
            _ => Poll::Pending,
        }
    }

    /// Lets the call go on while nobody reads it. Dropping it still cancels it.
    pub fn run_unattended(&mut self) {
        self.state = match std::mem::replace(&mut self.state, State::Delivered) {
            State::Running(call) => {
                let lost = |_| {
                    Failure::new(FailureKind::Unavailable, Ran::Maybe, "The gateway lost the call")
                        .into()
                };
                State::Running(Box::pin(
                    AbortOnDropHandle::new(tokio::spawn(call))
                        .map(move |end| end.unwrap_or_else(lost)),
                ))
            }
            other => other,
        };
    }
}
