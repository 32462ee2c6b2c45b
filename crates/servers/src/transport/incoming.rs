//! From a frame of bytes to the inbox. A reply that cannot be read fails its call instead of
//! leaving it to time out, so its id is looked for at both ends of the frame.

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

/// Delivers a frame from a channel that all calls share. What is no message is logged and skipped.
pub(super) fn deliver(frame: Bytes, inbox: &dyn Inbox) {
    let Err(error) = parse(frame.clone(), |message| inbox.receive(message, None)) else { return };
    match unreadable_reply(&frame) {
        Some(id) => inbox.reject(id, Fault::BadReply(error.to_string())),
        None if frame.trim_ascii().is_empty() => {}
        None => inbox.skip(&frame),
    }
}

/// The id that a faulty frame answers, if it looks like a reply.
pub(super) fn unreadable_reply(frame: &[u8]) -> Option<u64> {
    let (head, tail) = (&frame[..frame.len().min(END)], &frame[frame.len().saturating_sub(END)..]);
    let is_rpc = |end: &[u8]| String::from_utf8_lossy(end).contains(r#""jsonrpc""#);
    reply_id(head, tail).filter(|_| is_rpc(head) || is_rpc(tail))
}

pub(super) fn deliver_oversized(message: &Discarded, limit: usize, inbox: &dyn Inbox) {
    let fault = Fault::overflow(message.why, limit);
    match reply_id(&message.head, &message.tail) {
        Some(id) => inbox.reject(id, fault),
        None => tracing::warn!("dropped a message: it {fault}"),
    }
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
fn reply_id(head: &[u8], tail: &[u8]) -> Option<u64> {
    let compact = |end| String::from_utf8_lossy(end).split_whitespace().collect::<String>();
    let (head, tail) = (compact(head), compact(tail));
    let before = head.strip_prefix('{')?.split(['{', '[']).next()?;
    let after = tail.strip_suffix('}').and_then(|tail| tail.rsplit(['}', ']']).next());
    let members = || before.split(',').chain(after.unwrap_or_default().split(','));
    if members().any(|member| member.starts_with(r#""method":"#)) {
        return None;
    }
    members()
        .find_map(|member| member.strip_prefix(r#""id":"#)?.trim_matches(['"', '}']).parse().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id(head: &str, tail: &str) -> Option<u64> {
        reply_id(head.as_bytes(), tail.as_bytes())
    }

    #[test]
    fn the_id_is_found_at_either_end() {
        assert_eq!(id(r#"{"jsonrpc": "2.0", "id": 7, "result": {"a":"x"#, r#"x"}}"#), Some(7));
        assert_eq!(id(r#"{"result":{"a":"x"#, "x\"},\"jsonrpc\":\"2.0\",\"id\":8}\r"), Some(8));
        assert_eq!(id(r#"{"result":{"a":"x"#, r#"x"},"id":"9","jsonrpc":"2.0"}"#), Some(9));
    }

    #[test]
    fn an_id_inside_the_payload_does_not_count() {
        assert_eq!(id(r#"{"result":{"id":1,"a":"x"#, r#"x","id":2},"id":3}"#), Some(3));
        assert_eq!(id(r#"{"result":{"id":1,"a":"x"#, r#"x","id":2}}"#), None);
    }

    #[test]
    fn a_request_or_a_log_line_answers_nothing() {
        assert_eq!(id(r#"{"id":1,"method":"ping","params":{"a":"x"#, r#"x"}}"#), None);
        assert_eq!(unreadable_reply(br#"{"level":"info","id":1}"#), None);
        assert_eq!(unreadable_reply(br#"{"jsonrpc":"2.0","id":1,"result":5}"#), Some(1));
    }
}
