use std::{collections::VecDeque, io::IoSlice};

use bytes::{Buf, Bytes, BytesMut};

/// Below this size a copy is cheaper than another entry in a vectored write.
const SHARE_FROM: usize = 2048;

/// Output in the making: small pieces are copied together, large ones are shared, never copied.
#[derive(Clone, Debug, Default)]
pub struct Rope {
    done: VecDeque<Bytes>,
    done_len: usize,
    tail: BytesMut,
}

impl Rope {
    pub fn new() -> Self {
        Self::with_capacity(512)
    }

    pub fn with_capacity(capacity: usize) -> Self {
        Self { tail: BytesMut::with_capacity(capacity), ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.done_len + self.tail.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn push(&mut self, bytes: &[u8]) {
        self.tail.extend_from_slice(bytes);
    }

    /// Adds `part`, which lies within `owner`.
    #[inline]
    pub fn share(&mut self, owner: &Bytes, part: &[u8]) {
        if part.len() < SHARE_FROM {
            return self.push(part);
        }
        self.seal_tail();
        self.done_len += part.len();
        self.done.push_back(owner.slice_ref(part));
    }

    pub fn append(&mut self, other: Rope) {
        for piece in &other.done {
            self.share(piece, piece);
        }
        self.push(&other.tail);
    }

    fn seal_tail(&mut self) {
        if !self.tail.is_empty() {
            self.done_len += self.tail.len();
            self.done.push_back(self.tail.split().freeze());
        }
    }

    /// Turns line breaks into spaces. In valid JSON they occur only between tokens, so the meaning
    /// stays, and stdio and SSE framing can carry the result.
    pub fn flatten_lines(&mut self) {
        let blank = |bytes: &mut [u8]| {
            bytes
                .iter_mut()
                .filter(|byte| matches!(byte, b'\n' | b'\r'))
                .for_each(|byte| *byte = b' ');
        };
        let has_break = |bytes: &[u8]| memchr::memchr2(b'\n', b'\r', bytes).is_some();
        for piece in self.done.iter_mut().filter(|piece| has_break(piece)) {
            let mut copy = piece.to_vec();
            blank(&mut copy);
            *piece = copy.into();
        }
        if has_break(&self.tail) {
            blank(&mut self.tail);
        }
    }

    /// One JSON message as a line of the stdio transport.
    pub fn into_line(mut self) -> Self {
        self.flatten_lines();
        self.push(b"\n");
        self
    }

    pub fn into_bytes(mut self) -> Bytes {
        if self.done.is_empty() { self.tail.freeze() } else { self.copy_to_bytes(self.len()) }
    }
}

impl From<Bytes> for Rope {
    fn from(bytes: Bytes) -> Self {
        let done_len = bytes.len();
        let done = if bytes.is_empty() { VecDeque::new() } else { [bytes].into() };
        Self { done, done_len, tail: BytesMut::new() }
    }
}

impl Buf for Rope {
    fn remaining(&self) -> usize {
        self.len()
    }

    fn chunk(&self) -> &[u8] {
        self.done.front().map_or(&self.tail, |piece| piece)
    }

    fn chunks_vectored<'a>(&'a self, slots: &mut [IoSlice<'a>]) -> usize {
        let pieces = self.done.iter().map(|piece| &piece[..]).chain([&self.tail[..]]);
        let filled = slots.iter_mut().zip(pieces.filter(|piece| !piece.is_empty()));
        filled.map(|(slot, piece)| *slot = IoSlice::new(piece)).count()
    }

    fn advance(&mut self, mut count: usize) {
        while let Some(piece) = self.done.front_mut() {
            let step = count.min(piece.len());
            piece.advance(step);
            self.done_len -= step;
            count -= step;
            if !piece.is_empty() {
                return;
            }
            self.done.pop_front();
        }
        self.tail.advance(count);
    }
}
