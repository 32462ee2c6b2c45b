//! From a frame of bytes to the inbox. A reply that cannot be read fails its call, and such a request
//! gets an error, so that nobody waits for a timeout. Its id is looked for at both ends of the frame.

use bytes::Bytes;
use wire::{Discarded, Json, Message, MessageError, Payload, sse::SseEvent};

use super::Inbox;
use crate::fault::Fault;

const END: usize = 256;

/// Our ids are numbers, which some servers hand back as strings.
pub(crate) fn our_id(id: &Json) -> Option<u64> {
    id.text().trim_matches('"').parse().ok()
}

/// Calls `each` with the message in `frame`, or with those of a batch.
pub(super) fn parse(frame: Bytes, mut each: impl FnMut(Message)) -> Result<(), MessageError> {
    match Payload::parse(frame)? {
        Payload::One(message) => each(message),
        Payload::Batch(messages) => {
            for message in messages {
                each(message?);
            }
        }
    }
    Ok(())
}

/// What the ends of a message tell.
#[derive(Debug, PartialEq)]
pub(super) enum Envelope {
    /// To our request of this id.
    Reply(u64),
    Request(Json),
}

/// Delivers a frame from a channel that all calls share. What is no message is logged and skipped.
pub(super) fn deliver(frame: Bytes, inbox: &dyn Inbox) {
    let Err(error) = parse(frame.clone(), |message| inbox.receive(message, None)) else { return };
    let fault = || Fault::BadReply(error.to_string());
    match unreadable(&frame) {
        Some(Envelope::Reply(id)) => return inbox.reject(id, fault()),
        Some(Envelope::Request(id)) => inbox.refuse(&id, &fault()),
        None if frame.trim_ascii().is_empty() => return,
        None => {}
    }
    inbox.skip(&frame);
}

/// The envelope of a faulty frame, if it looks like a reply or a request.
pub(super) fn unreadable(frame: &[u8]) -> Option<Envelope> {
    let (head, tail) = (&frame[..frame.len().min(END)], &frame[frame.len().saturating_sub(END)..]);
    let is_rpc = |end: &[u8]| String::from_utf8_lossy(end).contains(r#""jsonrpc""#);
    envelope(head, tail).filter(|_| is_rpc(head) || is_rpc(tail))
}

pub(super) fn deliver_oversized(message: &Discarded, limit: usize, inbox: &dyn Inbox) {
    let fault = Fault::overflow(message.why, limit);
    match envelope(&message.head, &message.tail) {
        Some(Envelope::Reply(id)) => return inbox.reject(id, fault),
        Some(Envelope::Request(id)) => inbox.refuse(&id, &fault),
        None => {}
    }
    tracing::warn!("dropped a message: it {fault}");
}

pub(super) fn deliver_event(event: SseEvent, limit: usize, inbox: &dyn Inbox) {
    match event {
        SseEvent::Data { name, data } if is_message(&name) => deliver(data, inbox),
        SseEvent::Data { .. } => {}
        SseEvent::TooLarge(message) => deliver_oversized(&message, limit, inbox),
    }
}

pub(super) fn is_message(event_name: &[u8]) -> bool {
    matches!(event_name, b"" | b"message")
}

/// Reads only the plain members before and after the payload, so an `id` inside it never counts.
fn envelope(head: &[u8], tail: &[u8]) -> Option<Envelope> {
    let (head, tail) = (String::from_utf8_lossy(head), String::from_utf8_lossy(tail));
    let before = head.trim_start().strip_prefix('{')?.split(['{', '[', '}']).next()?;
    let after = tail.trim_end().strip_suffix('}').and_then(|tail| tail.rsplit(['}', ']']).next());
    let member = |name: &str| {
        let members = before.split(',').chain(after.unwrap_or_default().split(','));
        let mut members = members.filter_map(|member| member.split_once(':'));
        members.find_map(|(key, value)| (key.trim() == name).then(|| value.trim()))
    };
    let id = Json::parse(member(r#""id""#)?.to_owned()).ok()?;
    match member(r#""method""#) {
        Some(_) => (id.is_string() || id.is_number()).then_some(Envelope::Request(id)),
        None => our_id(&id).map(Envelope::Reply),
    }
}

#[cfg(test)]
mod tests {
    use super::{Envelope::*, *};

    fn id(head: &str, tail: &str) -> Option<Envelope> {
        envelope(head.as_bytes(), tail.as_bytes())
    }

    #[test]
    fn the_id_is_found_at_either_end() {
        assert_eq!(
            id(r#"{"jsonrpc": "2.0", "id": 7, "result": {"a":"x"#, r#"x"}}"#),
            Some(Reply(7))
        );
        assert_eq!(
            id(r#"{"result":{"a":"x"#, "x\"},\"jsonrpc\":\"2.0\",\"id\":8}\r"),
            Some(Reply(8))
        );
        assert_eq!(id(r#"{"result":{"a":"x"#, r#"x"},"id":"9","jsonrpc":"2.0"}"#), Some(Reply(9)));
    }

    #[test]
    fn an_id_inside_the_payload_does_not_count() {
        assert_eq!(id(r#"{"result":{"id":1,"a":"x"#, r#"x","id":2},"id":3}"#), Some(Reply(3)));
        assert_eq!(id(r#"{"result":{"id":1,"a":"x"#, r#"x","id":2}}"#), None);
    }

    #[test]
    fn a_request_keeps_its_id_as_it_is() {
        let request = |id: &'static str| Some(Request(Json::parse(id).unwrap()));
        assert_eq!(id(r#"{"id":1,"method":"ping","params":{"a":"x"#, r#"x"}}"#), request("1"));
        assert_eq!(id(r#"{"method":"m","params":{"#, r#"}, "id": "a: 1"}"#), request(r#""a: 1""#));
    }

    #[test]
    fn a_notification_or_a_log_line_answers_nothing() {
        assert_eq!(id(r#"{"method":"m","params":{"id":1,"a":"x"#, r#"x"}}"#), None);
        assert_eq!(unreadable(br#"{"level":"info","id":1}"#), None);
        assert_eq!(unreadable(br#"{"jsonrpc":"2.0","id":1,"result":5}"#), Some(Reply(1)));
    }
}
