//! Passes over the inside of a long string 64 bytes at a time, however many escapes it has.
//!
//! Each block becomes bit masks, one bit a byte, and the grammar is checked by arithmetic on those.
//! Whatever is not plainly valid is left to the byte-wise scanner, which is the judge.

use fearless_simd::{Level, Simd, SimdBase, SimdMask, dispatch, u8x64};

const BLOCK: usize = 64;
const ODD_BITS: u64 = 0xAAAA_AAAA_AAAA_AAAA;

/// `text` starts inside a string, and not inside an escape. Returns the length of a part of it that is
/// valid, holds no closing quote, and does not end inside an escape.
pub(super) fn valid_run(text: &[u8]) -> usize {
    dispatch!(Level::new(), simd => run(simd, text))
}

#[inline(always)]
fn run<S: Simd>(simd: S, text: &[u8]) -> usize {
    // What an escape that began in the previous block demands of this one.
    let (mut first_is_escaped, mut hex_owed) = (0, 0);
    let mut valid = 0;
    for (index, block) in text.as_chunks::<BLOCK>().0.iter().enumerate() {
        let bytes = u8x64::from_slice(simd, block);
        let (backslashes, quotes) = (equal(bytes, b'\\'), equal(bytes, b'"'));
        let mut stops = bytes.simd_lt(0x20).to_bitmask();
        // The bytes at which scanning could start afresh.
        let mut boundaries = !0;

        if backslashes | first_is_escaped | hex_owed == 0 {
            stops |= quotes;
        } else {
            // In a run of backslashes every other one escapes; the subtraction ripples through each run.
            let openers = backslashes & !first_is_escaped;
            let roles = ((openers << 1) | ODD_BITS).wrapping_sub(openers) ^ ODD_BITS;
            let escaped = roles ^ (backslashes | first_is_escaped);
            first_is_escaped = (roles & backslashes) >> 63;
            boundaries = !escaped;

            stops |= quotes & !escaped;
            let rare = escaped & !(quotes | backslashes | equal(bytes, b'n') | equal(bytes, b't'));
            if rare | hex_owed != 0 {
                let unicode = rare & equal(bytes, b'u');
                let simple = equal(bytes, b'r')
                    | equal(bytes, b'/')
                    | equal(bytes, b'b')
                    | equal(bytes, b'f');
                let digits = u128::from(unicode);
                let digits =
                    digits << 1 | digits << 2 | digits << 3 | digits << 4 | u128::from(hex_owed);
                let hex = (bytes - b'0').simd_lt(10) | ((bytes | 0x20) - b'a').simd_lt(6);
                stops |= (rare & !(unicode | simple)) | (digits as u64 & !hex.to_bitmask());
                boundaries &= !(digits as u64);
                hex_owed = (digits >> 64) as u64;
            }
        }

        // Up to and including the first stop: a fault within an escape is found from its backslash.
        let reached = boundaries & (stops ^ stops.wrapping_sub(1));
        if let Some(last) = reached.checked_ilog2() {
            valid = index * BLOCK + last as usize;
        }
        if stops != 0 {
            break;
        }
    }
    valid
}

#[inline(always)]
fn equal<S: Simd>(bytes: u8x64<S>, byte: u8) -> u64 {
    bytes.simd_eq(byte).to_bitmask()
}
