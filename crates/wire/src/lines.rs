//! Splits a byte stream into lines, however the bytes arrive.

use bytes::{Buf, Bytes, BytesMut};

/// How much of each end of an overlong line is kept. A JSON-RPC id stands near one of them.
pub(crate) const KEPT: usize = 256;

#[derive(Debug, PartialEq, Eq)]
pub enum Line {
    /// Without its line break.
    Whole(Bytes),
    /// Longer than the limit, and discarded as it arrived but for its two ends.
    TooLong { head: Bytes, tail: Bytes },
}

#[derive(Debug)]
pub struct LineSplitter {
    limit: usize,
    cr_ends_line: bool,
    after_cr: bool,
    input: Bytes,
    partial: BytesMut,
    overlong_head: Option<Bytes>,
}

impl LineSplitter {
    /// Lines end with LF, as on stdio. A CR before it stays, and is white space to JSON.
    pub fn new(limit: usize) -> Self {
        let (input, partial) = Default::default();
        Self { limit, cr_ends_line: false, after_cr: false, input, partial, overlong_head: None }
    }

    /// Lines end with LF, CR or CRLF, as in an event stream.
    pub(crate) fn with_any_break(limit: usize) -> Self {
        Self { cr_ends_line: true, ..Self::new(limit) }
    }

    /// Adds bytes. Drain [`next_line`](Self::next_line) first, and nothing is copied for a line that
    /// arrives whole.
    pub fn push(&mut self, chunk: Bytes) {
        self.input =
            if self.input.is_empty() { chunk } else { [&self.input[..], &chunk].concat().into() };
    }

    /// Whether the line now arriving is already past the limit.
    pub fn is_overflowing(&self) -> bool {
        self.overlong_head.is_some()
    }

    pub fn next_line(&mut self) -> Option<Line> {
        if self.input.is_empty() {
            return None;
        }
        if std::mem::take(&mut self.after_cr) && self.input[0] == b'\n' {
            self.input.advance(1);
        }
        let end = match self.cr_ends_line {
            true => memchr::memchr2(b'\n', b'\r', &self.input),
            false => memchr::memchr(b'\n', &self.input),
        };
        let Some(end) = end else {
            let rest = std::mem::take(&mut self.input);
            self.hold(&rest);
            return None;
        };
        let last = self.input.split_to(end);
        self.after_cr = self.input.get_u8() == b'\r';
        if self.partial.is_empty() && last.len() <= self.limit {
            return Some(Line::Whole(last));
        }
        self.hold(&last);
        let held = std::mem::take(&mut self.partial).freeze();
        Some(match self.overlong_head.take() {
            Some(head) => Line::TooLong { head, tail: held },
            None => Line::Whole(held),
        })
    }

    fn hold(&mut self, bytes: &[u8]) {
        if self.overlong_head.is_none() && self.partial.len() + bytes.len() <= self.limit {
            return self.partial.extend_from_slice(bytes);
        }
        let line = || self.partial.iter().chain(bytes).copied();
        if self.overlong_head.is_none() {
            self.overlong_head = Some(line().take(KEPT.min(self.limit)).collect());
        }
        self.partial =
            line().skip((self.partial.len() + bytes.len()).saturating_sub(KEPT)).collect();
    }
}
