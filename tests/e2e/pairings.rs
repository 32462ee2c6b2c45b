//! Any client reaches any server.

use futures_util::future::join_all;
use serde_json::json;
use testkit::{ALICE, ERAS, HANDSHAKE, Mock, REVISIONS, Reply, STATELESS, Setup, Transport};

use crate::{exposed, with_every_kind};

#[tokio::test]
async fn every_client_revision_lists_and_calls_every_kind_of_server() {
    let (gateway, mocks) = with_every_kind(Mock::clone, Setup::new(), "").await;
    let tools: Vec<_> = mocks.iter().map(|(name, _)| exposed(name, "echo")).collect();
    for revision in REVISIONS {
        let alice = gateway.client(ALICE, revision).await;
        assert_eq!(alice.tool_names().await, tools, "{revision}");
        for tool in &tools {
            let arguments = json!({"from": revision, "to": tool}).to_string();
            let reply = alice.call(tool, &arguments).await;
            assert_eq!(reply.text(), arguments);
            let result_type = (revision == STATELESS).then(|| json!("complete"));
            assert_eq!(reply.result().get("resultType"), result_type.as_ref(), "{tool}");
        }
    }
    for (name, mock) in &mocks {
        assert_eq!(mock.calls().len(), REVISIONS.len(), "{name} ran each call once");
    }
}

#[tokio::test]
async fn servers_of_every_revision_are_detected() {
    let kinds = REVISIONS.into_iter().flat_map(|r| [Mock::stdio(r), Mock::http(r)]);
    let odd_ones = [Mock::http(HANDSHAKE).sessionless(), Mock::new(Transport::Sse, HANDSHAKE)];
    let mocks: Vec<_> =
        kinds.chain(odd_ones).enumerate().map(|(n, mock)| (format!("s{n}"), mock)).collect();
    let gateway = Setup::new().servers(&mocks, "").start().await;
    let alice = gateway.client(ALICE, STATELESS).await;
    for (name, _) in &mocks {
        assert_eq!(alice.call(&exposed(name, "echo"), "{}").await.text(), "{}");
    }
}

#[tokio::test]
async fn a_server_that_ignores_or_dies_of_discovery_gets_a_handshake() {
    let deaf = Mock::stdio(HANDSHAKE).on("server/discover", |call| call.hang());
    let frail = Mock::stdio(HANDSHAKE).on("server/discover", |_| async { Reply::Cut });
    let gateway = Setup::new().server("deaf", &deaf).server("frail", &frail).start().await;
    let alice = gateway.client(ALICE, HANDSHAKE).await;
    for tool in ["mcp__deaf__echo", "mcp__frail__echo"] {
        alice.sees_tool(tool).await;
        assert_eq!(alice.call(tool, "{}").await.text(), "{}");
    }
}

#[tokio::test]
async fn a_configured_protocol_and_transport_are_not_probed_for() {
    let (pinned, old) = (Mock::stdio(HANDSHAKE), Mock::new(Transport::Sse, "2024-11-05"));
    let setup = Setup::new().server_with("pinned", &pinned, "protocol = '2025-11-25'");
    let _gateway = setup.server_with("old", &old, "transport = 'sse'").start().await;
    pinned.receives("tools/list").await;
    old.receives("tools/list").await;
    assert_eq!(pinned.received.all()[0].method(), "initialize");
    assert_eq!(old.http_requests.all()[0].method, "GET");
}

#[tokio::test]
async fn a_handshake_client_gets_the_revision_it_asks_for_or_the_latest() {
    let gateway = Setup::new().start().await;
    let known = REVISIONS[..4].iter().map(|revision| (*revision, *revision));
    for (asked, given) in known.chain([("2024-01-01", HANDSHAKE)]) {
        let reply = gateway.unconnected(ALICE, asked).opening().send().await.reply().await;
        assert_eq!(reply.result()["protocolVersion"], given);
        assert_eq!(reply.result()["serverInfo"]["name"], "trunkline");
    }
}

#[tokio::test]
async fn a_stateless_client_needs_no_opening_and_gets_no_session() {
    let gateway = Setup::new().server("a", &Mock::stdio(HANDSHAKE)).start().await;
    let alice = gateway.unconnected(ALICE, STATELESS);
    let mut response = alice.prepare_call("mcp__a__echo", "{}").send().await;
    assert_eq!(response.header("mcp-session-id"), None);
    assert_eq!(response.reply().await.text(), "{}");

    let list = alice.request("tools/list", "{}").await;
    assert_eq!(list.result()["resultType"], "complete");
    assert!(list.result()["ttlMs"].is_u64() && list.result()["cacheScope"].is_string(), "{list:?}");
}

#[tokio::test]
async fn overlapping_calls_under_one_id_each_get_their_own_reply() {
    const CALLS: usize = 8;
    let wait_for_all = |mock: &Mock| {
        let all_here = std::sync::Arc::new(tokio::sync::Barrier::new(CALLS));
        mock.tool("echo", move |call| {
            let all_here = all_here.clone();
            async move {
                all_here.wait().await;
                call.echo()
            }
        })
    };
    let (gateway, mocks) = with_every_kind(wait_for_all, Setup::new(), "").await;
    for era in ERAS {
        let alice = &gateway.client(ALICE, era).await;
        for (name, _) in &mocks {
            join_all((0..CALLS).map(|n| async move {
                let params = json!({"name": exposed(name, "echo"), "arguments": {"n": n}});
                let mut response = alice.post(alice.envelope(1, "tools/call", params)).send().await;
                assert_eq!(response.reply().await.text(), format!(r#"{{"n":{n}}}"#));
            }))
            .await;
        }
    }
}
