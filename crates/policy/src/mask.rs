//! Replaces secrets in text.

use std::{borrow::Cow, ops::Range};

use aho_corasick::AhoCorasick;
use regex::Regex;
use wire::Json;

const REDACTED: &str = "[redacted]";

/// Members that hold base64, in which a chance match would only break an image.
const BINARY: [&str; 2] = ["data", "blob"];
const BINARY_FROM: usize = 256;

/// A regular expression for text to be masked.
#[derive(Clone, Debug)]
pub struct TextPattern(Regex);

impl TextPattern {
    pub fn parse(pattern: &str) -> Option<Self> {
        Regex::new(pattern).ok().filter(|regex| !regex.is_match("")).map(Self)
    }
}

impl PartialEq for TextPattern {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_str() == other.0.as_str()
    }
}

/// The default one masks nothing. Cheap to clone.
#[derive(Clone, Default)]
pub struct Mask {
    values: Vec<AhoCorasick>,
    patterns: Vec<TextPattern>,
}

impl Mask {
    pub fn of_values<'a>(values: impl IntoIterator<Item = &'a str>) -> Self {
        // Building fails only past two thousand million bytes of them.
        Self { values: AhoCorasick::new(values).into_iter().collect(), patterns: Vec::new() }
    }

    pub fn and(mut self, patterns: &[TextPattern]) -> Self {
        self.patterns.extend_from_slice(patterns);
        self
    }

    pub fn with(mut self, other: &Self) -> Self {
        self.values.extend_from_slice(&other.values);
        self.and(&other.patterns)
    }

    /// Matches that overlap become one, so that masking one secret never bares a part of another.
    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if !self.matches(text) {
            return text.into();
        }
        let values = self
            .values
            .iter()
            .flat_map(|values| values.find_overlapping_iter(text))
            .map(|found| found.range());
        let patterns = self
            .patterns
            .iter()
            .flat_map(|pattern| pattern.0.find_iter(text))
            .map(|found| found.range());
        let mut found: Vec<Range<usize>> =
            values.chain(patterns).filter(|place| !place.is_empty()).collect();
        if found.is_empty() {
            return text.into();
        }
        found.sort_unstable_by_key(|place| place.start);
        let (mut masked, mut done) = (String::with_capacity(text.len()), 0);
        for place in found {
            if place.start >= done {
                masked.push_str(&text[done..place.start]);
                masked.push_str(REDACTED);
            }
            done = done.max(place.end);
        }
        (masked + &text[done..]).into()
    }

    /// Most text holds no secret, and this finds that out far sooner than a search for places.
    fn matches(&self, text: &str) -> bool {
        self.values.iter().any(|it| text.len() >= it.min_pattern_len() && it.is_match(text))
            || self.patterns.iter().any(|pattern| pattern.0.is_match(text))
    }

    /// Masks every string and key, however it is escaped, and leaves the rest byte for byte. `None` if
    /// there was nothing to mask.
    pub fn json(&self, json: &Json) -> Option<Json> {
        let is_base64 = |text: &str| {
            text.len() >= BINARY_FROM
                && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte))
        };
        json.edit_strings(|key, text| match key {
            Some(key) if BINARY.contains(&key) && is_base64(text) => None,
            _ => match self.text(text) {
                Cow::Owned(masked) => Some(masked),
                Cow::Borrowed(_) => None,
            },
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masked(mask: &Mask, json: &str) -> Option<String> {
        mask.json(&Json::parse(json.to_owned()).unwrap()).map(|json| json.to_string())
    }

    #[test]
    fn overlapping_secrets_leave_nothing_of_either() {
        assert_eq!(Mask::of_values(["abcdef", "defghi", "cd"]).text("<abcdefghi>"), "<[redacted]>");
    }

    #[test]
    fn no_spelling_hides_a_secret_and_the_rest_keeps_its_bytes() {
        let mask = Mask::of_values(["s/cret"]);
        let json = r#"{"s\/cret": ["\u0073/cret", "\ud800 s/cret", "\u00e9", 1.10]}"#;
        let expected = "{\"[redacted]\": [\"[redacted]\", \"\u{fffd}\u{fffd}\u{fffd} [redacted]\", \"\\u00e9\", 1.10]}";
        assert_eq!(masked(&mask, json).unwrap(), expected);
        assert_eq!(masked(&mask, r#"{"a": "b"}"#), None);
    }

    #[test]
    fn a_pattern_does_not_break_an_image() {
        let mask = Mask::default().and(&[TextPattern::parse(r"\d{16}").unwrap()]);
        assert_eq!(masked(&mask, &format!(r#"{{"data":"{}"}}"#, "1".repeat(300))), None);
        assert_eq!(
            masked(&mask, r#"{"data":"1111222233334444"}"#).unwrap(),
            r#"{"data":"[redacted]"}"#
        );
    }
}
