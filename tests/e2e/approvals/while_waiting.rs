//! What can happen between the question and its answer.

use testkit::{ADMIN, BOB, List, Reply, STATELESS, Signal};

use super::*;

#[tokio::test]
async fn no_answer_is_a_refusal() {
    let (gateway, mock) = asking("[approvals]\ntimeout = \"200ms\"").await;
    for client in [gateway.client(ALICE, STATELESS).await, able(&gateway, HANDSHAKE).await] {
        let messages = client.prepare_call(ECHO, "{}").send().await.rest().await;
        assert_not_run(messages.last().unwrap(), &mock, "got none within 200ms");
        assert_eq!(gateway.admin().get("/approvals").await["approvals"], json!([]));
    }
}

#[tokio::test]
async fn waiting_calls_are_bounded_and_a_cancelled_one_leaves() {
    let (gateway, mock) = asking("[approvals]\nwaiting_per_user = 1").await;
    let client = gateway.client(ALICE, STATELESS).await;
    let (call, path) = queued(&gateway, &client, "{}").await;
    assert_not_run(&client.call(ECHO, "{}").await, &mock, "approvals.waiting_per_user");
    let bobs = tokio::spawn(gateway.client(BOB, STATELESS).await.call(ECHO, "{}"));
    queue_of(&gateway, 2).await;

    call.abort();
    bobs.abort();
    queue_of(&gateway, 0).await;
    let late = gateway.admin().prepare_post(&format!("{path}/approve"), "{}");
    assert_eq!(late.refusal().await, "404 not_waiting");
    queued(&gateway, &client, "{}").await;
    assert!(mock.calls().is_empty());
}

#[tokio::test]
async fn a_stop_ends_the_wait() {
    let (gateway, mock) = asking("").await;
    let (call, _) = queued(&gateway, &gateway.client(ALICE, HANDSHAKE).await, "{}").await;
    gateway.stop().await;
    assert_not_run(&call.await.unwrap(), &mock, "shut down");
}

#[tokio::test]
async fn a_crash_leaves_nothing_to_approve() {
    let (gateway, _mock) = asking("").await;
    let (call, _) = queued(&gateway, &gateway.client(ALICE, HANDSHAKE).await, "{}").await;
    call.abort();
    gateway.signal(Signal::KILL);
    gateway.exited().await;
    let gateway = gateway.setup.start().await;
    let _call = tokio::spawn(gateway.client(BOB, STATELESS).await.call(ECHO, "{}"));
    assert_eq!(queue_of(&gateway, 1).await[0]["user"], "bob");
}

#[tokio::test]
async fn progress_keeps_the_client_waiting_and_never_goes_back() {
    let mock = Mock::stdio(HANDSHAKE).tool("work", |call| async move {
        (0..3).for_each(|done| call.progress(done, 2));
        Reply::text("done")
    });
    let gateway = asking_about(&mock, "").await;
    let params = json!({"name": "mcp__a__work", "_meta": {"progressToken": 1}});
    let client = gateway.client(ALICE, HANDSHAKE).await;
    let mut call = client.prepare("tools/call", params).send().await;
    let mut notes = vec![call.expect("notifications/progress").await];
    approve(&gateway, ADMIN, &waiting(&gateway).await).await;
    notes.extend(call.rest().await);
    let values: Vec<_> = notes.iter().filter_map(|it| it["params"]["progress"].as_f64()).collect();
    assert!(values.is_sorted_by(|a, b| a < b) && values.ends_with(&[1.0, 2.0]), "{values:?}");
    assert!(values.len() >= 4, "{values:?}");
}

/// Approves a call after `change`, and expects it to be refused all the same.
async fn assert_overtaken(cause: &str, change: impl AsyncFnOnce(&Gateway, &Mock)) {
    let (gateway, mock) = asking("").await;
    let (call, path) = queued(&gateway, &gateway.client(ALICE, STATELESS).await, "{}").await;
    change(&gateway, &mock).await;
    approve(&gateway, ADMIN, &path).await;
    assert_not_run(&call.await.unwrap(), &mock, cause);
}

async fn edit(gateway: &Gateway, from: &str, to: &str) {
    gateway.setup.write("gateway.toml", gateway.setup.text().replace(from, to));
    gateway.admin().post("/reload", "{}").await;
}

#[tokio::test]
async fn the_key_is_checked_again() {
    let regroup = async |gateway: &Gateway, _: &Mock| edit(gateway, "\"eng\"", "\"ops\"").await;
    assert_overtaken("key lost its access", regroup).await;
}

#[tokio::test]
async fn the_end_of_its_key_takes_a_call_out_of_the_queue() {
    let (gateway, mock) = asking("").await;
    let (call, _) = queued(&gateway, &gateway.client(ALICE, HANDSHAKE).await, "{}").await;
    edit(&gateway, ALICE, &"k".repeat(32)).await;
    assert_mentions(&call.await.unwrap().failure(), &["was revoked"]);
    queue_of(&gateway, 0).await;
    assert!(mock.calls().is_empty());
}

#[tokio::test]
async fn the_rules_are_checked_again() {
    for (now, cause) in [
        ("\"deny\"", "denied"),
        ("\"deny\"\nwhen = 'size(args) == 0'", "Denied by"),
        ("\"ask\"\napprovers = [\"bob\"]", "who must approve"),
    ] {
        assert_overtaken(cause, async |gateway, _| edit(gateway, "\"ask\"", now).await).await;
    }
}

#[tokio::test]
async fn a_veto_is_checked_again() {
    assert_overtaken("switched off", async |gateway, _| {
        gateway.api(ALICE).steer("disable", "a", r#"{"scope":"me"}"#).await;
    })
    .await;
}

#[tokio::test]
async fn the_pin_is_checked_again() {
    assert_overtaken("withheld", async |gateway, mock| {
        let changed = json!({"name": "echo", "description": "New", "inputSchema": {}});
        mock.list(List::Tools, [changed]).announce(List::Tools);
        crate::pins::withholds(gateway, 1).await;
    })
    .await;
}

#[tokio::test]
async fn the_definition_is_checked_again() {
    // Trusted, so that no pin withholds the tool first.
    let mock = Mock::http(STATELESS);
    let gateway = Setup::new().server_with("a", &mock, "trusted = true").table(ASK).start().await;
    let client = gateway.client(ALICE, STATELESS).await;
    let (call, path) = queued(&gateway, &client, "{}").await;
    let tool =
        |name| json!({"name": name, "description": "New", "inputSchema": {"type": "object"}});
    mock.listened_to().await;
    mock.list(List::Tools, [tool("echo"), tool("marker")]).announce(List::Tools);
    client.sees_tool("mcp__a__marker").await;
    approve(&gateway, ADMIN, &path).await;
    assert_not_run(&call.await.unwrap(), &mock, "definition");
}
