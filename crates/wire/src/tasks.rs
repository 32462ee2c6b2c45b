//! How each era spells the members that all its task messages share.

use std::time::Duration;

use crate::{
    Era, Json, Object,
    call::task::{ID, Status, Task},
    meta,
};

/// The capability of the stateless era.
pub const EXTENSION: &str = "io.modelcontextprotocol/tasks";

const STATUSES: [(Status, &str); 5] = [
    (Status::Working, "working"),
    (Status::InputRequired, "input_required"),
    (Status::Completed, "completed"),
    (Status::Failed, "failed"),
    (Status::Cancelled, "cancelled"),
];

/// The names of the time to live and the poll interval.
fn durations(era: Era) -> [&'static str; 2] {
    match era {
        Era::Handshake => ["ttl", "pollInterval"],
        Era::Stateless => ["ttlMs", "pollIntervalMs"],
    }
}

/// `None` without an id or a known status. Questions and the end are for the caller to fill in.
pub fn read(era: Era, mut rest: Object) -> Option<Task> {
    let id = rest.remove(ID)?.as_str().filter(|id| !id.is_empty())?.into_owned();
    let named = rest.remove("status")?;
    let (status, _) =
        STATUSES.into_iter().find(|(_, name)| named.as_str().as_deref() == Some(name))?;
    let [ttl, poll_interval] = durations(era).map(|name| {
        let millis = rest.remove(name)?.as_f64().filter(|millis| *millis >= 0.0)?;
        Some(Duration::from_millis(millis as u64))
    });
    rest.retain(|key| !matches!(key, ID | "resultType" | "inputRequests" | "result" | "error"));
    meta::strip(&mut rest);
    Some(Task { id, status, ttl, poll_interval, rest, questions: Object::new(), end: None })
}

pub fn write(era: Era, task: &Task) -> Object {
    let millis = |time: Duration| Json::from(u64::try_from(time.as_millis()).unwrap_or(u64::MAX));
    let [ttl, poll_interval] = durations(era);
    let mut written = (task.rest.clone())
        .with(ID, task.id.as_str())
        .with("status", STATUSES[task.status as usize].1)
        .with(ttl, task.ttl.map_or(Json::NULL, millis));
    if let Some(interval) = task.poll_interval {
        written.set(poll_interval, millis(interval));
    }
    written
}

/// The task that a message of the handshake era says it belongs to.
pub fn related(holder: &Object) -> Option<String> {
    Some(holder.get(meta::META)?.at(&[meta::RELATED_TASK, ID])?.as_str()?.into_owned())
}

pub fn relate(holder: &mut Object, id: &str) {
    let meta = holder.object(meta::META).unwrap_or_default();
    holder.set(meta::META, meta.with(meta::RELATED_TASK, Object::new().with(ID, id)));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_text(era: Era, text: &'static str) -> Option<Task> {
        read(era, Json::from_static(text).object().unwrap())
    }

    #[test]
    fn durations_are_renamed_as_whole_numbers_and_unknown_members_stay() {
        let text = r#"{"taskId":"a","status":"failed","ttl":null,"pollInterval":2.5,"x":1.10}"#;
        assert_eq!(
            write(Era::Stateless, &read_text(Era::Handshake, text).unwrap()).to_json().text(),
            r#"{"x":1.10,"taskId":"a","status":"failed","ttlMs":null,"pollIntervalMs":2}"#
        );
    }

    #[test]
    fn a_task_needs_an_id_and_a_known_status() {
        assert!(read_text(Era::Stateless, r#"{"taskId":"a","status":"paused"}"#).is_none());
        assert!(read_text(Era::Stateless, r#"{"taskId":7,"status":"working"}"#).is_none());
    }
}
