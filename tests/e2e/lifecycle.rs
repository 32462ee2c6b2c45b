//! Health, and a clean stop.

use testkit::{ALICE, BOB, Call, ERAS, HANDSHAKE, Mock, STATELESS, Setup, Signal, eventually};

use crate::{
    assert_mentions,
    audit::{rows, words},
    exposed,
    steering::slow_server,
    with_every_kind,
};

#[tokio::test]
async fn health_and_readiness_need_no_key_and_pass_under_any_host() {
    let gateway = Setup::new().start().await;
    for path in ["/health", "/ready"] {
        assert_eq!(gateway.get(path).header("host", "pod.test:8808").send().await.status, 200);
    }
}

#[tokio::test]
async fn sigterm_lets_a_running_call_finish() {
    let (mock, gate) = slow_server();
    let gateway = Setup::new().server("a", &mock).start().await;
    let call = tokio::spawn(gateway.client(ALICE, HANDSHAKE).await.call("mcp__a__slow", "{}"));
    mock.receives("tools/call").await;

    gateway.signal(Signal::TERM);
    eventually("/ready to say no", async || gateway.get("/ready").send().await.status == 503).await;
    assert_eq!(gateway.get("/health").send().await.status, 200);
    let late = gateway.unconnected(BOB, STATELESS).call("mcp__a__slow", "{}").await;
    assert_mentions(&late.failure(), &["shutting down"]);
    gate.open();
    assert_eq!(call.await.unwrap().text(), "finished");
    assert!(gateway.exited().await.success());

    assert_eq!(mock.calls().len(), 1);
    let rows = rows(&gateway.setup.start().await, "").await;
    assert_eq!(words(&rows, "user outcome"), ["bob failed", "alice ok"]);
}

#[tokio::test]
async fn a_call_that_outlasts_the_grace_is_answered_and_its_server_stopped() {
    let setup = Setup::new().table("[limits]\nshutdown_grace = '50ms'");
    let (gateway, mocks) = with_every_kind(|mock| mock.tool("hang", Call::hang), setup, "").await;
    let mut calls = Vec::new();
    for (name, mock) in &mocks {
        for era in ERAS {
            let client = gateway.client(ALICE, era).await;
            calls.push(tokio::spawn(client.call(&exposed(name, "hang"), "{}")));
        }
        eventually("both calls", async || mock.calls().len() == ERAS.len()).await;
    }
    gateway.stop().await;
    for call in calls {
        assert_mentions(&call.await.unwrap().failure(), &["may have"]);
    }
    for process in mocks.iter().flat_map(|(_, mock)| mock.processes.all()) {
        process.ended().await;
    }
}

#[tokio::test]
async fn a_second_signal_stops_at_once_and_keeps_the_rows() {
    let (mock, _gate) = slow_server();
    let setup = Setup::new().server("a", &mock).table("[limits]\nshutdown_grace = '1h'");
    let gateway = setup.start().await;
    let call = gateway.unconnected(ALICE, STATELESS).prepare_call("mcp__a__slow", "{}");
    let _call = tokio::spawn(call.try_send());
    mock.receives("tools/call").await;

    gateway.signal(Signal::TERM);
    gateway.logs(&["a second signal stops at once"]).await;
    gateway.signal(Signal::INT);
    assert_eq!(gateway.exited().await.code(), Some(1));
    mock.processes.all()[0].ended().await;
    assert_eq!(words(&rows(&setup.start().await, "").await, "tool"), ["slow"]);
}

#[tokio::test]
async fn sigterm_ends_open_streams_and_sessions() {
    let mock = Mock::http(HANDSHAKE);
    let setup = Setup::new().server("a", &mock).table("[limits]\nshutdown_grace = '1h'");
    let gateway = setup.start().await;
    let mut streams = Vec::new();
    for era in ERAS {
        streams.push(gateway.client(ALICE, era).await.changes().await);
    }
    gateway.stop().await;
    mock.receives("tools/list").await.connection.closed().await;
}

#[tokio::test]
async fn sigterm_leaves_no_process_behind_however_stubborn() {
    let mock = Mock::stdio(HANDSHAKE).on_start(|process| {
        process.ignore_end_of_input();
        process.ignore_term();
        process.spawn_grandchild();
    });
    let gateway = Setup::new().server("a", &mock).start().await;
    mock.processes.first("the grandchild", |process| process.is_grandchild).await;
    gateway.stop().await;
    for process in mock.processes.all() {
        process.ended().await;
    }
}
