//! Servers that crash, idle, or have more users than connections.

use testkit::{ADMIN, ALICE, BOB, Client, Gate, HANDSHAKE, Mock, STATELESS, Setup, eventually};

use crate::{assert_mentions, fleet::with_slow_tool};

const ECHO: &str = "mcp__a__echo";

async fn works_again(client: &Client) {
    let works = async || client.call(ECHO, "{}").await.result()["isError"] != true;
    eventually("a call to succeed", works).await;
}

#[tokio::test]
async fn through_an_outage_tools_stay_listed_and_calls_fail_clearly() {
    for mock in [Mock::stdio(HANDSHAKE), Mock::http(HANDSHAKE), Mock::http(STATELESS)] {
        let gateway = Setup::new().server("a", &mock).start().await;
        let alice = gateway.client(ALICE, HANDSHAKE).await;
        alice.call(ECHO, "{}").await.text();

        mock.go_down();
        assert_mentions(&alice.call(ECHO, "{}").await.failure(), &["The server \"a\""]);
        gateway.logs(&["the server is now failed"]).await;
        assert_eq!(alice.tool_names().await, [ECHO]);

        mock.come_up();
        gateway.output.nth(1, "the recovery", |line| line.contains("is now ready")).await;
        works_again(&alice).await;
    }
}

#[tokio::test]
async fn a_server_that_never_starts_is_retried_and_logged_once_with_its_stderr() {
    let mock = Mock::stdio(HANDSHAKE).on_start(|process| {
        process.write_stderr("no licence found\n");
        process.exit(3);
    });
    let gateway = Setup::new().server_with("a", &mock, "protocol = '2025-11-25'").start().await;
    mock.processes.nth(3, "a fourth attempt", |_| true).await;
    gateway.logs(&["is now failed", "no licence found"]).await;
    assert_eq!(gateway.log().matches("no licence found").count(), 1);
}

#[tokio::test]
async fn one_users_crash_leaves_the_others_and_the_state_alone() {
    let mock = Mock::stdio(HANDSHAKE);
    let gateway = Setup::new().server("a", &mock).start().await;
    let (alice, bob) =
        tokio::join!(gateway.client(ALICE, HANDSHAKE), gateway.client(BOB, HANDSHAKE));
    alice.call(ECHO, "{}").await.text();
    bob.call(ECHO, "{}").await.text();

    mock.calls()[0].connection.process().exit(1);
    gateway.logs(&["one user's connection failed", "alice"]).await;
    works_again(&alice).await;
    bob.call(ECHO, "{}").await.text();
    assert_eq!(mock.calls().last().unwrap().connection, mock.calls()[1].connection);
    assert_eq!(gateway.log().matches("the server is now").count(), 1);
}

#[tokio::test]
async fn an_idle_connection_stops_and_is_gone_before_the_next_starts() {
    let mock = Mock::stdio(HANDSHAKE).on_start(|process| process.ignore_end_of_input());
    let gateway = Setup::new().server_with("a", &mock, "idle_timeout = '100ms'").start().await;
    let alice = gateway.client(ALICE, HANDSHAKE).await;
    alice.call(ECHO, "{}").await.text();
    let first = mock.calls()[0].connection.clone();
    first.closed().await;

    assert_eq!(alice.tool_names().await, [ECHO]);
    alice.call(ECHO, "{}").await.text();
    assert!(!first.process().is_running());
}

#[tokio::test]
async fn at_the_cap_the_longest_idle_goes_and_a_busy_one_never() {
    let gate = Gate::new();
    let mock = with_slow_tool(Mock::stdio(HANDSHAKE), &gate);
    let setup = Setup::new().server("a", &mock).table("[limits]\nconnections_per_server = 2");
    let gateway = setup.start().await;
    let client = |key| gateway.client(key, HANDSHAKE);
    let (alice, bob, admin) = tokio::join!(client(ALICE), client(BOB), client(ADMIN));
    for client in [&alice, &bob, &alice, &admin] {
        client.call(ECHO, "{}").await.text();
    }
    mock.calls()[1].connection.process().ended().await;
    assert!(mock.calls()[0].connection.is_open());

    let busy = [&alice, &admin].map(|client| tokio::spawn(client.call("mcp__a__slow", "{}")));
    eventually("both calls", async || mock.calls().len() == 6).await;
    assert_mentions(&bob.call(ECHO, "{}").await.failure(), &["connections_per_server"]);
    gate.open();
    for call in busy {
        assert_eq!(call.await.unwrap().text(), "finished");
    }
}
