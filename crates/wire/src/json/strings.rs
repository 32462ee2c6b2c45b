//! Visits every string of a document in one pass, at any depth.

use std::{borrow::Cow, fmt};

use serde::de::{Deserializer, Visitor};

use super::{Json, skip, value::decode_string};

impl Json {
    /// Replaces the strings and keys for which `edit` returns a new text. It gets the decoded text, and
    /// for the value of a member, that member's key. `None` if nothing changed.
    pub fn edit_strings(
        &self,
        mut edit: impl FnMut(Option<&str>, &str) -> Option<String>,
    ) -> Option<Json> {
        let text = self.as_bytes();
        let (mut edited, mut copied, mut at) = (Vec::new(), 0, 0);
        let mut previous = Cow::Borrowed("");
        while let Some(gap) = memchr::memchr(b'"', &text[at..]) {
            let is_value = text[at..at + gap].trim_ascii() == b":";
            let start = at + gap;
            at = skip::string(text, start).ok()?;
            let string =
                decode_string(&text[start..at]).or_else(|| decode_lossily(&text[start..at]))?;
            if let Some(new) = edit(is_value.then_some(&*previous), &string) {
                edited.extend_from_slice(&text[copied..start]);
                edited.extend_from_slice(Json::from(new).as_bytes());
                copied = at;
            }
            previous = string;
        }
        (copied > 0).then(|| Json([&edited, &text[copied..]].concat().into()))
    }
}

/// For a string with half a surrogate pair, which JSON allows and Rust does not.
fn decode_lossily(json: &[u8]) -> Option<Cow<'static, str>> {
    struct Lossy;

    impl Visitor<'_> for Lossy {
        type Value = String;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a string")
        }

        fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
            Ok(String::from_utf8_lossy(bytes).into())
        }
    }
    serde_json::Deserializer::from_slice(json).deserialize_bytes(Lossy).ok().map(Cow::Owned)
}
