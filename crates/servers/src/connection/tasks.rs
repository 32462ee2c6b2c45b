//! Translates the inner calls about a task to what a server of each era understands.

use std::{sync::Arc, time::Duration};

use tokio::time::timeout;
use wire::{
    Era, Json, Object, Reply, RpcError,
    call::{
        Call, Outcome,
        task::{self, Status, Taking, Task},
    },
    code, meta, method, tasks,
};

use super::{
    Connection,
    peer::{Patience, TaskInbox},
    relay::Handling,
    request::{Request, Stamp},
};
use crate::fault::Fault;

/// How long a poll waits for the question of a task that says it has one.
const QUESTION_WITHIN: Duration = Duration::from_secs(1);

/// Why a call about a task did not get its usual outcome.
enum Stop {
    Error(RpcError),
    Fault(Fault),
}

impl From<RpcError> for Stop {
    fn from(error: RpcError) -> Self {
        Self::Error(error)
    }
}

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

impl Connection {
    pub fn task_inbox(&self, id: &str) -> Arc<TaskInbox> {
        self.peer.task_inbox(id)
    }

    /// The task that a result announces, if it does.
    pub(super) fn created_task(&self, call: &Call, result: &Object) -> Result<Option<Task>, Fault> {
        let announced = match self.era() {
            Era::Handshake if call.as_task.is_none() => None,
            Era::Handshake => result.object("task").map(|task| match result.get(meta::META) {
                Some(meta) => task.with(meta::META, meta),
                None => task,
            }),
            Era::Stateless => {
                (result.str("resultType").as_deref() == Some("task")).then(|| result.clone())
            }
        };
        if announced.is_some() && call.method != method::CALL_TOOL {
            return Err(Fault::BadReply(format!("it answered {} with a task", call.method)));
        }
        announced.map(|task| self.read_task(task)).transpose()
    }

    pub(super) async fn about_task(&self, call: &Call) -> Result<Outcome, Fault> {
        let id = call.params.str(task::ID).unwrap_or_default();
        let done = |()| Outcome::Result(Object::new());
        let outcome = match (call.method, self.era()) {
            (method::GET_TASK, Era::Handshake) => {
                self.get_in_session(call, &id).await.map(Into::into)
            }
            (method::GET_TASK, Era::Stateless) => self.get_stateless(call).await.map(Into::into),
            (method::UPDATE_TASK, Era::Handshake) => {
                self.answer_in_session(call, &id);
                Ok(done(()))
            }
            (method::UPDATE_TASK, Era::Stateless) => self.update_stateless(call).await.map(done),
            _ => self.cancel_task(call).await.map(done),
        };
        match outcome {
            Ok(outcome) => Ok(outcome),
            Err(Stop::Error(error)) if self.era() == Era::Handshake => Ok(Outcome::Error(error)),
            Err(Stop::Error(error)) => self.stateless_error(call, error),
            Err(Stop::Fault(fault)) => Err(fault),
        }
    }

    async fn get_in_session(&self, call: &Call, id: &str) -> Result<Task, Stop> {
        let inbox = self.task_inbox(id);
        let mut task = self.read_task(self.send(call, method::GET_TASK, None).await??)?;
        let is_detailed = call.tasks == Taking::Welcome;
        if task.status.has_ended() {
            if is_detailed && task.status != Status::Cancelled {
                let end = match inbox.take_result() {
                    Some(result) => Ok(result),
                    None => self.send(call, method::TASK_RESULT, None).await?,
                };
                task.end = Some(end.map_or_else(Outcome::Error, as_result));
            }
            return Ok(task);
        }
        let is_asking = task.status == Status::InputRequired;
        if is_detailed && (is_asking || inbox.waiter.lock().is_some()) {
            let mut news = inbox.news.subscribe();
            self.peer.await_task_result(id, Patience::fixed(self.config.max_timeout));
            if is_asking && inbox.questions().is_empty() {
                let _ = timeout(QUESTION_WITHIN, news.changed()).await;
            }
        }
        task.questions = inbox.questions();
        if !task.questions.is_empty() {
            task.status = Status::InputRequired;
        }
        Ok(task)
    }

    fn answer_in_session(&self, call: &Call, id: &str) {
        let inbox = self.task_inbox(id);
        for (key, answer) in call.params.object(task::ANSWERS).unwrap_or_default().iter() {
            inbox.answer(key, Ok(answer.object().unwrap_or_default()));
        }
        for (key, error) in call.params.object(task::REFUSALS).unwrap_or_default().iter() {
            inbox.answer(key, Err(RpcError(error.object().unwrap_or_default())));
        }
    }

    async fn get_stateless(&self, call: &Call) -> Result<Task, Stop> {
        let detailed = self.send(call, method::GET_TASK, None).await??;
        let mut task = self.read_task(detailed.clone())?;
        let member = |name| {
            let missing = || Fault::BadReply(format!("its task has no {name:?}"));
            detailed.object(name).ok_or_else(missing)
        };
        match task.status {
            Status::Completed => {
                let result = member("result")?;
                if result.is_true("isError") {
                    task.status = Status::Failed;
                }
                task.end = Some(as_result(result));
            }
            Status::Failed => task.end = Some(Outcome::Error(RpcError(member("error")?))),
            Status::InputRequired => {
                task.questions =
                    self.relayed(call, &member("inputRequests").unwrap_or_default()).await?;
            }
            Status::Working | Status::Cancelled => {}
        }
        Ok(task)
    }

    /// Answers the questions that are ours to answer, and returns those for the client.
    async fn relayed(&self, call: &Call, requests: &Object) -> Result<Object, Stop> {
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        for (key, request) in requests.iter() {
            let asked = request.at(&["method"]).unwrap_or(Json::NULL);
            let asked = asked.as_str().unwrap_or_default();
            match self.peer.relay.handling(&asked) {
                Handling::AskClient(_) => theirs.push((key, request)),
                Handling::AnswerRoots => ours.push((key, self.peer.relay.roots.to_json())),
                Handling::Refuse => {
                    let _ = self.cancel_task(call).await;
                    return Err(Fault::NotRelayed(asked.chars().take(64).collect()).into());
                }
            }
        }
        if !ours.is_empty() {
            let answers = ours.into_iter().collect::<Object>().into();
            self.send(call, method::UPDATE_TASK, Some(answers)).await??;
        }
        Ok(theirs.into_iter().collect())
    }

    /// This era cannot refuse a question, and the task would wait for ever.
    async fn update_stateless(&self, call: &Call) -> Result<(), Stop> {
        let refusals = call.params.object(task::REFUSALS).unwrap_or_default();
        let refusal = refusals.iter().find_map(|(_, error)| error.object());
        if let Some(error) = refusal {
            let _ = self.cancel_task(call).await;
            return Err(Fault::Unanswered(RpcError(error).message().into_owned()).into());
        }
        self.send(call, method::UPDATE_TASK, call.params.get(task::ANSWERS)).await??;
        Ok(())
    }

    async fn cancel_task(&self, call: &Call) -> Result<(), Stop> {
        if !self.greeting.cancels_tasks() {
            return Err(
                RpcError::new(code::METHOD_NOT_FOUND, "The server cannot cancel tasks").into()
            );
        }
        self.send(call, method::CANCEL_TASK, None).await??;
        Ok(())
    }

    /// Sent on nobody's behalf, so that a poll never attracts another call's question or log line.
    async fn send(
        &self,
        about: &Call,
        method: &'static str,
        answers: Option<Json>,
    ) -> Result<Reply, Fault> {
        let members = [(task::ID, about.params.get(task::ID)), (task::ANSWERS, answers)];
        let params = members.into_iter().filter_map(|(key, value)| Some((key, value?))).collect();
        let call = Call { meta: about.meta.clone(), ..Call::new(method, params) };
        let stamp = (self.era() == Era::Stateless).then(|| Stamp {
            client_info: &self.peer.client_info,
            revision: self.greeting.revision,
            capabilities: with_tasks(self.peer.relay.for_call(&about.client.capabilities), true),
            round: None,
        });
        self.peer
            .request(&Request { call: &call, stamp }, None, Patience::fixed(self.config.timeout))
            .await
    }

    fn read_task(&self, task: Object) -> Result<Task, Fault> {
        let flawed = || Fault::BadReply("its task has no id or no known status".into());
        tasks::read(self.era(), task).ok_or_else(flawed)
    }
}

fn as_result(mut result: Object) -> Outcome {
    meta::strip(&mut result);
    result.remove("resultType");
    Outcome::Result(result)
}

/// A stateless request's capabilities, saying of tasks only what holds for this hop. A client's own
/// `tasks` offers to run questions as tasks, which the gateway does not relay.
pub(super) fn with_tasks(capabilities: Json, takes_tasks: bool) -> Json {
    if !takes_tasks && !capabilities.text().contains("tasks") {
        return capabilities;
    }
    let mut declared = capabilities.object().unwrap_or_default();
    declared.remove("tasks");
    let mut extensions = declared.object("extensions").unwrap_or_default();
    if !takes_tasks {
        extensions.remove(tasks::EXTENSION);
    } else if !extensions.contains(tasks::EXTENSION) {
        extensions.set(tasks::EXTENSION, Json::EMPTY_OBJECT);
    }
    if declared.contains("extensions") || takes_tasks {
        declared.set("extensions", extensions);
    }
    declared.into()
}
