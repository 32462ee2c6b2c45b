//! Walks the members of one object or array, passing over their values.

use std::{
    ops::Range,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use super::skip;

/// The most that [`set_nesting`] allows. It bounds the stack of whatever descends into a value.
pub const MAX_DEPTH: usize = 512;

/// The most members in an object that stays open for as long as its message does. An open member takes
/// ten times the memory of a short one's text.
pub const MAX_MEMBERS: usize = 1000;

static NESTING: AtomicUsize = AtomicUsize::new(MAX_DEPTH);

/// Sets how deeply arrays and objects may nest in what this process parses from now on.
pub fn set_nesting(levels: usize) {
    NESTING.store(levels.min(MAX_DEPTH), Relaxed);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum JsonError {
    #[error("the text is not UTF-8")]
    Encoding,
    #[error("invalid JSON at byte {0}")]
    Syntax(usize),
    #[error("the JSON ends early")]
    Truncated,
    #[error("the JSON nests deeper than limits.nesting ({} levels)", NESTING.load(Relaxed))]
    TooDeep,
    #[error("a message, or its params, result, error or _meta, has over {MAX_MEMBERS} members")]
    TooWide,
}

type Scanned<T> = Result<T, JsonError>;

pub(super) struct Scanner<'a> {
    text: &'a [u8],
    at: usize,
    depth: usize,
}

impl<'a> Scanner<'a> {
    /// For text that is known to be UTF-8.
    pub fn new(text: &'a [u8]) -> Self {
        Self { text, at: 0, depth: 0 }
    }

    pub fn checked(text: &'a [u8]) -> Scanned<Self> {
        simdutf8::basic::from_utf8(text).map_err(|_| JsonError::Encoding)?;
        Ok(Self { text, at: 0, depth: MAX_DEPTH - NESTING.load(Relaxed) })
    }

    pub fn position(&self) -> usize {
        self.at
    }

    /// Skips white space, and returns the next byte without consuming it.
    #[inline]
    pub fn peek(&mut self) -> Option<u8> {
        let (byte, at) = skip::token(self.text, self.at);
        self.at = at;
        (at < self.text.len()).then_some(byte)
    }

    pub fn finish(&mut self) -> Scanned<()> {
        self.peek().map_or(Ok(()), |_| Err(self.fault()))
    }

    fn fault(&self) -> JsonError {
        skip::fault(self.text, self.at)
    }

    #[inline]
    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    #[inline]
    fn expect(&mut self, byte: u8) -> Scanned<()> {
        if self.eat(byte) { Ok(()) } else { Err(self.fault()) }
    }

    /// Passes over one value, and returns where it stands.
    pub fn value(&mut self) -> Scanned<Range<usize>> {
        self.peek();
        let start = self.at;
        self.at = skip::value(self.text, start, self.depth)?;
        Ok(start..self.at)
    }

    /// Passes over an object. `visit` gets each key's place, without its quotes, and whether it holds
    /// an escape; it must consume the value.
    #[inline]
    pub fn members(
        &mut self,
        mut visit: impl FnMut(&mut Self, Range<usize>, bool) -> Scanned<()>,
    ) -> Scanned<()> {
        self.sequence(b'{', b'}', |scanner| {
            scanner.peek();
            let start = scanner.at + 1;
            scanner.at = skip::string(scanner.text, scanner.at)?;
            let key = start..scanner.at - 1;
            let escaped = scanner.text[key.clone()].contains(&b'\\');
            scanner.expect(b':')?;
            visit(scanner, key, escaped)
        })
    }

    /// As [`value`](Self::value), but an object may have only [`MAX_MEMBERS`].
    pub fn narrow_value(&mut self) -> Scanned<Range<usize>> {
        if self.peek() != Some(b'{') {
            return self.value();
        }
        let (start, mut count) = (self.at, 0);
        self.members(|scanner, _, _| {
            count += 1;
            if count > MAX_MEMBERS { Err(JsonError::TooWide) } else { scanner.value().map(drop) }
        })?;
        Ok(start..self.at)
    }

    /// Passes over an array. `visit` must consume each item.
    #[inline]
    pub fn items(&mut self, visit: impl FnMut(&mut Self) -> Scanned<()>) -> Scanned<()> {
        self.sequence(b'[', b']', visit)
    }

    #[inline]
    fn sequence(
        &mut self,
        open: u8,
        close: u8,
        mut visit: impl FnMut(&mut Self) -> Scanned<()>,
    ) -> Scanned<()> {
        self.expect(open)?;
        if self.depth == MAX_DEPTH {
            return Err(JsonError::TooDeep);
        }
        if self.eat(close) {
            return Ok(());
        }
        self.depth += 1;
        loop {
            visit(self)?;
            if !self.eat(b',') {
                self.depth -= 1;
                return self.expect(close);
            }
        }
    }
}
