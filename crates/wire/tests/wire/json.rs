use proptest::{collection::vec, prelude::any, prop_assert_eq, proptest, sample::Index};
use serde_json::{Map, Value, value::RawValue};
use trunkline_wire::{Json, JsonError, MAX_DEPTH};

use crate::{documents, json, object, seeded};

fn parsed(text: &str) -> Value {
    serde_json::from_str(text).expect("valid JSON")
}

proptest! {
    #![proptest_config(seeded())]

    /// As a `RawValue`, serde_json too leaves number range and lone surrogates alone.
    #[test]
    fn the_scanner_accepts_what_serde_json_does(texts in vec(documents::damaged(), 8)) {
        for text in texts {
            let theirs = serde_json::from_slice::<&RawValue>(&text).ok().map(RawValue::get);
            let ours = Json::parse(text.clone()).ok();
            prop_assert_eq!(ours.as_ref().map(Json::text), theirs);
        }
    }

    #[test]
    fn reading_agrees_with_a_full_parse(text in documents::value()) {
        fn rebuilt(json: &Json) -> Value {
            if let Some(object) = json.object() {
                object.keys().map(|key| (key, rebuilt(&object.get(key).unwrap()))).collect()
            } else if let Some(items) = json.items() {
                items.iter().map(rebuilt).collect()
            } else {
                json.as_str().map_or_else(|| parsed(json.text()), Value::from)
            }
        }
        prop_assert_eq!(rebuilt(&json(&text)), parsed(&text));
    }

    #[test]
    fn splicing_agrees_with_a_full_parse(
        text in documents::object(),
        edits in vec((documents::string(), any::<Option<Index>>(), proptest::option::of(documents::value())), 0..4),
    ) {
        let mut ours = object(&text);
        let mut theirs: Map<String, Value> = serde_json::from_str(&text).unwrap();
        for (new_key, existing, value) in edits {
            let existing = existing.and_then(|index| theirs.keys().nth(index.index(theirs.len() + 1)));
            let key: String = existing.cloned().unwrap_or_else(|| serde_json::from_str(&new_key).unwrap());
            match value {
                Some(value) => {
                    ours.insert(&key, json(&value));
                    theirs.insert(key, parsed(&value));
                }
                None => {
                    let removed = ours.remove(&key).map(|value| parsed(value.text()));
                    prop_assert_eq!(removed, theirs.shift_remove(&key));
                }
            }
        }
        // As text, so that the order of keys counts.
        prop_assert_eq!(parsed(ours.to_json().text()).to_string(), Value::from(theirs).to_string());
    }
}

#[test]
fn every_byte_is_judged_alike_at_every_place_in_a_string_or_an_escape() {
    for (byte, place) in (0..=u8::MAX).flat_map(|byte| (1..140).map(move |place| (byte, place))) {
        for before in [&b""[..], br"\", br"\u00e"] {
            let mut text = [&b"\""[..], &[b'a'; 230], b"\""].concat();
            text.splice(place..place, [before, &[byte]].concat());
            let valid = serde_json::from_slice::<&RawValue>(&text).is_ok();
            assert_eq!(Json::parse(text).is_ok(), valid, "{byte:#x} after {before:?} at {place}");
        }
    }
}

#[test]
fn nesting_is_limited() {
    let nested = |depth| Json::parse("[".repeat(depth) + &"]".repeat(depth)).map(drop);
    assert_eq!(nested(MAX_DEPTH), Ok(()));
    assert_eq!(nested(MAX_DEPTH + 1), Err(JsonError::TooDeep));
    assert_eq!(nested(1_000_000), Err(JsonError::TooDeep));
}

#[test]
fn an_error_says_what_is_wrong() {
    assert_eq!(Json::parse("[1,]"), Err(JsonError::Syntax(3)));
    assert_eq!(Json::parse("{\"a\":"), Err(JsonError::Truncated));
    assert_eq!(Json::parse(&b"\"\xff\""[..]), Err(JsonError::Encoding));
}

#[test]
fn an_edit_leaves_other_members_as_they_were_spelt() {
    let text = |name| format!(r#"{{"z":1E400,"name":"{name}","\u0061":[ 1.10, "\ud83d" ]}}"#);
    assert_eq!(object(&text("old")).with("name", "new").to_json().text(), text("new"));
}

#[test]
fn keys_that_parsers_read_differently_are_found() {
    let many: String = (0..20).map(|n| format!(r#""k{n}":0,"#)).collect();
    for padding in ["", &many] {
        for (members, ambiguous) in [
            (r#""name":1,"other":2"#, None),
            (r#""a":1,"a":2"#, Some("a")),
            (r#""a":1,"\u0061":2"#, Some("a")),
            (r#""a":1,"A":2"#, Some("A")),
            (r#""NAME":1"#, Some("NAME")),
            (r#""s":1,"ſ":2"#, Some("ſ")),
        ] {
            let object = object(&format!("{{{padding}{members}}}"));
            assert_eq!(object.ambiguous_key(&["name"]), ambiguous, "{members}");
        }
    }
}
