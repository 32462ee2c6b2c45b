//! Server-sent events, read and written.

use std::sync::Arc;

use bytes::Bytes;

use crate::{Account, Discarded, Line, LineSplitter, Overflow, Rope, partial::Partial};

/// A comment, which keeps proxies from closing a quiet stream.
pub const KEEP_ALIVE: &[u8] = b":\n\n";

/// Room for `data: ` beside a message of the greatest size.
const FIELD_NAME: usize = 16;

/// One JSON message as an event.
pub fn message(mut json: Rope) -> Rope {
    json.flatten_lines();
    let mut out = Rope::new();
    out.push(b"event: message\ndata: ");
    out.append(json);
    out.push(b"\n\n");
    out
}

#[derive(Debug, PartialEq, Eq)]
pub enum SseEvent {
    /// `name` is empty if the event had none. Events without data are not reported.
    Data {
        name: Bytes,
        data: Bytes,
    },
    TooLarge(Discarded),
}

#[derive(Debug)]
pub struct SseParser {
    lines: LineSplitter,
    started: bool,
    name: Bytes,
    data: Partial,
    has_data: bool,
    id: Option<Bytes>,
    last_id: Option<Bytes>,
    retry_ms: Option<u64>,
}

impl SseParser {
    pub fn new(limit: usize) -> Self {
        let lines = LineSplitter::with_any_break(limit.saturating_add(FIELD_NAME));
        Self {
            lines,
            started: false,
            name: Bytes::new(),
            data: Partial::new(limit),
            has_data: false,
            id: None,
            last_id: None,
            retry_ms: None,
        }
    }

    /// Charges large events to their sender too.
    pub fn sent_by(mut self, sender: &Arc<Account>) -> Self {
        self.data.charge_to(sender);
        Self { lines: self.lines.sent_by(sender), ..self }
    }

    pub fn push(&mut self, chunk: Bytes) {
        self.lines.push(chunk);
    }

    /// The id of the last complete event, from which a stream can be resumed.
    pub fn last_id(&self) -> Option<&[u8]> {
        self.last_id.as_deref()
    }

    /// How long the server asked us to wait before reconnecting.
    pub fn retry_ms(&self) -> Option<u64> {
        self.retry_ms
    }

    /// Set if the event now arriving is already being discarded.
    pub fn overflow(&self) -> Option<Overflow> {
        self.lines.overflow().or(self.data.overflow())
    }

    pub fn next_event(&mut self) -> Option<SseEvent> {
        loop {
            let line = match self.lines.next_line()? {
                Line::Whole(line) => self.without_mark(line),
                Line::TooLong(Discarded { why, head, tail }) => {
                    if let Some(start) = self.without_mark(head).strip_prefix(b"data:") {
                        self.begin_data_line();
                        self.data.give_up(why, start.trim_ascii_start());
                        self.data.push(tail);
                    }
                    continue;
                }
            };
            if !line.is_empty() {
                self.field(&line);
            } else if let Some(event) = self.dispatch() {
                return Some(event);
            }
        }
    }

    /// The first line, however long, may begin with a byte order mark.
    fn without_mark(&mut self, line: Bytes) -> Bytes {
        let is_first = !std::mem::replace(&mut self.started, true);
        if is_first && line.starts_with("\u{feff}".as_bytes()) { line.slice(3..) } else { line }
    }

    fn field(&mut self, line: &Bytes) {
        let colon = line.iter().position(|byte| *byte == b':').unwrap_or(line.len());
        let value = line.get(colon + 1..).unwrap_or_default();
        let value = line.slice_ref(value.strip_prefix(b" ").unwrap_or(value));
        match &line[..colon] {
            b"data" => {
                self.begin_data_line();
                self.data.push_charged(value);
            }
            b"event" => self.name = value,
            b"id" if !value.contains(&0) => self.id = Some(value),
            b"retry" => {
                self.retry_ms =
                    str::from_utf8(&value).ok().and_then(|ms| ms.parse().ok()).or(self.retry_ms)
            }
            _ => {}
        }
    }

    fn begin_data_line(&mut self) {
        if std::mem::replace(&mut self.has_data, true) {
            self.data.push(Bytes::from_static(b"\n"));
        }
    }

    fn dispatch(&mut self) -> Option<SseEvent> {
        if let Some(id) = self.id.take() {
            self.last_id = (!id.is_empty()).then_some(id);
        }
        let name = std::mem::take(&mut self.name);
        self.has_data = false;
        match self.data.take() {
            Ok(data) => (!data.trim_ascii().is_empty()).then_some(SseEvent::Data { name, data }),
            Err(discarded) => Some(SseEvent::TooLarge(discarded)),
        }
    }
}
