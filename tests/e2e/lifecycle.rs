//! Health, and a clean stop.

use testkit::{ALICE, ERAS, HANDSHAKE, Mock, Setup, Signal, eventually};

use crate::steering::slow_server;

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
    let ready = async || gateway.get("/ready").try_send().await.is_ok_and(|r| r.status == 200);
    eventually("/ready to turn off", async || !ready().await).await;
    gate.open();
    assert_eq!(call.await.unwrap().text(), "finished");
    assert!(gateway.exited().await.success());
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
