//! Numbers as they were written, which serde does not hand over.

use cel::Value;

/// A double takes up to this many digits to write, and tells apart integers below 2^53.
const DIGITS: usize = 17;
const LARGEST: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

/// The numbers of a JSON text, in order. Yields each with whether its value is all that was written.
pub(super) struct Numbers<'a>(pub &'a str);

impl Iterator for Numbers<'_> {
    type Item = (Value, bool);

    fn next(&mut self) -> Option<Self::Item> {
        let (mut in_string, mut escaped) = (false, false);
        let start = self.0.bytes().position(|byte| {
            in_string ^= byte == b'"' && !escaped;
            escaped = byte == b'\\' && !escaped;
            !in_string && matches!(byte, b'-' | b'0'..=b'9')
        })?;
        let rest = &self.0[start..];
        let end = rest.find(|c| !matches!(c, '0'..='9' | '-' | '+' | '.' | 'e' | 'E'));
        let text;
        (text, self.0) = rest.split_at(end.unwrap_or(rest.len()));
        read(text)
    }
}

fn read(text: &str) -> Option<(Value, bool)> {
    // CEL's literals are signed, and its arithmetic does not mix the two.
    if let Ok(whole) = text.parse().map(Value::Int).or_else(|_| text.parse().map(Value::UInt)) {
        return Some((whole, true));
    }
    let value: f64 = text.parse().ok()?;
    let written = digits(text);
    // Limits tend to be whole, so no fraction may pass for a whole number.
    let is_whole_by_rounding = || {
        written > f64::DIGITS as usize
            && value.fract() == 0.0
            && written != digits(&value.to_string())
    };
    let is_in_range = value.is_normal() && value.abs() < LARGEST;
    let is_exact = written == 0 || (written <= DIGITS && is_in_range && !is_whole_by_rounding());
    Some((Value::Float(value), is_exact))
}

/// The significant ones.
fn digits(number: &str) -> usize {
    let digits = number.split(['e', 'E']).next().unwrap_or_default().trim_matches(['-', '0', '.']);
    digits.bytes().filter(u8::is_ascii_digit).count()
}
