//! Processes that die, chatter or stop reading.

use serde_json::json;
use testkit::{ALICE, BOB, HANDSHAKE, Mock, Reply, Setup, eventually};

use super::{ECHO, assert_echoes, before};
use crate::assert_mentions;

#[tokio::test]
async fn dying_of_discovery_counts_as_no_crash_and_happens_once() {
    let mock = Mock::stdio(HANDSHAKE).on("server/discover", |_| async { Reply::Cut });
    let (gateway, alice) = before(&mock).await;
    assert_echoes(&alice).await;
    assert_echoes(&gateway.client(BOB, HANDSHAKE).await).await;
    assert_eq!(mock.requests("server/discover").len(), 1);
    super::assert_no_error(&gateway).await;
    assert_eq!(gateway.log().matches("the server is now").count(), 1);
}

#[tokio::test]
async fn ignoring_discovery_costs_no_second_process() {
    let mock = Mock::stdio(HANDSHAKE).on("server/discover", |call| call.hang());
    let (gateway, alice) = before(&mock).await;
    assert_echoes(&alice).await;
    assert_eq!(mock.processes.all().len(), 1);
    super::assert_no_error(&gateway).await;
}

#[tokio::test]
async fn discovery_may_be_refused_with_no_id() {
    let refusal = r#"{"jsonrpc":"2.0","id":null,"error":{"code":-32600,"message":"what?"}}"#;
    let mock = Mock::stdio(HANDSHAKE)
        .on("server/discover", move |_| async move { Reply::Verbatim(refusal.into()) });
    assert_echoes(&before(&mock).await.1).await;
}

#[tokio::test]
async fn log_lines_amid_a_call_are_skipped_and_logged() {
    let mock = Mock::stdio(HANDSHAKE).tool("echo", |call| async move {
        call.write(format!("{}\r\n", json!({"level": "info", "id": call.request["id"]})));
        call.write(&b"\xff\xfe\n42\n[]\n\x1b[32mworking hard\x1b[0m\n"[..]);
        call.request.connection.process().write_stderr(&"x".repeat(1 << 20));
        call.echo()
    });
    let (gateway, alice) = before(&mock).await;
    assert_echoes(&alice).await;
    assert!(!gateway.logs(&["skipped output", "working hard"]).await.contains('\x1b'));
}

#[tokio::test]
async fn a_child_that_prints_without_end_holds_up_nobody_and_does_not_fill_the_log() {
    let setup = Setup::new().server("a", &Mock::stdio(HANDSHAKE));
    let gateway = setup.table("[servers.loop]\ncommand = 'yes'").start().await;
    gateway.logs(&["too much output is not a message"]).await;
    assert_echoes(&gateway.client(ALICE, HANDSHAKE).await).await;
    gateway.stop().await;
    assert_eq!(gateway.log().matches("skipped output").count(), 1000);
}

#[tokio::test]
async fn a_second_reply_to_a_call_answers_no_other() {
    let mock = Mock::stdio(HANDSHAKE).tool("echo", |call| async move {
        for earlier in call.mock.calls().iter().filter(|it| it["id"] != call.request["id"]) {
            call.write(format!(
                "{}\n",
                json!({"jsonrpc": "2.0", "id": earlier["id"], "result": {}})
            ));
        }
        call.echo()
    });
    let (_gateway, alice) = before(&mock).await;
    assert_echoes(&alice).await;
    assert_echoes(&alice).await;
}

#[tokio::test]
async fn a_child_that_stops_reading_holds_up_only_its_own_calls() {
    let deafen = |call: testkit::Call| async move {
        call.request.connection.process().stop_reading();
        call.echo()
    };
    let mock = Mock::stdio(HANDSHAKE).tool("deafen", deafen);
    let setup = Setup::new().server("a", &mock);
    let gateway = setup.server("b", &Mock::stdio(HANDSHAKE)).start().await;
    let alice = gateway.client(ALICE, HANDSHAKE).await;
    alice.call("mcp__a__deafen", "{}").await.text();

    let more_than_a_pipe = json!({"text": "x".repeat(1 << 20)});
    let stuck = [(); 2].map(|()| tokio::spawn(alice.call(ECHO, more_than_a_pipe.clone())));
    eventually("both calls", async || gateway.admin().server("a").await["details"]["calls"] == 2)
        .await;
    assert_echoes(&gateway.client(BOB, HANDSHAKE).await).await;
    assert_eq!(alice.call("mcp__b__echo", "{}").await.text(), "{}");
    mock.processes.all()[0].exit(1);
    for call in stuck {
        assert_mentions(&call.await.unwrap().failure(), &["\"a\"", "may have run"]);
    }
}

#[tokio::test]
async fn a_death_halfway_through_a_reply_fails_every_pending_call_with_the_cause() {
    let mock = Mock::stdio(HANDSHAKE).tool("hang", |call| call.hang());
    let (_gateway, alice) = before(&mock).await;
    let pending = [(); 5].map(|()| tokio::spawn(alice.call("mcp__a__hang", "{}")));
    eventually("the calls", async || mock.calls().len() == 5).await;
    let process = mock.processes.all().remove(0);
    process.write_stdout(r#"{"jsonrpc":"2.0","result":{"content":["#);
    process.exit(42);
    for call in pending {
        assert_mentions(&call.await.unwrap().failure(), &["\"a\"", "42", "may have run"]);
    }
    assert_echoes(&alice).await;
    assert_eq!(mock.calls().len(), 6);
}
