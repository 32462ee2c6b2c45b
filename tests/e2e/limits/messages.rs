//! The size and shape of one message, and the memory that large ones share.

use serde_json::json;
use testkit::{
    ADMIN, ALICE, BOB, ERAS, Gate, HANDSHAKE, Mock, Reply, STATELESS, Setup, Transport, eventually,
};

use super::{ECHO, assert_refused, hold, holding, limited, with_big_tool};
use crate::{assert_mentions, exposed, with_every_kind};

#[tokio::test]
async fn messages_of_megabytes_pass_by_default() {
    let mocks = [("process", Mock::stdio(HANDSHAKE)), ("endpoint", Mock::http(HANDSHAKE))];
    let mocks = mocks.map(|(name, mock)| (name.into(), with_big_tool(&mock)));
    let gateway = Setup::new().servers(&mocks, "").start().await;
    let alice = gateway.client(ALICE, HANDSHAKE).await;
    let arguments = format!(r#"{{"size":{},"padding":"{}"}}"#, 10 << 20, "y".repeat(3 << 20));
    for (name, mock) in &mocks {
        assert_eq!(alice.call(&exposed(name, "big"), &arguments).await.text().len(), 10 << 20);
        assert!(mock.calls()[0].raw().contains(&arguments));
    }
}

#[tokio::test]
async fn a_result_past_max_message_fails_that_call_only() {
    let setup = Setup::new().setting("max_message = '64KiB'");
    let (gateway, mocks) = with_every_kind(with_big_tool, setup, "").await;
    let alice = gateway.client(ALICE, STATELESS).await;
    for (name, _) in &mocks {
        let tool = exposed(name, "big");
        let failure = alice.call(&tool, json!({"size": 200_000})).await.failure();
        assert_mentions(&failure, &[name, "max_message"]);
        assert_eq!(alice.call(&tool, json!({"size": 60_000})).await.text().len(), 60_000);
    }
}

#[tokio::test]
async fn a_servers_request_past_a_limit_gets_an_error() {
    let large = format!(r#"{{"a":"{}"}}"#, "x".repeat(200_000));
    let deep = format!(r#"{{"a":{}{}}}"#, "[".repeat(30), "]".repeat(30));
    for (transport, params, setting) in [
        (Transport::Stdio, &large, "max_message"),
        (Transport::Sse, &large, "max_message"),
        (Transport::Stdio, &deep, "limits.nesting"),
        (Transport::HttpStreaming, &deep, "limits.nesting"),
    ] {
        let params = params.clone();
        let mock =
            Mock::new(transport, HANDSHAKE).tool("ask", move |call| {
                let params = params.clone();
                async move {
                    Reply::text(&call.send_request("elicitation/create", params).await["error"])
                }
            });
        let setup = limited("nesting = 19").setting("max_message = '64KiB'");
        let gateway = setup.server("a", &mock).start().await;
        let reply = gateway.client(ALICE, HANDSHAKE).await.call("mcp__a__ask", "{}").await;
        assert_mentions(&reply.text(), &["-32603", setting]);
    }
}

#[tokio::test]
async fn a_request_past_max_message_reaches_no_server() {
    let mock = Mock::stdio(HANDSHAKE);
    let gateway = Setup::new().setting("max_message = '16KiB'").server("a", &mock).start().await;
    for era in ERAS {
        let alice = gateway.client(ALICE, era).await;
        let call = alice.prepare_call("mcp__a__echo", json!({"text": "x".repeat(17_000)}));
        let mut response = call.send().await;
        assert_eq!(response.status, 413);
        assert_mentions(&response.text().await, &["max_message"]);
    }
    assert!(mock.calls().is_empty());
}

#[tokio::test]
async fn nesting_is_limited_both_ways() {
    let nested = |levels| format!(r#"{{"a":{}{}}}"#, "[".repeat(levels), "]".repeat(levels));
    let script =
        move |mock: &Mock| mock.tool("deep", move |_| async move { Reply::result(nested(18)) });
    let (gateway, mocks) = with_every_kind(script, limited("nesting = 19"), "").await;
    let alice = gateway.client(ALICE, HANDSHAKE).await;
    for (name, mock) in &mocks {
        // The message, its params and the arguments are three levels.
        let echo = exposed(name, "echo");
        assert_refused(alice.prepare_call(&echo, nested(17)).send().await, 400, "limits.nesting")
            .await;
        assert!(mock.calls().is_empty());
        let failure = alice.call(&exposed(name, "deep"), "{}").await.failure();
        assert_mentions(&failure, &[name, "limits.nesting"]);
        assert_eq!(alice.call(&echo, nested(16)).await.text(), nested(16));
    }
}

#[tokio::test]
async fn only_the_envelope_is_limited_in_its_members() {
    let members: Vec<_> = (0..1001).map(|n| format!(r#""k{n}":0"#)).collect();
    let wide = format!("{{{}}}", members.join(","));
    let result = wide.clone();
    let mock =
        Mock::stdio(HANDSHAKE).tool("wide", move |_| std::future::ready(Reply::result(&result)));
    let gateway = Setup::new().server("a", &mock).start().await;
    let alice = gateway.client(ALICE, HANDSHAKE).await;
    for request in [
        alice.post(&wide),
        alice.prepare("tools/call", &wide),
        alice.prepare("tools/call", format!(r#"{{"name":"{ECHO}","_meta":{wide}}}"#)),
        alice.post(format!(r#"{{"jsonrpc":"2.0","id":1,"error":{wide}}}"#)),
    ] {
        assert_refused(request.send().await, 400, "1000 members").await;
    }
    assert!(mock.calls().is_empty());
    assert_mentions(&alice.call("mcp__a__wide", "{}").await.failure(), &["1000 members"]);
    assert_eq!(alice.call(ECHO, &wide).await.text(), wide);
}

#[tokio::test]
async fn large_messages_share_bytes_in_flight_and_small_ones_always_pass() {
    const CAROL: &str = "carol-key-0123456789abcdef0123456789";
    let gate = Gate::new();
    let (mock, streaming) =
        (holding(&gate), with_big_tool(&Mock::new(Transport::HttpStreaming, STATELESS)));
    let setup = limited("bytes_in_flight = '4MiB'").setting("max_message = '1MiB'");
    let setup = setup.table(&format!("[[keys]]\nuser = 'carol'\nkey = '{CAROL}'"));
    let gateway = setup.server("a", &mock).server("b", &streaming).start().await;
    let [alice, bob, admin, carol] =
        [ALICE, BOB, ADMIN, CAROL].map(|key| gateway.unconnected(key, STATELESS));
    let large = json!({"text": "x".repeat(1_000_000)});
    let large_reply = || alice.call("mcp__b__big", json!({"size": 900_000}));

    let mut held = vec![hold(&alice, &mock, &large).await];
    let over_her_share = alice.prepare_call(ECHO, &large);
    assert_refused(over_her_share.clone().send().await, 503, "limits.bytes_in_flight").await;
    assert_eq!(mock.calls().len(), 1);
    held.push(hold(&bob, &mock, &large).await);
    held.push(hold(&admin, &mock, &large).await);
    // It fits only if an event counts once.
    assert_eq!(large_reply().await.text().len(), 900_000);

    held.push(hold(&carol, &mock, &large).await);
    assert_mentions(&large_reply().await.failure(), &["limits.bytes_in_flight", "try again"]);
    assert_eq!(alice.call(ECHO, "{}").await.text(), "{}");

    gate.open();
    for call in held {
        assert_eq!(call.await.unwrap().text(), "released");
    }
    eventually("room", async || over_her_share.clone().send().await.status == 200).await;
}

#[tokio::test]
async fn limits_that_could_not_hold_are_refused_at_the_start() {
    for (limit, why) in [
        ("nesting = 513", "16 to 512"),
        ("header_size = '1MiB'", "256KiB"),
        ("bytes_in_flight = '64MiB'", "max_message"),
    ] {
        assert_mentions(&limited(limit).refusal().await, &[why]);
    }
}
