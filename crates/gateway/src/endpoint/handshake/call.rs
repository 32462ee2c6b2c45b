//! A forwarded call, as a session sees it. A notification cancels it; a disconnect does not.

use std::sync::Arc;

use futures_util::{FutureExt, StreamExt, future::BoxFuture, stream::FuturesUnordered};
use tokio::sync::oneshot;
use wire::{
    Json, Message, Object, Reply, Rope, RpcError,
    call::{Event, Outcome, Question},
    code, method, sampling,
};

use super::{downgrade, forms, reply, session::Session, tasks};
use crate::{
    endpoint::exchange::{self, Audience, Exchange, Turn},
    road::{LiveCall, Step},
};

/// Holds the call until its last turn, and runs it to its end if dropped before.
pub struct SessionCall(Option<Box<Running>>);

struct Running {
    session: Arc<Session>,
    id: Json,
    serial: u64,
    method: &'static str,
    audience: Audience,
    live: LiveCall,
    cancelled: oneshot::Receiver<()>,
    can_ask: bool,
    /// The task whose result this call waits for.
    task: Option<String>,
    is_disconnected: bool,
    /// Each yields its id if the server withdraws it.
    questions: Option<FuturesUnordered<BoxFuture<'static, Option<Json>>>>,
}

impl SessionCall {
    pub fn new(
        session: Arc<Session>,
        id: Json,
        method: &'static str,
        audience: Audience,
        live: LiveCall,
        can_ask: bool,
    ) -> Self {
        let (serial, cancelled) = session.activity().begin_call(id.clone());
        let running = Running {
            session,
            id,
            serial,
            method,
            audience,
            live,
            cancelled,
            can_ask,
            task: None,
            is_disconnected: false,
            questions: None,
        };
        Self(Some(Box::new(running)))
    }

    /// A task's result is answered as the tool's own would be.
    pub fn awaiting(mut self, task: Option<String>) -> Self {
        if let Some(running) = self.0.as_mut().filter(|_| task.is_some()) {
            (running.method, running.task) = (method::CALL_TOOL, task);
        }
        self
    }
}

impl Exchange for SessionCall {
    async fn next(&mut self) -> Turn {
        let Some(running) = &mut self.0 else { return Turn::Last(None) };
        let turn = running.next().await;
        if matches!(turn, Turn::Last(_)) {
            self.0 = None;
        }
        turn
    }
}

impl Drop for SessionCall {
    fn drop(&mut self) {
        if let Some(mut running) = self.0.take()
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            (running.can_ask, running.is_disconnected) = (false, true);
            runtime.spawn(async move { while let Turn::Say(_) = running.next().await {} });
        }
    }
}

impl Running {
    async fn next(&mut self) -> Turn {
        loop {
            let questions = self.questions.as_mut();
            let message = tokio::select! {
                biased;
                _ = &mut self.cancelled => return Turn::Last(None),
                Some(withdrawn) = async { questions?.next().await } => {
                    withdrawn.map(|id| exchange::notification(method::CANCELLED, &Object::new().with("requestId", id)))
                }
                step = self.live.next() => match step {
                    Step::Event(Event::Progress(params)) => self.audience.progress(params),
                    Step::Event(Event::Log(params)) => self.audience.log(&params),
                    // The question stays open for the client's next `tasks/result`.
                    Step::Event(Event::Question(_)) if self.is_disconnected && self.task.is_some() => {
                        return Turn::Last(None);
                    }
                    Step::Event(Event::Question(question)) => self.ask(question),
                    Step::Done(outcome) => {
                        let answer = self.reply(outcome).map(|result| self.related(result));
                        return Turn::Last(Some(reply(&self.id, &answer)));
                    }
                },
            };
            if let Some(message) = message {
                return Turn::Say(message);
            }
        }
    }

    fn ask(&mut self, Question { method, mut params, mut answer }: Question) -> Option<Rope> {
        if let Err(refusal) = self.fit(method, &mut params) {
            let _ = answer.send(Err(refusal));
            return None;
        }
        let (id, answered) = self.session.activity().ask();
        let request = Message::encode_request(Some(&id), method, &self.related(params));
        let relay = async move {
            tokio::select! {
                () = answer.closed() => return Some(id),
                reply = answered => drop(answer.send(reply.ok()?)),
            }
            None
        };
        self.questions.get_or_insert_default().push(relay.boxed());
        Some(request)
    }

    /// Makes a question one that this client can read, or refuses it.
    fn fit(&self, method: &str, params: &mut Object) -> Result<(), RpcError> {
        let Session { revision, client, .. } = &*self.session;
        if !self.can_ask || client.capabilities.missing_for(method, params).is_some() {
            return Err(exchange::cannot_answer(method));
        }
        match method {
            method::SAMPLE => sampling::fit_request(*revision, params),
            method::ELICIT if params.str("mode").as_deref() == Some("url") => {
                if !params.contains("elicitationId") {
                    params.set("elicitationId", format!("{:032x}", auth::random_id()));
                }
                self.session.activity().sent_to_url(params);
            }
            method::ELICIT => forms::fit(*revision, params).map_err(|field| {
                exchange::invalid_params(format!(
                    "a client of revision {revision} cannot show the multiple choice {field:?}"
                ))
            })?,
            _ => {}
        }
        Ok(())
    }

    fn related(&self, mut holder: Object) -> Object {
        self.task.iter().for_each(|task| wire::tasks::relate(&mut holder, task));
        holder
    }

    fn reply(&self, outcome: Outcome) -> Reply {
        match outcome {
            Outcome::Result(result) => {
                Ok(downgrade::result(self.session.revision, self.method, result))
            }
            Outcome::Task(task) => Ok(tasks::reply(self.method, &task)),
            Outcome::Error(error) => {
                for params in exchange::urls_to_visit(&error) {
                    self.session.activity().sent_to_url(&params);
                }
                Err(error)
            }
            Outcome::Failed(failure) => exchange::failure_reply(self.method, &failure),
            Outcome::InputRequired(_) => {
                Err(RpcError::new(code::INTERNAL_ERROR, "The server still wants input"))
            }
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.session.activity().end_call(self.serial);
        // A question that came by this call may be for another of the client's, which still waits.
        if let Some(questions) = self.questions.take().filter(|questions| !questions.is_empty())
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            runtime.spawn(questions.count());
        }
    }
}
