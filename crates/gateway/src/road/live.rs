use std::{
    future::poll_fn,
    task::{Context, Poll, ready},
};

use auth::Credential;
use futures_util::{FutureExt, future::BoxFuture};
use tokio_util::task::AbortOnDropHandle;
use wire::call::{Event, EventReceiver, Events, Failure, FailureKind, Outcome, Ran, events};

/// A call in flight. It runs in the task that reads it, and dropping it cancels it, as does the
/// end of its credential.
pub struct LiveCall {
    events: EventReceiver,
    /// How many events are read before the call runs again.
    due: usize,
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
        Self { events, due: 0, mask, state: State::Running(Box::pin(call)), credential }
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
        // Later ones wait, or a server that outruns its client would never meet its deadline.
        if self.due > 0 {
            self.due -= 1;
            if let Some(event) = self.try_next_event() {
                return Poll::Ready(Step::Event(event));
            }
        }
        if let State::Running(call) = &mut self.state {
            match call.poll_unpin(context) {
                Poll::Ready(outcome) => self.state = State::Finished(outcome),
                Poll::Pending => {
                    let event = ready!(self.events.poll_next(context));
                    self.due = self.events.waiting();
                    return Poll::Ready(Step::Event(self.masked(event)));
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

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use auth::Identity;
    use tokio::{sync::oneshot, time};
    use wire::Object;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_call_ends_in_time_though_its_events_come_faster_than_they_are_read() {
        let (give, take) = oneshot::channel();
        let credential = Credential::new(Identity::anonymous().into());
        let mut call = LiveCall::new(None, credential, async |events| {
            events.log(Object::new());
            give.send(events).unwrap();
            time::sleep(Duration::from_secs(3)).await;
            Outcome::Result(Object::new())
        });
        assert!(matches!(call.next().await, Step::Event(_)));
        let events = take.await.unwrap();
        for _ in 0..10 {
            (0..2).for_each(|_| events.log(Object::new()));
            time::advance(Duration::from_secs(1)).await;
            assert!(matches!(call.next().await, Step::Event(_)));
        }
        assert!(matches!(call.state, State::Finished(_)));
    }
}
