//! Finds where a JSON value ends, and checks the grammar on the way.
//!
//! Relayed bytes are spliced into our own envelopes, so anything short of valid JSON could break out
//! of one. This accepts exactly what a full parser does. Each function takes the place where its
//! token starts and returns the place after it, which keeps the position in a register.

use super::{JsonError, MAX_DEPTH, long_string};

/// A string of up to this many eight-byte words is not worth vector instructions.
const SHORT_WORDS: usize = 6;

type End = Result<usize, JsonError>;

#[cold]
pub(super) fn fault(text: &[u8], at: usize) -> JsonError {
    if at >= text.len() { JsonError::Truncated } else { JsonError::Syntax(at) }
}

/// The next byte that is not white space, and its place. Past the end it is 0, which no token starts with.
#[inline(always)]
pub(super) fn token(text: &[u8], mut at: usize) -> (u8, usize) {
    loop {
        let byte = byte_at(text, at);
        if byte > b' ' || !matches!(byte, b' ' | b'\t' | b'\n' | b'\r') {
            return (byte, at);
        }
        at += 1;
    }
}

#[inline(always)]
fn byte_at(text: &[u8], at: usize) -> u8 {
    text.get(at).copied().unwrap_or(0)
}

/// `depth` is how many arrays and objects are open around the value.
#[inline(always)]
pub(super) fn value(text: &[u8], at: usize, depth: usize) -> End {
    match byte_at(text, at) {
        b'{' | b'[' => container(text, at, depth),
        first => scalar(text, at, first),
    }
}

#[inline(always)]
fn scalar(text: &[u8], at: usize, first: u8) -> End {
    match first {
        b'"' => string(text, at),
        b't' => word(text, at, b"true"),
        b'f' => word(text, at, b"false"),
        b'n' => word(text, at, b"null"),
        _ => number(text, at),
    }
}

/// One loop for all that is inside, since a call per nested value would cost more than the value.
fn container(text: &[u8], start: usize, depth: usize) -> End {
    // The bracket that closes the innermost open container, and those around it.
    let mut closer = 0;
    let mut outer = [0; MAX_DEPTH];
    let mut open = depth;
    let (mut byte, mut at) = token(text, start);
    loop {
        if matches!(byte, b'{' | b'[') {
            *outer.get_mut(open).ok_or(JsonError::TooDeep)? = closer;
            open += 1;
            closer = if byte == b'{' { b'}' } else { b']' };
            (byte, at) = token(text, at + 1);
            if byte != closer {
                if closer == b'}' {
                    (byte, at) = key(text, at)?;
                }
                continue;
            }
        } else {
            (byte, at) = token(text, scalar(text, at, byte)?);
        }
        while byte != b',' {
            if byte != closer {
                return Err(fault(text, at));
            }
            open -= 1;
            if open == depth {
                return Ok(at + 1);
            }
            closer = outer[open];
            (byte, at) = token(text, at + 1);
        }
        (byte, at) = token(text, at + 1);
        if closer == b'}' {
            (byte, at) = key(text, at)?;
        }
    }
}

/// Passes over a key and its colon, to the first token of the value.
#[inline(always)]
fn key(text: &[u8], at: usize) -> Result<(u8, usize), JsonError> {
    match token(text, string(text, at)?) {
        (b':', colon) => Ok(token(text, colon + 1)),
        (_, at) => Err(fault(text, at)),
    }
}

#[inline(always)]
pub(super) fn string(text: &[u8], start: usize) -> End {
    if byte_at(text, start) != b'"' {
        return Err(fault(text, start));
    }
    let mut at = start + 1;
    // Most strings are short and plain.
    for _ in 0..SHORT_WORDS {
        let Some(word) = text.get(at..).and_then(<[u8]>::first_chunk) else { break };
        let word = u64::from_le_bytes(*word);
        let (quotes, others) = (equal(word, b'"'), equal(word, b'\\') | below(word, 0x20));
        if others & (quotes ^ quotes.wrapping_sub(1)) != 0 {
            break;
        }
        if quotes != 0 {
            return Ok(at + first_marked(quotes) + 1);
        }
        at += 8;
    }
    rest_of_string(text, at)
}

#[inline(never)]
fn rest_of_string(text: &[u8], mut at: usize) -> End {
    at += long_string::valid_run(&text[at..]);
    loop {
        at += match &text[at..] {
            [b'"', ..] => return Ok(at + 1),
            [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 2,
            [b'\\', b'u', rest @ ..]
                if rest.get(..4).is_some_and(|hex| hex.iter().all(u8::is_ascii_hexdigit)) =>
            {
                6
            }
            [b'\\', ..] => return Err(fault(text, at + 1)),
            [0x20..=0xFF, ..] => 1,
            _ => return Err(fault(text, at)),
        };
    }
}

#[inline(always)]
fn word(text: &[u8], at: usize, word: &[u8]) -> End {
    if text[at..].starts_with(word) { Ok(at + word.len()) } else { Err(fault(text, at)) }
}

#[inline(always)]
fn number(text: &[u8], mut at: usize) -> End {
    if byte_at(text, at) == b'-' {
        at += 1;
    }
    at = if byte_at(text, at) == b'0' { at + 1 } else { digits(text, at)? };
    if byte_at(text, at) == b'.' {
        at = digits(text, at + 1)?;
    }
    if matches!(byte_at(text, at), b'e' | b'E') {
        at = digits(text, at + 1 + usize::from(matches!(byte_at(text, at + 1), b'+' | b'-')))?;
    }
    Ok(at)
}

#[inline(always)]
fn digits(text: &[u8], start: usize) -> End {
    let mut at = start;
    while byte_at(text, at).is_ascii_digit() {
        at += 1;
    }
    if at > start { Ok(at) } else { Err(fault(text, at)) }
}

// Eight bytes at once: these set the top bit of each byte that matches. Only the first mark is exact.

const ONES: u64 = u64::MAX / 255;

#[inline(always)]
fn below(word: u64, bound: u8) -> u64 {
    word.wrapping_sub(ONES * u64::from(bound)) & !word & (ONES << 7)
}

#[inline(always)]
fn equal(word: u64, byte: u8) -> u64 {
    below(word ^ (ONES * u64::from(byte)), 1)
}

#[inline(always)]
fn first_marked(marks: u64) -> usize {
    marks.trailing_zeros() as usize / 8
}
