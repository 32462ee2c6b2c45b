//! Relayed values keep unknown fields, key order and every digit.

use testkit::{ALICE, ERAS, List, Mock, Reply, Setup};

use crate::{exposed, with_every_kind};

/// What a parse into a typed model, or even into a generic value, would change.
const FRAGILE: &str = r#"{"z":123456789012345678901234567890,"a":1.10,"e":1E400,"neg":-0.0,"s":"\u00e9\/\ud83d\ude00 é","half":"\ud83d","nil":null,"m":{ "b":[],"a":{} }}"#;

#[tokio::test]
async fn arguments_and_results_keep_their_bytes() {
    let content = r#"[{"text":"x","type":"text","future":1.0}]"#;
    let result = format!(
        r#"{{"zeta":{FRAGILE},"content":{content},"structuredContent":{FRAGILE},"_meta":{{"vendor":{FRAGILE}}}}}"#
    );
    let script = |mock: &Mock| {
        let reply = Reply::result(&result);
        mock.tool("echo", move |_| std::future::ready(reply.clone()))
    };
    let (gateway, mocks) = with_every_kind(script, Setup::new(), "").await;
    for era in ERAS {
        let alice = gateway.client(ALICE, era).await;
        for (name, mock) in &mocks {
            let tool = exposed(name, "echo");
            let params = format!(
                r#"{{"name":"{tool}","arguments":{FRAGILE},"future":{FRAGILE},"_meta":{{"vendor":{FRAGILE}}}}}"#
            );
            let reply = alice.request("tools/call", params).await;

            let call = mock.calls().pop().unwrap();
            for place in ["/params/arguments", "/params/future", "/params/_meta/vendor"] {
                assert_eq!(call.raw_at(place), FRAGILE, "{era} to {name}");
            }
            for place in ["/result/zeta", "/result/structuredContent", "/result/_meta/vendor"] {
                assert_eq!(reply.raw_at(place), FRAGILE, "{name} to {era}");
            }
            assert_eq!(reply.raw_at("/result/content"), content);
            let keys = reply.result().as_object().unwrap().keys();
            let keys: Vec<_> = keys.filter(|key| *key != "resultType").collect();
            assert_eq!(keys, ["zeta", "content", "structuredContent", "_meta"]);
        }
    }
}

#[tokio::test]
async fn a_definition_changes_only_in_its_name() {
    let definition = |name: &str| {
        format!(
            r#"{{"zeta":{FRAGILE},"name":"{name}","inputSchema":{{"type":"object","default":{FRAGILE}}},"description":"d"}}"#
        )
    };
    let script = |mock: &Mock| mock.list(List::Tools, [definition("t")]);
    let (gateway, mocks) = with_every_kind(script, Setup::new(), "").await;
    for era in ERAS {
        let list = gateway.client(ALICE, era).await.request("tools/list", "{}").await;
        for (index, (name, _)) in mocks.iter().enumerate() {
            assert_eq!(
                list.raw_at(&format!("/result/tools/{index}")),
                definition(&exposed(name, "t"))
            );
        }
    }
}

#[tokio::test]
async fn an_id_comes_back_as_it_was_written() {
    let gateway = Setup::new().server("a", &Mock::stdio(ERAS[0])).start().await;
    for era in ERAS {
        let alice = gateway.client(ALICE, era).await;
        for id in [
            "0",
            "-7",
            "9007199254740993",
            "123456789012345678901234567890",
            r#""1""#,
            r#""\u0041 b""#,
        ] {
            let call =
                alice.envelope(id, "tools/call", r#"{"name":"mcp__a__echo","arguments":{}}"#);
            let reply = alice.post(call).send().await.reply().await;
            assert_eq!((reply.raw_at("/id"), &reply.text()[..]), (id, "{}"));
        }
    }
}

#[tokio::test]
async fn absent_or_null_arguments_arrive_as_an_empty_object() {
    let gateway = Setup::new().server("a", &Mock::stdio(ERAS[0])).start().await;
    for era in ERAS {
        let alice = gateway.client(ALICE, era).await;
        for params in [r#"{"name":"mcp__a__echo"}"#, r#"{"name":"mcp__a__echo","arguments":null}"#]
        {
            assert_eq!(alice.request("tools/call", params).await.text(), "{}");
        }
    }
}

#[tokio::test]
async fn pretty_printed_arguments_keep_their_meaning_on_every_transport() {
    let (gateway, mocks) = with_every_kind(Mock::clone, Setup::new(), "").await;
    let alice = gateway.client(ALICE, ERAS[0]).await;
    for (name, mock) in &mocks {
        alice.call(&exposed(name, "echo"), "{\r\n  \"text\": \"two\\nlines\"\n}").await.text();
        assert_eq!(mock.calls()[0]["params"]["arguments"]["text"], "two\nlines");
    }
}
