//! Splits a byte stream into lines, however the bytes arrive.

use std::sync::Arc;

use bytes::{Buf, Bytes};

use crate::{Account, Discarded, Overflow, partial::Partial};

#[derive(Debug, PartialEq, Eq)]
pub enum Line {
    /// Without its line break.
    Whole(Bytes),
    TooLong(Discarded),
}

#[derive(Debug)]
pub struct LineSplitter {
    cr_ends_line: bool,
    after_cr: bool,
    input: Bytes,
    partial: Partial,
}

impl LineSplitter {
    /// Lines end with LF, as on stdio. A CR before it stays, and is white space to JSON.
    pub fn new(limit: usize) -> Self {
        Self {
            cr_ends_line: false,
            after_cr: false,
            input: Bytes::new(),
            partial: Partial::new(limit),
        }
    }

    /// Lines end with LF, CR or CRLF, as in an event stream.
    pub(crate) fn with_any_break(limit: usize) -> Self {
        Self { cr_ends_line: true, ..Self::new(limit) }
    }

    /// Charges large lines to their sender too.
    pub fn sent_by(mut self, sender: &Arc<Account>) -> Self {
        self.partial.charge_to(sender);
        self
    }

    /// Adds bytes. Drain [`next_line`](Self::next_line) first, and nothing is copied for a line that
    /// arrives whole.
    pub fn push(&mut self, chunk: Bytes) {
        self.input =
            if self.input.is_empty() { chunk } else { [&self.input[..], &chunk].concat().into() };
    }

    /// Set if the line now arriving is already being discarded.
    pub fn overflow(&self) -> Option<Overflow> {
        self.partial.overflow()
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
            self.partial.push(std::mem::take(&mut self.input));
            return None;
        };
        self.partial.push(self.input.split_to(end));
        self.after_cr = self.input.get_u8() == b'\r';
        Some(self.partial.take().map_or_else(Line::TooLong, Line::Whole))
    }
}
