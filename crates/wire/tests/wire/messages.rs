use proptest::{prop_assert_eq, proptest};
use trunkline_wire::{Json, Message, MessageError, Object, Payload, RpcError, code, meta};

use crate::{documents, json, object, seeded};

fn parse(members: &str) -> Result<Message, MessageError> {
    Message::parse(format!(r#"{{"jsonrpc":"2.0",{members}}}"#).into())
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_message_reads_back_as_it_was_written(
        id in documents::string(), method in documents::string(), body in documents::object(),
    ) {
        let (id, body) = (json(&id), object(&body));
        let method: String = serde_json::from_str(&method).unwrap();
        for message in [
            Message::Request { id: id.clone(), method: method.clone(), params: body.clone() },
            Message::Notification { method, params: body.clone() },
            Message::Response { id: id.clone(), reply: Ok(body.clone()) },
            Message::Response { id, reply: Err(RpcError(body)) },
        ] {
            prop_assert_eq!(Message::parse(message.encode().into_bytes()).unwrap(), message);
        }
    }

    #[test]
    fn an_envelope_is_a_parse_error_exactly_when_it_is_not_json(params in documents::damaged()) {
        let text = [br#"{"jsonrpc":"2.0","method":"m","params":"#, &params[..], b"}"].concat();
        let valid = serde_json::from_slice::<&serde_json::value::RawValue>(&text).is_ok();
        prop_assert_eq!(matches!(Message::parse(text.into()), Err(MessageError::Json(_))), !valid);
    }
}

#[test]
fn absent_and_null_members_read_alike() {
    let request = Message::Request { id: json("1.0"), method: "m".into(), params: Object::new() };
    assert_eq!(parse(r#""id":1.0,"method":"m""#).unwrap(), request);
    assert_eq!(parse(r#""id":1.0,"method":"m","params":null,"result":null"#).unwrap(), request);
    let response = Message::Response { id: Json::NULL, reply: Ok(Object::new()) };
    assert_eq!(parse(r#""result":{},"error":null"#).unwrap(), response);
}

#[test]
fn a_misshapen_message_is_refused_under_its_id() {
    for members in [
        r#""method":7"#,
        r#""method":"m","params":[]"#,
        r#""method":"a","method":"b""#,
        r#""method":"a","Method":"b""#,
        r#""method":"m","result":{}"#,
        r#""result":{},"error":{}"#,
        r#""result":7"#,
        r#""result":7,"params":{}"#,
        r#""error":"no""#,
        r#""params":{}"#,
    ] {
        let error = parse(&format!(r#""id":"x",{members}"#)).unwrap_err();
        assert_eq!(error.id(), Some(&json(r#""x""#)), "{members}");
        assert_eq!(RpcError::from(&error).code(), Some(code::INVALID_REQUEST));
    }
    for id in ["null", "true", "{}"] {
        assert_eq!(parse(&format!(r#""id":{id},"method":"m""#)).unwrap_err().id(), None);
    }
}

#[test]
fn each_entry_of_a_batch_stands_alone() {
    let batch = Payload::parse(r#" [{"jsonrpc":"2.0","method":"m"}, 7]"#.into());
    let Ok(Payload::Batch(entries)) = batch else { panic!("{batch:?}") };
    assert!(matches!(entries[..], [Ok(Message::Notification { .. }), Err(_)]));
    assert!(Payload::parse("[]".into()).is_err());
}

#[test]
fn only_the_keys_of_one_hop_leave_meta() {
    for (before, after) in [
        (r#"{"_meta":{"progressToken":1,"mine":1.0},"z":0}"#, r#"{"_meta":{"mine":1.0},"z":0}"#),
        (r#"{"_meta":{"io.modelcontextprotocol/serverInfo":{}},"z":0}"#, r#"{"z":0}"#),
        (r#"{"_meta":{ }}"#, r#"{"_meta":{ }}"#),
    ] {
        let mut holder = object(before);
        meta::strip(&mut holder);
        assert_eq!(holder.to_json().text(), after);
    }
}
