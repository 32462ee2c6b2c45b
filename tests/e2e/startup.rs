//! A server that is dead, misspelt or slow costs only its own tools.

use testkit::{ALICE, ClosedPort, ERAS, Gate, HANDSHAKE, Mock, STATELESS, Setup};

use crate::exposed;

#[tokio::test]
async fn broken_servers_cost_only_their_own_tools() {
    let (closed, never) = (ClosedPort::reserve(), Gate::new());
    let crashing = Mock::stdio(HANDSHAKE).on_start(|process| process.exit(3));
    let setup = Setup::new()
        .table("[servers.misspelt]\ncommand = 'no-such-program'")
        .table(&format!("[servers.refusing]\nurl = '{}'", closed.url()))
        .server("crashing", &crashing)
        .server("mute-process", &Mock::stdio(HANDSHAKE).held_by(&never))
        .server("mute-endpoint", &Mock::http(STATELESS).held_by(&never))
        .server("good", &Mock::stdio(HANDSHAKE));
    let gateway = setup.start().await;
    for era in ERAS {
        let alice = gateway.client(ALICE, era).await;
        assert_eq!(alice.tool_names().await, ["mcp__good__echo"]);
        assert_eq!(alice.call("mcp__good__echo", "{}").await.text(), "{}");
    }
    gateway.logs(&["misspelt", "no-such-program"]).await;
    gateway.logs(&["refusing"]).await;
    gateway.logs(&["crashing"]).await;
}

#[tokio::test]
async fn servers_start_in_parallel_and_an_early_list_waits_for_them() {
    let gate = Gate::new();
    let mocks = ["a", "b", "c"].map(|name| (name.into(), Mock::stdio(STATELESS).held_by(&gate)));
    let gateway = Setup::new().servers(&mocks, "").launch().await;
    for (_, mock) in &mocks {
        mock.receives("server/discover").await;
    }
    assert_eq!(gateway.get("/health").send().await.status, 200);

    let alice = gateway.unconnected(ALICE, STATELESS);
    let release = async {
        // One round trip, so that the list is asked for first.
        assert_eq!(gateway.get("/ready").send().await.status, 503);
        gate.open();
    };
    let (names, ()) = tokio::join!(alice.tool_names(), release);
    assert_eq!(names, ["a", "b", "c"].map(|name| exposed(name, "echo")));
}

#[tokio::test]
async fn a_server_that_misses_the_grace_is_announced_when_it_arrives() {
    let gate = Gate::new();
    let setup = Setup::new().server("prompt", &Mock::stdio(HANDSHAKE));
    let gateway = setup.server("late", &Mock::stdio(HANDSHAKE).held_by(&gate)).launch().await;
    let mut watchers = Vec::new();
    for era in ERAS {
        let alice = gateway.client(ALICE, era).await;
        assert_eq!(alice.greeting["capabilities"]["tools"]["listChanged"], true);
        assert_eq!(alice.tool_names().await, ["mcp__prompt__echo"]);
        watchers.push((alice.changes().await, alice));
    }
    gate.open();
    for (mut changes, alice) in watchers {
        changes.expect("notifications/tools/list_changed").await;
        assert_eq!(alice.tool_names().await, ["mcp__prompt__echo", "mcp__late__echo"]);
    }
}

#[tokio::test]
async fn a_server_that_is_down_at_first_is_picked_up_later() {
    let mocks = [("process", Mock::stdio(HANDSHAKE)), ("endpoint", Mock::http(STATELESS))];
    let mocks = mocks.map(|(name, mock)| (name.into(), mock.go_down()));
    let gateway = Setup::new().servers(&mocks, "").start().await;
    let alice = gateway.client(ALICE, HANDSHAKE).await;
    assert!(alice.tool_names().await.is_empty());
    mocks.iter().for_each(|(_, mock)| mock.come_up());
    for (name, _) in &mocks {
        alice.sees_tool(&exposed(name, "echo")).await;
    }
}

#[tokio::test]
async fn noise_on_stdout_and_stderr_does_no_harm() {
    let noisy = Mock::stdio(HANDSHAKE).on_start(|process| {
        process.write_stdout("Server v1 starting...\n\n{not json\n");
        process.write_stderr(&"x".repeat(1 << 20));
    });
    let gateway = Setup::new().server("noisy", &noisy).start().await;
    let alice = gateway.client(ALICE, HANDSHAKE).await;
    assert_eq!(alice.call("mcp__noisy__echo", "{}").await.text(), "{}");
}
