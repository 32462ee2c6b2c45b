//! Finds where JSON values end, and checks the grammar on the way.
//!
//! Relayed bytes are spliced into our own envelopes, so anything short of valid JSON could break out
//! of one. The scanner accepts exactly what a full parser does.

use std::ops::Range;

/// How deeply arrays and objects may nest.
pub const MAX_DEPTH: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum JsonError {
    #[error("the text is not UTF-8")]
    Encoding,
    #[error("invalid JSON at byte {0}")]
    Syntax(usize),
    #[error("the JSON ends early")]
    Truncated,
    #[error("the JSON nests deeper than the limit of {MAX_DEPTH} levels")]
    TooDeep,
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
        Ok(Self::new(text))
    }

    pub fn position(&self) -> usize {
        self.at
    }

    /// Skips white space, and returns the next byte without consuming it.
    #[inline]
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match self.text.get(self.at).copied() {
                Some(b' ' | b'\t' | b'\n' | b'\r') => self.at += 1,
                other => return other,
            }
        }
    }

    pub fn finish(&mut self) -> Scanned<()> {
        self.peek().map_or(Ok(()), |_| Err(self.fault()))
    }

    #[cold]
    fn fault(&self) -> JsonError {
        if self.at >= self.text.len() { JsonError::Truncated } else { JsonError::Syntax(self.at) }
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
    #[inline]
    pub fn value(&mut self) -> Scanned<Range<usize>> {
        let first = self.peek();
        let start = self.at;
        match first {
            Some(b'"') => self.string().map(drop)?,
            Some(b'{' | b'[') => self.container()?,
            Some(b't') => self.word(b"true")?,
            Some(b'f') => self.word(b"false")?,
            Some(b'n') => self.word(b"null")?,
            _ => self.number()?,
        }
        Ok(start..self.at)
    }

    fn container(&mut self) -> Scanned<()> {
        if self.peek() == Some(b'{') {
            self.members(|scanner, _, _| scanner.value().map(drop))
        } else {
            self.items(|scanner| scanner.value().map(drop))
        }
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
            let escaped = scanner.string()?;
            let key = start..scanner.at - 1;
            scanner.expect(b':')?;
            visit(scanner, key, escaped)
        })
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

    /// Returns whether the string holds an escape.
    #[inline]
    fn string(&mut self) -> Scanned<bool> {
        self.expect(b'"')?;
        let mut escaped = false;
        loop {
            self.skip_plain();
            match self.text.get(self.at) {
                Some(b'"') => {
                    self.at += 1;
                    return Ok(escaped);
                }
                Some(b'\\') => {
                    escaped = true;
                    self.escape()?;
                }
                _ => return Err(self.fault()),
            }
        }
    }

    /// Moves to the next quote, backslash or control character, eight bytes at a time.
    #[inline]
    fn skip_plain(&mut self) {
        const ONES: u64 = u64::MAX / 255;
        let below =
            |word: u64, bound: u8| word.wrapping_sub(ONES * u64::from(bound)) & !word & (ONES << 7);
        let equal = |word: u64, byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
        while let Some(chunk) = self.text[self.at..].first_chunk() {
            let word = u64::from_le_bytes(*chunk);
            let stops = equal(word, b'"') | equal(word, b'\\') | below(word, 0x20);
            if stops != 0 {
                self.at += stops.trailing_zeros() as usize / 8;
                return;
            }
            self.at += 8;
        }
        self.skip_while(|byte| !matches!(byte, b'"' | b'\\' | ..0x20));
    }

    #[inline]
    fn escape(&mut self) -> Scanned<()> {
        self.at += 1;
        self.at += match &self.text[self.at..] {
            [b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 1,
            [b'u', rest @ ..]
                if rest.get(..4).is_some_and(|hex| hex.iter().all(u8::is_ascii_hexdigit)) =>
            {
                5
            }
            _ => return Err(self.fault()),
        };
        Ok(())
    }

    fn word(&mut self, word: &[u8]) -> Scanned<()> {
        if !self.text[self.at..].starts_with(word) {
            return Err(self.fault());
        }
        self.at += word.len();
        Ok(())
    }

    fn number(&mut self) -> Scanned<()> {
        self.skip_one_of(b"-");
        if !self.skip_one_of(b"0") {
            self.digits()?;
        }
        if self.skip_one_of(b".") {
            self.digits()?;
        }
        if self.skip_one_of(b"eE") {
            self.skip_one_of(b"+-");
            self.digits()?;
        }
        Ok(())
    }

    #[inline]
    fn digits(&mut self) -> Scanned<()> {
        let start = self.at;
        self.skip_while(|byte| byte.is_ascii_digit());
        if self.at > start { Ok(()) } else { Err(self.fault()) }
    }

    #[inline]
    fn skip_one_of<const N: usize>(&mut self, bytes: &[u8; N]) -> bool {
        let found = self.text.get(self.at).is_some_and(|byte| bytes.contains(byte));
        self.at += usize::from(found);
        found
    }

    #[inline]
    fn skip_while(&mut self, wanted: impl Fn(u8) -> bool) {
        while self.text.get(self.at).is_some_and(|byte| wanted(*byte)) {
            self.at += 1;
        }
    }
}
