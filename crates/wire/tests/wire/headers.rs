use http::{HeaderMap, HeaderValue};
use proptest::{prelude::any, prop_assert_eq, proptest};
use trunkline_wire::headers::{self, BadParamHeader, ParamHeader};

use crate::{json, seeded};

fn of_properties(properties: &str) -> Result<Vec<ParamHeader>, BadParamHeader> {
    ParamHeader::of_schema(&json(&format!(r#"{{"type":"object","properties":{{{properties}}}}}"#)))
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_text_survives_a_header(text in any::<Vec<char>>()) {
        let text = String::from_iter(text);
        let value = headers::encode(&text);
        prop_assert_eq!(headers::decode(&value), Some(text.into()));
    }
}

#[test]
fn only_unsafe_text_is_encoded() {
    for (text, value) in [
        ("eu west", "eu west"),
        ("é", "=?base64?w6k=?="),
        (" a", "=?base64?IGE=?="),
        ("a\nb", "=?base64?YQpi?="),
        ("=?base64??=", "=?base64?PT9iYXNlNjQ/Pz0=?="),
    ] {
        assert_eq!(headers::encode(text), value);
    }
    assert_eq!(headers::decode(&HeaderValue::from_static("=?base64?!?=")), None);
}

#[test]
fn every_copy_of_a_header_must_agree() {
    let mut map = HeaderMap::new();
    assert!(headers::expect(&map, &headers::NAME, "a").is_err());
    map.append(headers::NAME, HeaderValue::from_static("a"));
    assert!(headers::expect(&map, &headers::NAME, "a").is_ok());
    map.append(headers::NAME, HeaderValue::from_static("b"));
    assert!(headers::expect(&map, &headers::NAME, "a").is_err());
}

#[test]
fn an_annotated_argument_is_mirrored_and_checked() {
    let schema = r#""o":{"properties":{"v":{"type":["string","null"],"x-mcp-header":"V"}}}"#;
    let header = of_properties(schema).unwrap().remove(0);
    assert_eq!(header.name, "mcp-param-v");
    let arguments = |value| json(&format!(r#"{{"o":{{"v":{value}}}}}"#));
    let agrees = |said: Option<&str>, value| {
        let map = said.iter().map(|said| (header.name.clone(), said.parse().unwrap())).collect();
        header.check(&map, &arguments(value)).is_ok()
    };
    for (value, said) in
        [(r#""\u0061""#, Some("a")), ("-7", Some("-7")), ("true", Some("true")), ("null", None)]
    {
        assert_eq!(header.value(&arguments(value)), said.map(HeaderValue::from_static));
        assert!(agrees(said, value) && !agrees(Some("other"), value), "{value}");
        assert_eq!(agrees(None, value), said.is_none());
    }
    assert!(agrees(Some("42"), "42.0"));
}

#[test]
fn a_bad_annotation_is_refused_with_its_reason() {
    const GOOD: &str = r#"{"type":"string","x-mcp-header":"H"}"#;
    let name = || json(r#""H""#);
    for (schema, fault) in [
        (GOOD.replace("string", "number"), BadParamHeader::Type(name())),
        (GOOD.replace('H', ""), BadParamHeader::Name(json(r#""""#))),
        (GOOD.replace('H', "a b"), BadParamHeader::Name(json(r#""a b""#))),
        (format!(r#"{},"b":{GOOD}"#, GOOD.replace('H', "h")), BadParamHeader::Repeated(name())),
        (format!(r#"{{"items":{GOOD}}}"#), BadParamHeader::Unreachable(name())),
        (
            format!(r#"{{"anyOf":[{{"properties":{{"b":{GOOD}}}}}]}}"#),
            BadParamHeader::Unreachable(name()),
        ),
    ] {
        assert_eq!(of_properties(&format!(r#""a":{schema}"#)), Err(fault));
    }
}

#[test]
fn data_that_looks_like_an_annotation_is_none() {
    let properties = r#""x-mcp-header":{"type":"object","default":{"x-mcp-header":""}}"#;
    assert_eq!(of_properties(properties), Ok(vec![]));
}
