//! Restart, enable and disable.

use futures_util::future::join_all;
use serde_json::{Value, json};
use testkit::{ALICE, Gate, HANDSHAKE, Mock, Setup};

use super::{WAIT, crashing_server, processes, slow_server};

fn course(server: &Value) -> Value {
    json!(["state", "desired", "applied", "pending"].map(|fact| &server[fact]))
}

#[tokio::test]
async fn a_restart_syncs_tools_by_exact_name_and_leaves_others_alone() {
    let (git, other) = (Mock::stdio(HANDSHAKE).tools(["old", "kept"]), Mock::stdio(HANDSHAKE));
    let gateway = Setup::new().server("git", &git).server("git_x", &other).start().await;
    let alice = gateway.client(ALICE, HANDSHAKE).await;
    let mut changes = alice.changes().await;
    git.tools(["kept", "new"]);
    assert_eq!(gateway.admin().steer("restart", "git", WAIT).await["state"], "ready");

    changes.expect("notifications/tools/list_changed").await;
    assert_eq!(alice.tool_names().await, ["mcp__git__kept", "mcp__git__new", "mcp__git_x__echo"]);
    assert_eq!(alice.call("mcp__git__old", "{}").await.error_code(), -32602);
    assert_eq!((processes(&git), processes(&other)), ((2, 1), (1, 1)));
}

#[tokio::test]
async fn enable_and_disable_are_idempotent() {
    let mock = Mock::stdio(HANDSHAKE);
    let gateway = Setup::new().server("a", &mock).start().await;
    for (action, state, expected) in
        [("enable", "ready", (1, 1)), ("disable", "disabled", (1, 0)), ("enable", "ready", (2, 1))]
    {
        let once = gateway.admin().steer(action, "a", WAIT).await;
        assert_eq!(once["state"], state);
        assert_eq!(gateway.admin().steer(action, "a", WAIT).await, once);
        assert_eq!(processes(&mock), expected);
    }
}

#[tokio::test]
async fn actions_at_once_never_run_two_processes() {
    let mock = Mock::stdio(HANDSHAKE);
    let (seen, most) = (mock.clone(), testkit::Journal::default());
    let running = most.clone();
    mock.on_start(move |_| running.record(processes(&seen).1));
    let gateway = Setup::new().server("a", &mock).start().await;
    let admin = gateway.admin();
    let actions = ["restart", "disable", "enable"].into_iter().cycle().take(30);
    let send = |action| admin.prepare_post(&format!("/servers/a/{action}"), WAIT).send();
    for response in join_all(actions.map(send)).await {
        assert!([200, 409].contains(&response.status), "{response:?}");
    }
    admin.steer("enable", "a", WAIT).await;
    assert_eq!(admin.steer("restart", "a", WAIT).await["state"], "ready");
    assert_eq!(most.all().into_iter().max(), Some(1));
}

#[tokio::test]
async fn a_call_in_flight_finishes_while_the_action_shows_as_pending() {
    for (action, meanwhile, state) in [
        ("disable", json!(["disabling", "disabled", "enabled", "disable"]), "disabled"),
        ("restart", json!(["restarting", "enabled", "enabled", "restart"]), "ready"),
    ] {
        let (mock, gate) = slow_server();
        let setup = Setup::new().server("a", &mock).server("b", &Mock::stdio(HANDSHAKE));
        let gateway = setup.start().await;
        let (admin, alice) = (gateway.admin(), gateway.client(ALICE, HANDSHAKE).await);
        let call = tokio::spawn(alice.call("mcp__a__slow", "{}"));
        mock.receives("tools/call").await;

        for _ in 0..2 {
            let server = admin.steer(action, "a", "{}").await;
            assert_eq!((&course(&server), &server["details"]["calls"]), (&meanwhile, &json!(1)));
        }
        assert_eq!(admin.steer("restart", "b", WAIT).await["state"], "ready");
        assert_eq!(processes(&mock), (1, 1));

        gate.open();
        assert_eq!(call.await.unwrap().text(), "finished");
        let after = admin.sees_state("a", state).await;
        assert_eq!(course(&after), json!([state, meanwhile[1], meanwhile[1], null]));
        assert_eq!(processes(&mock), if action == "restart" { (2, 1) } else { (1, 0) });
    }
}

#[tokio::test]
async fn a_connect_under_way_is_revoked() {
    let gate = Gate::new();
    let mock = Mock::stdio(HANDSHAKE).held_by(&gate);
    let gateway = Setup::new().server("a", &mock).launch().await;
    let first = mock.processes.first("a process", |_| true).await;
    gateway.admin().steer("restart", "a", "{}").await;
    first.ended().await;
    mock.processes.nth(1, "the next process", |_| true).await;

    assert_eq!(gateway.admin().steer("disable", "a", WAIT).await["state"], "disabled");
    gate.open();
    assert_eq!(processes(&mock), (2, 0));
    assert!(gateway.client(ALICE, HANDSHAKE).await.tool_names().await.is_empty());
}

#[tokio::test]
async fn restarting_an_unknown_or_a_disabled_server_has_its_own_error() {
    let mock = Mock::stdio(HANDSHAKE);
    let gateway = Setup::new().server_with("off", &mock, "enabled = false").start().await;
    let refusal = |path| gateway.admin().prepare_post(path, WAIT).refusal();
    assert_eq!(refusal("/servers/none/restart").await, "404 unknown_server");
    assert_eq!(refusal("/servers/off/restart").await, "409 server_disabled");
    assert_eq!(processes(&mock), (0, 0));
}

#[tokio::test]
async fn an_enable_that_fails_stays_enabled_and_shows_the_failure() {
    let mock = crashing_server("no licence");
    let gateway = Setup::new().server_with("a", &mock, "enabled = false").start().await;
    let server = gateway.admin().steer("enable", "a", WAIT).await;
    assert_eq!(course(&server), json!(["failed", "enabled", "enabled", null]));
    assert_eq!(server["details"]["last_error"]["stderr"], "no licence");
    mock.on_start(|_| {});
    gateway.admin().sees_state("a", "ready").await;
}
