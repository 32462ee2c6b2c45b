//! Tasks as the extension has them: the server decides on one, and a poll shows all of it.

use std::{
    collections::{HashMap, VecDeque},
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    sync::Arc,
};

use futures_util::{StreamExt, stream};
use wire::{
    Era, Json, Object, RpcError,
    call::{
        Call, Client, Outcome,
        task::{self, Status, Taking, Task},
    },
    code, method,
    tasks::{self, EXTENSION},
};

use crate::{
    Caller, Gateway,
    catalogue::Catalogue,
    changes::Note,
    endpoint::exchange,
    road::{Rounds, Step},
};

const FOLLOWED_PER_LISTEN: usize = 1000;
const POLLS_AT_ONCE: usize = 16;

pub fn forwarded(method: &str) -> Option<&'static str> {
    [method::GET_TASK, method::UPDATE_TASK, method::CANCEL_TASK]
        .into_iter()
        .find(|known| *known == method)
}

pub fn capabilities(catalogue: &Catalogue) -> Object {
    let capabilities = catalogue.capabilities.clone();
    if !catalogue.runs_tasks() {
        return capabilities;
    }
    let extensions = capabilities.object("extensions").unwrap_or_default();
    capabilities.with("extensions", extensions.with(EXTENSION, Json::EMPTY_OBJECT))
}

/// In this era a client cannot ask for a task, so no tool invites it to.
pub fn definition(definition: &mut Object) {
    let Some(mut execution) = definition.object("execution") else { return };
    if execution.str("taskSupport").as_deref() == Some("optional") {
        execution.remove("taskSupport");
        match execution.is_empty() {
            true => drop(definition.remove("execution")),
            false => definition.set("execution", execution),
        }
    }
}

/// Says in the inner shape whether the client takes a task.
pub fn take_wish(call: &mut Call) -> Result<(), RpcError> {
    call.params.remove("task");
    let capabilities = &call.client.capabilities;
    let is_welcome = capabilities.0 != Json::EMPTY_OBJECT && capabilities.has_extension(EXTENSION);
    call.tasks = if is_welcome { Taking::Welcome } else { Taking::Declined };
    if !method::is_about_task(call.method) {
        return Ok(());
    }
    if let Some(answers) = call.round.take().and_then(|round| round.responses) {
        call.params.set(task::ANSWERS, answers);
    }
    is_welcome.then_some(()).ok_or_else(missing_capability)
}

fn missing_capability() -> RpcError {
    let needed =
        Object::new().with("extensions", Object::new().with(EXTENSION, Json::EMPTY_OBJECT));
    RpcError::new(
        code::MISSING_CAPABILITY,
        format!("Missing required client capability: {EXTENSION}"),
    )
    .with_data(Object::new().with("requiredCapabilities", needed))
}

pub fn reply(method: &str, task: Task) -> Object {
    match method {
        method::CALL_TOOL => tasks::write(Era::Stateless, &task).with("resultType", "task"),
        _ => detailed(task),
    }
}

/// Here an `isError` result completes a task, and one that needs input says which.
fn detailed(mut task: Task) -> Object {
    let end = match task.end.take() {
        Some(Outcome::Result(result)) => Some(Ok(result)),
        Some(Outcome::Error(error)) => Some(Err(error)),
        Some(Outcome::Failed(failure)) => {
            Some(exchange::failure_reply(method::CALL_TOOL, &failure))
        }
        _ => None,
    };
    let (status, member, value) = match end {
        Some(Ok(result)) => (Status::Completed, "result", result.with("resultType", "complete")),
        Some(Err(error)) => (Status::Failed, "error", error.0),
        None if task.questions.is_empty() => {
            let status = if task.status.has_ended() { task.status } else { Status::Working };
            return tasks::write(Era::Stateless, &Task { status, ..task });
        }
        None => {
            task.questions.edit_values(|_, request| {
                let request = request.object()?;
                let mut params = request.object("params")?;
                params.remove("elicitationId")?;
                Some(request.with("params", params).into())
            });
            (Status::InputRequired, "inputRequests", std::mem::take(&mut task.questions))
        }
    };
    tasks::write(Era::Stateless, &Task { status, ..task }).with(member, value)
}

/// The tasks that one `subscriptions/listen` follows.
pub struct Followed {
    gateway: Arc<Gateway>,
    caller: Arc<Caller>,
    client: Arc<Client>,
    /// A fingerprint of what was last said about each.
    said: HashMap<String, Option<u64>>,
    /// At first all of them, since one may have ended before the listen began.
    due: VecDeque<String>,
}

impl Followed {
    /// Adds the ids that are the user's own to `agreed`.
    pub async fn open(
        gateway: &Arc<Gateway>,
        caller: &Arc<Caller>,
        client: Arc<Client>,
        wanted: &Object,
        agreed: &mut Object,
    ) -> Result<Self, RpcError> {
        let ids = wanted
            .get("taskIds")
            .and_then(|ids| ids.first_items(FOLLOWED_PER_LISTEN + 1))
            .unwrap_or_default();
        if !ids.is_empty() && !client.capabilities.has_extension(EXTENSION) {
            return Err(missing_capability());
        }
        if ids.len() > FOLLOWED_PER_LISTEN {
            return Err(exchange::invalid_params(format!(
                "taskIds holds over {FOLLOWED_PER_LISTEN} ids"
            )));
        }
        let (gateway, caller) = (gateway.clone(), caller.clone());
        let mut followed =
            Self { gateway, caller, client, said: HashMap::new(), due: VecDeque::new() };
        let polls: Vec<_> = ids.into_iter().map(|id| followed.poll(id, Taking::Unaware)).collect();
        let found: Vec<_> = stream::iter(polls).buffered(POLLS_AT_ONCE).collect().await;
        for Task { id, .. } in found.into_iter().flatten() {
            if followed.said.insert(id.clone(), None).is_none() {
                followed.due.push_back(id);
            }
        }
        if !followed.due.is_empty() {
            agreed.set("taskIds", Json::array(followed.due.iter().map(String::as_str)));
        }
        Ok(followed)
    }

    pub fn note(&mut self, note: &Note) {
        let id = note.params.str(task::ID).filter(|_| note.method == method::TASK_CHANGED);
        self.due.extend(id.filter(|id| self.said.contains_key(&**id)).map(String::from));
    }

    /// The params of the next notification, if one is due.
    pub async fn next(&mut self) -> Option<Object> {
        loop {
            let id = self.due.pop_front()?;
            // Boxed, or every idle stream would keep the room for a call.
            let task = Box::pin(self.poll(id.as_str().into(), Taking::Welcome)).await;
            let Some(task) = task else { continue };
            let params = detailed(task);
            let said = Some(BuildHasherDefault::<DefaultHasher>::new().hash_one(params.to_json()));
            if self.said.insert(id, said) != Some(said) {
                return Some(params);
            }
        }
    }

    async fn poll(&self, id: Json, tasks: Taking) -> Option<Task> {
        let params = Object::new().with(task::ID, id);
        let call =
            Call { client: self.client.clone(), tasks, ..Call::new(method::GET_TASK, params) };
        let mut live = self.gateway.route(&self.caller, call).await.ok()?.start(Rounds::ByCaller);
        match live.next().await {
            Step::Done(Outcome::Task(task)) => Some(*task),
            _ => None,
        }
    }
}
