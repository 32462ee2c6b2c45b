//! Tasks as 2025-11-25 has them: the client asks for one, polls its status, and waits for its result.

use wire::{
    Era, Json, Object, Reply, Revision, Rope, RpcError,
    call::{
        Call,
        task::{self, Taking, Task},
    },
    meta, method, tasks,
};

use super::session::Session;
use crate::{
    Caller, Gateway,
    catalogue::Catalogue,
    endpoint::exchange::{self, notification},
};

const SINCE: Revision = Revision::V2025_11_25;

pub fn forwarded(session: &Session, method: &str) -> Option<&'static str> {
    let known = [method::GET_TASK, method::TASK_RESULT, method::CANCEL_TASK];
    known.into_iter().find(|known| *known == method && session.revision >= SINCE)
}

pub fn capabilities(catalogue: &Catalogue, revision: Revision) -> Object {
    let capabilities = catalogue.capabilities.clone();
    if revision < SINCE || !catalogue.runs_tasks() {
        return capabilities;
    }
    let mut tasks = Object::new().with("list", Json::EMPTY_OBJECT);
    if catalogue.cancels_tasks() {
        tasks.set("cancel", Json::EMPTY_OBJECT);
    }
    capabilities
        .with("tasks", tasks.with("requests", Json::from_static(r#"{"tools":{"call":{}}}"#)))
}

/// Moves the wish for a task from the params to the inner shape.
pub fn take_wish(session: &Session, call: &mut Call) -> Result<(), RpcError> {
    let Some(settings) = call.params.remove("task").filter(|it| !it.is_null()) else {
        return Ok(());
    };
    if call.method == method::CALL_TOOL && session.revision >= SINCE {
        if !settings.is_object() {
            return Err(exchange::invalid_params("task must be an object"));
        }
        call.tasks = Taking::Wanted(settings);
    }
    Ok(())
}

/// The task whose result a call waits for.
pub fn awaited(call: &Call) -> Option<String> {
    (call.method == method::TASK_RESULT).then(|| call.params.str(task::ID))?.map(String::from)
}

pub fn reply(method: &str, task: &Task) -> Object {
    let mut written = tasks::write(Era::Handshake, task);
    if method != method::CALL_TOOL {
        return written;
    }
    let meta = written.remove(meta::META);
    let mut result = Object::new().with("task", written);
    if let Some(meta) = meta {
        result.set(meta::META, meta);
    }
    result
}

/// No server is asked, since on a shared one its list would hold everyone's tasks.
pub fn list(gateway: &Gateway, caller: &Caller, params: &Object) -> Reply {
    exchange::refuse_cursor(params)?;
    let catalogue = gateway.catalogue(caller);
    let own = gateway.tasks.of(caller.user());
    let visible = own.iter().filter(|record| {
        catalogue.server_with_tool(&record.ticket.server, &record.ticket.tool).is_some()
    });
    let listed = visible.map(|record| tasks::write(Era::Handshake, &record.task()));
    Ok(Object::new().with("tasks", Json::array(listed)))
}

/// Only the session that started a task hears of it.
pub fn status(gateway: &Gateway, session: &Session, changed: &Object) -> Option<Rope> {
    let record = gateway.tasks.find(&session.user, &changed.str(task::ID)?)?;
    (record.client.id == session.client.id)
        .then(|| notification(method::TASK_STATUS, &tasks::write(Era::Handshake, &record.task())))
}
