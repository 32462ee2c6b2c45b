//! What a call says before its outcome.
//!
//! Most calls say nothing, so the queue is one small allocation. Sending never waits: a client that
//! stops reading must not hold up a connection that other calls share.

use std::{
    collections::VecDeque,
    sync::Arc,
    task::{Context, Poll, Waker},
};

use parking_lot::Mutex;
use tokio::sync::oneshot;

use crate::{Json, Object, Reply, RpcError, code};

/// Past this many unread bytes, the oldest progress and log lines give way.
const BACKLOG_BYTES: usize = 4 << 20;
const OPEN_QUESTIONS: usize = 64;
/// The gateway's own progress counts in steps too small to get ahead of a server's.
const STEPS_PER_UNIT: f64 = 1e6;

#[derive(Debug)]
pub enum Event {
    /// The params of `notifications/progress`. The client's edge writes its own `progressToken`.
    Progress(Object),
    /// The params of `notifications/message`.
    Log(Object),
    Question(Question),
}

/// Elicitation, sampling or roots, asked while the call waits. Dropping it refuses it; `answer`
/// closes when the asker no longer wants to know.
#[derive(Debug)]
pub struct Question {
    pub method: &'static str,
    pub params: Object,
    pub answer: oneshot::Sender<Reply>,
}

#[derive(Debug, Default)]
struct Mailbox {
    questions: VecDeque<Question>,
    notes: VecDeque<(Event, usize)>,
    backlog: usize,
    waker: Option<Waker>,
    closed: bool,
    /// The steps of progress that the gateway has reported, until the server's passes them.
    own_steps: u32,
}

#[derive(Clone, Debug)]
pub struct Events(Arc<Mutex<Mailbox>>);

#[derive(Debug)]
pub struct EventReceiver(Arc<Mutex<Mailbox>>);

pub fn events() -> (Events, EventReceiver) {
    let mailbox = Arc::<Mutex<Mailbox>>::default();
    (Events(mailbox.clone()), EventReceiver(mailbox))
}

impl Events {
    /// For a call that nobody watches: notes are dropped and questions refused.
    pub fn ignored() -> Self {
        events().0
    }

    /// Progress of the gateway's own, before the server has the call.
    pub fn waiting(&self, message: &str) {
        let step = self.0.lock().step();
        let params = Object::new().with("progress", step).with("message", message);
        self.note(params.size(), Event::Progress(params));
    }

    /// Progress must rise, so a value that is behind [`Self::waiting`] is raised just past it.
    pub fn progress(&self, mut params: Object) {
        let mut mailbox = self.0.lock();
        if mailbox.own_steps > 0 {
            let reached = f64::from(mailbox.own_steps) / STEPS_PER_UNIT;
            match params.get("progress").and_then(|progress| progress.as_f64()) {
                Some(progress) if progress > reached => mailbox.own_steps = 0,
                _ => params.set("progress", mailbox.step()),
            }
        }
        drop(mailbox);
        self.note(params.size(), Event::Progress(params.compacted()));
    }

    pub fn log(&self, params: Object) {
        self.note(params.size(), Event::Log(params.compacted()));
    }

    fn note(&self, size: usize, event: Event) {
        let size = size + size_of::<Event>();
        self.deliver(|mailbox| {
            while mailbox.backlog + size > BACKLOG_BYTES
                && let Some((_, dropped)) = mailbox.notes.pop_front()
            {
                mailbox.backlog -= dropped;
            }
            mailbox.backlog += size;
            mailbox.notes.push_back((event, size));
        });
    }

    /// Puts a question to the caller at once. Dropping the returned future withdraws it.
    pub fn ask(&self, method: &'static str, params: Object) -> impl Future<Output = Reply> + use<> {
        let (answer, answered) = oneshot::channel();
        self.deliver(|mailbox| {
            if mailbox.questions.len() < OPEN_QUESTIONS {
                mailbox.questions.push_back(Question { method, params, answer });
            }
        });
        async move {
            let refused = |_| {
                Err(RpcError::new(
                    code::INTERNAL_ERROR,
                    format!("the client cannot be asked {method}"),
                ))
            };
            answered.await.unwrap_or_else(refused)
        }
    }

    fn deliver(&self, put: impl FnOnce(&mut Mailbox)) {
        let mut mailbox = self.0.lock();
        if mailbox.closed {
            return;
        }
        put(&mut mailbox);
        let waker = mailbox.waker.take();
        drop(mailbox);
        if let Some(waker) = waker {
            waker.wake();
        }
    }
}

impl EventReceiver {
    pub fn try_next(&mut self) -> Option<Event> {
        self.0.lock().pop()
    }

    /// How many events are waiting.
    pub fn waiting(&self) -> usize {
        let mailbox = self.0.lock();
        mailbox.notes.len() + mailbox.questions.len()
    }

    /// Never ends: the call's outcome is what says that no more will come.
    pub fn poll_next(&mut self, context: &mut Context<'_>) -> Poll<Event> {
        let mut mailbox = self.0.lock();
        if let Some(event) = mailbox.pop() {
            return Poll::Ready(event);
        }
        if !mailbox.waker.as_ref().is_some_and(|waker| waker.will_wake(context.waker())) {
            mailbox.waker = Some(context.waker().clone());
        }
        Poll::Pending
    }

    pub async fn next(&mut self) -> Event {
        std::future::poll_fn(|context| self.poll_next(context)).await
    }
}

impl Mailbox {
    fn step(&mut self) -> Json {
        self.own_steps = self.own_steps.saturating_add(1);
        Json::of(&(f64::from(self.own_steps) / STEPS_PER_UNIT))
    }

    fn pop(&mut self) -> Option<Event> {
        let Some((event, size)) = self.notes.pop_front() else {
            return self.questions.pop_front().map(Event::Question);
        };
        self.backlog -= size;
        Some(event)
    }
}

impl Drop for EventReceiver {
    fn drop(&mut self) {
        *self.0.lock() = Mailbox { closed: true, ..Mailbox::default() };
    }
}
