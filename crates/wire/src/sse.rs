//! Server-sent events, read and written.

use bytes::{Bytes, BytesMut};

use crate::{Line, LineSplitter, Rope, lines::KEPT};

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
    Data { name: Bytes, data: Bytes },
    /// Its data is over the limit, and was discarded but for its two ends.
    TooLarge { head: Bytes, tail: Bytes },
}

#[derive(Debug)]
pub struct SseParser {
    lines: LineSplitter,
    limit: usize,
    started: bool,
    name: Bytes,
    data: Data,
    id: Option<Bytes>,
    last_id: Option<Bytes>,
    retry_ms: Option<u64>,
}

#[derive(Debug, Default)]
enum Data {
    #[default]
    None,
    OneLine(Bytes),
    Lines(BytesMut),
    TooLarge {
        head: Bytes,
        tail: Bytes,
    },
}

impl SseParser {
    pub fn new(limit: usize) -> Self {
        let lines = LineSplitter::with_any_break(limit.saturating_add(FIELD_NAME));
        Self {
            lines,
            limit,
            started: false,
            name: Bytes::new(),
            data: Data::None,
            id: None,
            last_id: None,
            retry_ms: None,
        }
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

    /// Whether the event now arriving is already past the limit.
    pub fn is_overflowing(&self) -> bool {
        self.lines.is_overflowing() || matches!(self.data, Data::TooLarge { .. })
    }

    pub fn next_event(&mut self) -> Option<SseEvent> {
        loop {
            let mut line = match self.lines.next_line()? {
                Line::Whole(line) => line,
                Line::TooLong { head, tail } => {
                    if let Some(start) = head.strip_prefix(b"data:") {
                        self.overflow(start.trim_ascii_start(), &tail);
                    }
                    continue;
                }
            };
            if !std::mem::replace(&mut self.started, true)
                && line.starts_with("\u{feff}".as_bytes())
            {
                line = line.slice(3..);
            }
            if !line.is_empty() {
                self.field(&line);
            } else if let Some(event) = self.dispatch() {
                return Some(event);
            }
        }
    }

    fn field(&mut self, line: &Bytes) {
        let colon = line.iter().position(|byte| *byte == b':').unwrap_or(line.len());
        let value = line.get(colon + 1..).unwrap_or_default();
        let value = line.slice_ref(value.strip_prefix(b" ").unwrap_or(value));
        match &line[..colon] {
            b"data" => self.add_data(value),
            b"event" => self.name = value,
            b"id" if !value.contains(&0) => self.id = Some(value),
            b"retry" => {
                self.retry_ms =
                    str::from_utf8(&value).ok().and_then(|ms| ms.parse().ok()).or(self.retry_ms)
            }
            _ => {}
        }
    }

    fn add_data(&mut self, line: Bytes) {
        let held = match &self.data {
            Data::None => 0,
            Data::OneLine(data) => data.len() + 1,
            Data::Lines(data) => data.len() + 1,
            Data::TooLarge { .. } => usize::MAX,
        };
        if held.saturating_add(line.len()) > self.limit {
            return self.overflow(&line, &line);
        }
        let mut lines = match std::mem::take(&mut self.data) {
            Data::OneLine(first) => BytesMut::from(&first[..]),
            Data::Lines(lines) => lines,
            _ => return self.data = Data::OneLine(line),
        };
        lines.extend_from_slice(b"\n");
        lines.extend_from_slice(&line);
        self.data = Data::Lines(lines);
    }

    /// Adds a line, known by its two ends, to data that is now past the limit.
    fn overflow(&mut self, line_head: &[u8], line_tail: &[u8]) {
        let (start, end): (&[u8], &[u8]) = match &self.data {
            Data::None => (line_head, &[]),
            Data::OneLine(data) => (data, data),
            Data::Lines(data) => (data, data),
            Data::TooLarge { head, tail } => (head, tail),
        };
        let end = [last_kept(end), b"\n", last_kept(line_tail)].concat();
        self.data = Data::TooLarge {
            head: Bytes::copy_from_slice(&start[..start.len().min(KEPT)]),
            tail: Bytes::copy_from_slice(last_kept(&end)),
        };
    }

    fn dispatch(&mut self) -> Option<SseEvent> {
        if let Some(id) = self.id.take() {
            self.last_id = (!id.is_empty()).then_some(id);
        }
        let name = std::mem::take(&mut self.name);
        let data = match std::mem::take(&mut self.data) {
            Data::None => return None,
            Data::OneLine(data) => data,
            Data::Lines(data) => data.freeze(),
            Data::TooLarge { head, tail } => return Some(SseEvent::TooLarge { head, tail }),
        };
        (!data.trim_ascii().is_empty()).then_some(SseEvent::Data { name, data })
    }
}

fn last_kept(bytes: &[u8]) -> &[u8] {
    &bytes[bytes.len().saturating_sub(KEPT)..]
}
