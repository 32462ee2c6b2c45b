//! Envelopes, header values and the schemas of tools.

#![no_main]

use std::collections::HashSet;

use bytes::Bytes;
use http::{HeaderMap, HeaderValue};
use serde_json::{Value, json};
use wire::{
    Json, Message, Object, Payload,
    headers::{self, ParamHeader},
};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    match Payload::parse(Bytes::copy_from_slice(bytes)) {
        Ok(Payload::One(message)) => envelope(&message, serde_json::from_slice(bytes).ok()),
        Ok(Payload::Batch(batch)) => batch.iter().flatten().for_each(|it| envelope(it, None)),
        Err(_) => {}
    }
    if let Ok(text) = str::from_utf8(bytes) {
        assert_eq!(headers::decode(&headers::encode(text)).as_deref(), Some(text));
    }
    if let Ok(value) = HeaderValue::from_bytes(bytes)
        && let Some(text) = headers::decode(&value)
    {
        assert!(text.as_bytes() == bytes || bytes.starts_with(b"=?base64?"));
    }
    if let Ok(json) = Json::parse(bytes.to_vec()) {
        mirror(&json);
        let shape = wire::schema::shape(&Object::new().with("inputSchema", json));
        assert!(!shape.contains(['\n', '\r']));
    }
});

/// A message survives being written, and says what a full parse of its text says.
fn envelope(message: &Message, theirs: Option<Value>) {
    let written = message.encode().into_bytes();
    assert_eq!(&Message::parse(written.clone()).expect("our own message"), message);
    let Some(theirs) = theirs else { return };
    let ours: Value = serde_json::from_slice(&written).expect("valid JSON");
    for (key, ours) in ours.as_object().expect("an object") {
        let is_default = key == "params" && theirs[key].is_null() && *ours == json!({});
        assert!(*ours == theirs[key] || is_default, "{key}");
    }
}

/// Headers are distinct, and each passes its own check with the right value only.
fn mirror(schema: &Json) {
    let mut names = HashSet::new();
    for header in ParamHeader::of_schema(schema).unwrap_or_default() {
        assert!(names.insert(header.name.clone()));
        let path = header.path.iter().flat_map(|key| ["properties", key]);
        // Where keys repeat, the path may lead to another copy.
        let annotation = schema.at(&path.chain(["x-mcp-header"]).collect::<Vec<_>>());
        let leaf = annotation.filter(Json::is_string).unwrap_or(Json::TRUE);
        let nest = |inner, key| Object::from_iter([(key, inner)]).to_json();
        let arguments = header.path.iter().rev().fold(leaf, nest);
        let value = header.value(&arguments).expect("the argument is there");
        let other = HeaderValue::from_bytes(&[value.as_bytes(), b"x"].concat()).expect("ASCII");
        for (value, agrees) in [(value, true), (other, false)] {
            let sent = HeaderMap::from_iter([(header.name.clone(), value)]);
            assert_eq!(header.check(&sent, &arguments).is_ok(), agrees);
        }
    }
}
