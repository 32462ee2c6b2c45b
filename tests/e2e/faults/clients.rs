//! Clients that are sloppy, slow or many.

use futures_util::{StreamExt, stream};
use serde_json::json;
use testkit::{ALICE, BOB, ERAS, Gate, HANDSHAKE, List, Mock, STATELESS, Setup};

use super::{ECHO, assert_echoes, before};
use crate::fleet::with_slow_tool;

#[tokio::test]
async fn any_accept_header_gets_a_form_that_it_takes() {
    let (gateway, _) = before(&Mock::stdio(HANDSHAKE)).await;
    for era in ERAS {
        let alice = gateway.client(ALICE, era).await;
        for accept in [None, Some("*/*"), Some("application/json"), Some("text/event-stream")] {
            for request in [alice.opening(), alice.prepare_call(ECHO, "{}")] {
                let request = request.without("accept");
                let request = accept.iter().fold(request, |it, value| it.header("accept", value));
                let mut response = request.send().await;
                assert_eq!(response.is_stream(), accept == Some("text/event-stream"), "{accept:?}");
                assert_ne!(response.reply().await.result()["isError"], true);
            }
        }
    }
}

#[tokio::test]
async fn a_client_that_takes_only_json_gets_it_though_the_server_reports_progress() {
    let mock = Mock::stdio(HANDSHAKE).tool("echo", |call| async move {
        call.progress(1, 2);
        call.echo()
    });
    let (gateway, _) = before(&mock).await;
    for era in ERAS {
        let params = json!({"name": ECHO, "arguments": {}, "_meta": {"progressToken": 1}});
        let call = gateway.client(ALICE, era).await.prepare("tools/call", params);
        let mut response = call.header("accept", "application/json").send().await;
        assert!(!response.is_stream());
        assert_eq!(response.reply().await.text(), "{}");
    }
}

#[tokio::test]
async fn a_last_slash_a_query_and_a_charset_are_served_with_no_redirect() {
    let (gateway, _) = before(&Mock::stdio(HANDSHAKE)).await;
    for (era, path) in ERAS.into_iter().flat_map(|era| [(era, "/mcp/"), (era, "/mcp?a=1")]) {
        let alice = testkit::Client::new(&gateway.url(path), ALICE, era).connect().await;
        let call = alice.prepare_call(ECHO, "{}");
        let call = call.header("content-type", "application/json; charset=utf-8");
        assert_eq!(call.send().await.reply().await.text(), "{}");
    }
}

#[tokio::test]
async fn initialize_needs_no_version_capabilities_or_params() {
    let (gateway, _) = before(&Mock::stdio(HANDSHAKE)).await;
    for params in ["", r#","params":{}"#, r#","params":{"capabilities":null,"clientInfo":null}"#] {
        let mut alice = gateway.unconnected(ALICE, HANDSHAKE);
        let opening =
            alice.post(format!(r#"{{"jsonrpc":"2.0","id":0,"method":"initialize"{params}}}"#));
        let mut response = opening.without("mcp-protocol-version").send().await;
        assert!(response.reply().await.result()["protocolVersion"].is_string());
        alice.session = Some(response.header("mcp-session-id").unwrap().into());
        assert_echoes(&alice).await;
    }
}

#[tokio::test]
async fn initialize_with_a_stale_session_id_opens_a_fresh_session() {
    let (_gateway, mut alice) = before(&Mock::stdio(HANDSHAKE)).await;
    alice.session = Some("from-another-life".into());
    assert_echoes(&alice.connect().await).await;
}

#[tokio::test]
async fn a_client_that_stops_reading_holds_up_no_other_call_on_the_same_process() {
    let mock = Mock::stdio(HANDSHAKE).tool("flood", |call| async move {
        let (token, text) = (&call.params()["_meta"]["progressToken"], "x".repeat(64 << 10));
        for n in 0..400 {
            let params =
                format!(r#"{{"progressToken":{token},"progress":{n},"message":"{text}"}}"#);
            call.notify("notifications/progress", params);
        }
        call.echo()
    });
    let gateway = Setup::new().server_with("a", &mock, "share = 'everyone'").start().await;
    let alice = gateway.client(ALICE, HANDSHAKE).await;
    let params = json!({"name": "mcp__a__flood", "arguments": {}, "_meta": {"progressToken": 1}});
    let mut unread = alice.prepare("tools/call", params).send().await;
    assert_echoes(&gateway.client(BOB, HANDSHAKE).await).await;
    assert_echoes(&alice).await;
    assert_eq!(unread.reply().await.text(), "{}");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn thousands_of_abandoned_sessions_cost_next_to_nothing() {
    let mock = Mock::stdio(HANDSHAKE);
    let (gateway, first) = before(&mock).await;
    let kib_after = async |sessions| {
        let open = async |_| assert_echoes(&gateway.client(ALICE, HANDSHAKE).await).await;
        stream::iter(0..sessions).for_each_concurrent(4, open).await;
        let status = std::fs::read_to_string(format!("/proc/{}/status", gateway.pid())).unwrap();
        let mut words = status.split_whitespace().skip_while(|word| *word != "RssAnon:");
        words.nth(1).unwrap().parse::<u64>().unwrap()
    };
    let (warm, full) = (kib_after(200).await, kib_after(2000).await);
    assert!(full < warm + 2000 * 8, "from {warm} to {full} KiB");
    assert_eq!(mock.processes.all().len(), 1);
    assert_echoes(&first).await;
}

#[tokio::test]
async fn streams_tell_a_proxy_not_to_buffer_and_a_slow_call_opens_with_a_comment() {
    let gate = Gate::new();
    let (gateway, alice) = before(&with_slow_tool(Mock::stdio(HANDSHAKE), &gate)).await;
    let slow = alice.prepare_call("mcp__a__slow", "{}").header("accept-encoding", "gzip");
    let (mut call, mut push) = (slow.send().await, alice.changes().await);
    let listen = gateway.client(ALICE, STATELESS).await.changes().await;
    for stream in [&call, &push, &listen] {
        assert_eq!(stream.header("x-accel-buffering"), Some("no"));
        assert_eq!(stream.header("cache-control"), Some("no-cache, no-transform"));
        assert_eq!(stream.header("content-encoding"), None);
    }
    for stream in [&mut call, &mut push] {
        assert_eq!(stream.next_event().await.unwrap().data, "");
    }
    gate.open();
    assert_eq!(call.reply().await.text(), "finished");
}

#[tokio::test]
async fn a_list_whose_last_server_is_removed_is_empty() {
    let mock = Mock::stdio(HANDSHAKE)
        .list(List::Prompts, [json!({"name": "p"})])
        .list(List::Resources, [json!({"name": "r", "uri": "a://r"})]);
    let bare = Setup::new();
    let gateway = bare.clone().server("a", &mock).start().await;
    // It need not have discovered anything.
    let alice = gateway.unconnected(ALICE, STATELESS);
    let mut changes = alice.changes().await;
    bare.save();
    for _ in ["tools", "prompts", "resources"] {
        changes.next().await.unwrap();
    }
    for client in [alice, gateway.client(ALICE, HANDSHAKE).await] {
        for list in List::ALL {
            assert!(client.list(list).await.is_empty(), "{list:?}");
        }
    }
}

#[tokio::test]
async fn a_list_that_never_was_is_an_unknown_method_to_a_stateless_client() {
    let (gateway, _) = before(&Mock::stdio(HANDSHAKE)).await;
    let alice = gateway.client(ALICE, STATELESS).await;
    assert_eq!(alice.request("prompts/list", "{}").await.error_code(), -32601);
}
