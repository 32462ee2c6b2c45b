//! Scanning, reading and editing JSON, held to serde_json.

#![no_main]

use serde_json::{Map, Value, value::RawValue};
use wire::{Json, JsonError, Object};

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    // Again inside a string, at every alignment of the 64-byte blocks of the vector path.
    let padding = [b'a'; 128];
    scan([b"\"", &padding[..text.len() % 128], text, &padding, b"\""].concat());

    let Some(json) = scan(text.to_vec()) else { return };
    let marked = json.edit_strings(|_, text| Some(format!("{text}\"")));
    assert!(marked.as_ref().is_none_or(|marked| scan(marked.as_bytes().to_vec()).is_some()));
    // A `Value` cannot hold lone surrogates, huge numbers or deep nesting.
    let Ok(value) = json.decode::<Value>() else { return };
    assert_eq!(rebuilt(&json), value);
    assert_eq!(parsed(marked.as_ref().unwrap_or(&json)), with_marks(&value));
    if let (Some(ours), Value::Object(theirs)) = (json.object(), &value) {
        splice(ours.clone(), theirs.clone());
        edit_at(ours, value);
    }
});

fn scan(text: Vec<u8>) -> Option<Json> {
    let theirs = serde_json::from_slice::<&RawValue>(&text).ok().map(RawValue::get);
    let ours = Json::parse(text.clone());
    if ours != Err(JsonError::TooDeep) {
        assert_eq!(ours.as_ref().ok().map(Json::text), theirs);
    }
    ours.ok()
}

fn parsed(json: &Json) -> Value {
    json.decode().expect("valid JSON")
}

fn rebuilt(json: &Json) -> Value {
    if let Some(object) = json.object() {
        object.keys().map(|key| (key, rebuilt(&object.get(key).expect("its own key")))).collect()
    } else if let Some(items) = json.items() {
        items.iter().map(rebuilt).collect()
    } else {
        json.as_str().map_or_else(|| parsed(json), Value::from)
    }
}

fn with_marks(value: &Value) -> Value {
    match value {
        Value::String(text) => format!("{text}\"").into(),
        Value::Array(items) => items.iter().map(with_marks).collect(),
        Value::Object(map) => {
            map.iter().map(|(key, it)| (format!("{key}\""), with_marks(it))).collect()
        }
        other => other.clone(),
    }
}

/// Replaces, removes and adds members in turn.
fn splice(mut ours: Object, mut theirs: Map<String, Value>) {
    for (turn, key) in theirs.keys().take(6).cloned().collect::<Vec<_>>().into_iter().enumerate() {
        if turn % 3 == 1 {
            assert_eq!(ours.remove(&key).as_ref().map(parsed), theirs.shift_remove(&key));
        } else {
            let key = key + if turn % 3 == 0 { "" } else { "\n" };
            ours.insert(&key, key.as_str());
            theirs.insert(key.clone(), key.into());
        }
    }
    // As text, so that the order of keys counts.
    assert_eq!(parsed(&ours.to_json()).to_string(), Value::from(theirs).to_string());
}

fn edit_at(mut ours: Object, mut theirs: Value) {
    fn model(value: &mut Value, path: &[&str]) -> bool {
        let Some((key, rest)) = path.split_first() else {
            *value = true.into();
            return true;
        };
        match value.get_mut(key) {
            Some(Value::Array(items)) => {
                items.iter_mut().fold(false, |was, it| model(it, rest) | was)
            }
            Some(one) => model(one, rest),
            None => false,
        }
    }
    let path = ["a", "b"];
    assert_eq!(ours.edit_at(&path, &mut |_| Some(Json::TRUE)), model(&mut theirs, &path));
    assert_eq!(parsed(&ours.to_json()), theirs);
}
