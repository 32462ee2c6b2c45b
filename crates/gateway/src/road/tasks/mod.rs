//! Tasks on the road: whether a call becomes one, and the calls about one.

mod ledger;
mod remote;
mod ticket;
mod wait;

use std::time::{Duration, SystemTime};

pub use ledger::{Ledger, Record};
use remote::Remote;
pub use ticket::Ticket;
use wire::{
    Json, Object, RpcError, User,
    call::{
        Call, Events, Outcome,
        task::{self, Status, Support, Taking, Task},
    },
    code, method,
};

use super::{RouteError, Routed, resolve::Target};
use crate::{Gateway, catalogue::Catalogue};

/// How long a result that the gateway keeps lasts, if its caller named no time.
const KEPT_FOR: Duration = Duration::from_hours(1);

/// Decides whether a tool's server may answer with a task.
pub(super) fn plan(
    catalogue: &Catalogue,
    support: Support,
    call: &mut Call,
) -> Result<(), RouteError> {
    call.as_task = match (support, &call.tasks) {
        (Support::Never, Taking::Wanted(_)) if catalogue.runs_tasks() => {
            return Err(RouteError::NoTask);
        }
        // Where tasks are not on offer, the wish for one counts for nothing.
        (Support::Never, Taking::Wanted(_)) => {
            call.tasks = Taking::Unaware;
            None
        }
        (_, Taking::Wanted(settings)) => Some(settings.clone()),
        (Support::Never, _)
        | (Support::Optional, Taking::Unaware | Taking::Declined)
        | (Support::ServersChoice, Taking::Declined) => None,
        _ => Some(Json::EMPTY_OBJECT),
    };
    Ok(())
}

impl Gateway {
    pub(super) fn resolve_task(
        &self,
        catalogue: &Catalogue,
        user: &User,
        call: &Call,
    ) -> Result<Target, RouteError> {
        let id = call.params.str(task::ID).ok_or(RouteError::Shape(task::ID, "a string"))?;
        let ticket = Ticket::open(&self.sealer, user, &id).ok_or(RouteError::UnknownTask)?;
        let source = catalogue.server_with_tool(&ticket.server, &ticket.tool);
        let source = source.ok_or(RouteError::UnknownTask)?;
        let are_answers = |answers: Object| answers.iter().all(|(_, answer)| answer.is_object());
        if call.method == method::UPDATE_TASK
            && !call.params.object(task::ANSWERS).is_some_and(are_answers)
        {
            return Err(RouteError::Shape(task::ANSWERS, "an object of objects"));
        }
        Ok(Target { source, task: Some(Box::new(ticket)), ..Target::default() })
    }
}

impl Routed {
    /// Gives a tool's caller a task or a result, whichever it takes.
    pub(super) async fn fit_task(&self, outcome: Outcome, events: &Events) -> Outcome {
        let issue = |own: Option<&Task>| {
            let server = self.server_name();
            let tool = self.call.params.str("name").unwrap_or_default();
            self.remote(Ticket::issue(&self.gateway.sealer, self.caller.user(), server, &tool, own))
        };
        match (outcome, &self.call.tasks) {
            (Outcome::Task(task), Taking::Unaware | Taking::Declined) => {
                issue(Some(&task)).drive(events).await
            }
            (Outcome::Task(mut task), _) => {
                let remote = issue(Some(&task));
                task.id.clone_from(&remote.ticket.id);
                // How it ended, if it has, is for the first poll to say.
                task.status = Status::Working;
                remote.enter(&task, None).await;
                Outcome::Task(task)
            }
            (end @ (Outcome::Result(_) | Outcome::Failed(_)), Taking::Wanted(settings)) => {
                let remote = issue(None);
                let task = finished(remote.ticket.id.clone(), settings, &end);
                remote.enter(&task, Some(end)).await;
                Task { status: Status::Working, ..task }.into()
            }
            (outcome, _) => outcome,
        }
    }

    /// Serves a call about a task. Each begins with a look, which shows that the task is still this one.
    pub(super) async fn about_task(&self, ticket: &Ticket, events: &Events) -> Outcome {
        let remote = self.remote(ticket.clone());
        let outcome = match self.call.method {
            method::GET_TASK => self.get(&remote).await,
            method::UPDATE_TASK => self.update(&remote).await,
            method::CANCEL_TASK => self.cancel(&remote).await,
            _ => result(&remote, events).await,
        };
        outcome.unwrap_or_else(|early| early)
    }

    async fn get(&self, remote: &Remote) -> Result<Outcome, Outcome> {
        let mut task = remote.look(self.call.tasks.clone()).await?;
        remote.enter(&task, None).await;
        if self.call.tasks != Taking::Welcome {
            task.end = None;
        } else if let Some(record) = remote.record() {
            // A question that neither this app nor the task's own can answer would wait for ever.
            let refusal = |(key, request): (&str, Json)| {
                let (method, params) = wait::question(&request)?;
                self.call.client.capabilities.missing_for(method, &params)?;
                record.client.capabilities.missing_for(method, &params)?;
                let error = RpcError::new(
                    code::METHOD_NOT_FOUND,
                    format!("the client cannot answer {method}"),
                );
                Some((key.to_owned(), error.0.into()))
            };
            let refusals: Object = task.questions.iter().filter_map(refusal).collect();
            if !refusals.is_empty() {
                task.questions.retain(|key| !refusals.contains(key));
                remote.update(Object::new(), refusals).await?;
            }
            if task.status.has_ended() {
                record.collect();
            }
        }
        Ok(task.into())
    }

    async fn update(&self, remote: &Remote) -> Result<Outcome, Outcome> {
        let task = remote.look(Taking::Unaware).await?;
        let mut answers = self.call.params.object(task::ANSWERS).unwrap_or_default();
        // Also keeps a client from answering what is the gateway's to answer, such as roots.
        answers.retain(|key| task.questions.contains(key));
        if !answers.is_empty() {
            remote.update(answers, Object::new()).await?;
        }
        Ok(Outcome::Result(Object::new()))
    }

    /// A caller that welcomes tasks only signals its wish. Any other is promised a cancelled task,
    /// which stays so even if the server works on.
    async fn cancel(&self, remote: &Remote) -> Result<Outcome, Outcome> {
        let task = remote.look(Taking::Unaware).await?;
        let is_signal = self.call.tasks == Taking::Welcome;
        let was_live = !task.status.has_ended()
            && match remote.cancel().await {
                // It has ended meanwhile.
                Err(Outcome::Error(error)) if error.code() == Some(code::INVALID_PARAMS) => false,
                sent => sent.map(|()| true)?,
            };
        if is_signal {
            return Ok(Outcome::Result(Object::new()));
        }
        if !was_live {
            return Err(Outcome::Error(RpcError::new(
                code::INVALID_PARAMS,
                "The task has already ended",
            )));
        }
        remote.enter(&task, None).await;
        let mut rest = task.rest.with("lastUpdatedAt", now());
        rest.remove("statusMessage");
        let task = Task { status: Status::Cancelled, rest, questions: Object::new(), ..task };
        remote.see(&task);
        Ok(task.into())
    }

    fn remote(&self, ticket: Ticket) -> Remote {
        Remote {
            gateway: self.gateway.clone(),
            server: self.catalogue.sources[self.target.source].server.clone(),
            user: self.caller.user().clone(),
            ticket,
            client: self.call.client.clone(),
            meta: self.call.meta.clone(),
        }
    }
}

/// What the call came to. A failure to find that out is an error, so that it is not taken for the end.
async fn result(remote: &Remote, events: &Events) -> Result<Outcome, Outcome> {
    let error = |message: String| Outcome::Error(RpcError::new(code::INTERNAL_ERROR, message));
    let task = remote.wait(events).await.map_err(|early| match early {
        Outcome::Failed(failure) => error(failure.cause),
        other => other,
    })?;
    remote.record().inspect(|record| record.collect());
    task.end.ok_or_else(|| error("The task was cancelled".into()))
}

/// A task around a call that its server answered at once.
fn finished(id: String, settings: &Json, end: &Outcome) -> Task {
    let is_good = matches!(end, Outcome::Result(result) if !result.is_true("isError"));
    let asked = settings.at(&["ttl"]).and_then(|ttl| u64::try_from(ttl.as_i64()?).ok());
    let now = now();
    Task {
        id,
        status: if is_good { Status::Completed } else { Status::Failed },
        ttl: Some(
            asked.map_or(KEPT_FOR, Duration::from_millis).clamp(Duration::from_mins(1), KEPT_FOR),
        ),
        poll_interval: Some(remote::SHORTEST_POLL),
        rest: Object::new().with("createdAt", &now).with("lastUpdatedAt", now),
        questions: Object::new(),
        end: None,
    }
}

fn now() -> Json {
    humantime::format_rfc3339_millis(SystemTime::now()).to_string().into()
}
