//! What status says, once and as a stream.

use serde_json::{Value, json};
use testkit::{ALICE, BOB, Gate, HANDSHAKE, Mock, Response, STATELESS, Setup};

use super::{WAIT, crashing_server, names};

async fn until_state(stream: &mut Response, state: &str) {
    while stream.next().await.unwrap()["servers"][0]["state"] != state {}
}

#[tokio::test]
async fn status_describes_each_server_in_config_order() {
    let setup = Setup::new()
        .server("z", &Mock::stdio(HANDSHAKE).tools(["one", "two"]))
        .server("web", &Mock::http(STATELESS))
        .server("broken", &crashing_server("no licence"))
        .server_with("off", &Mock::stdio(HANDSHAKE), "enabled = false");
    let gateway = setup.start().await;
    for key in [ALICE, BOB] {
        gateway.client(key, HANDSHAKE).await.call("mcp__z__one", "{}").await.text();
    }
    let status = gateway.admin().get("/servers").await;
    assert_eq!(names(&status), ["z", "web", "broken", "off"]);
    let [z, web, broken, off] = [0, 1, 2, 3].map(|index| &status["servers"][index]);
    let facts = |server: &Value| {
        json!(["state", "transport", "revision", "tools", "vetoes"].map(|fact| &server[fact]))
    };
    assert_eq!(facts(z), json!(["ready", "stdio", HANDSHAKE, ["mcp__z__one", "mcp__z__two"], []]));
    assert_eq!(facts(web), json!(["ready", "http", STATELESS, ["mcp__web__echo"], []]));
    assert_eq!(facts(broken), json!(["failed", "stdio", null, [], []]));
    assert_eq!(facts(off), json!(["disabled", "stdio", null, [], ["global"]]));

    assert_eq!((&z["tool_count"], &z["details"]["connections"]), (&json!(2), &json!(2)));
    assert!(z["details"]["source"].as_str().unwrap().ends_with("/gateway.toml"));
    assert!(z["started_at"].as_str().unwrap() <= z["changed_at"].as_str().unwrap());
    assert!(off["started_at"].is_null());
    assert_eq!(broken["details"]["last_error"]["stderr"], "no licence");
}

#[tokio::test]
async fn a_process_that_keeps_ending_is_shown_as_exited() {
    let mock = Mock::stdio(HANDSHAKE).tool("die", |call| {
        call.request.connection.process().exit(7);
        call.hang()
    });
    let gateway = Setup::new().server("a", &mock).start().await;
    let alice = gateway.client(ALICE, HANDSHAKE).await;
    alice.call("mcp__a__die", "{}").await.failure();
    alice.call("mcp__a__die", "{}").await.failure();
    // The state lasts only until the next attempt, so the log is its lasting witness.
    gateway.logs(&["the server is now exited"]).await;
    let recovered = gateway.admin().sees_state("a", "ready").await;
    assert!(recovered["details"]["last_error"]["message"].as_str().unwrap().contains('7'));
}

#[tokio::test]
async fn the_stream_follows_changes_and_ends_on_shutdown() {
    let gate = Gate::new();
    let setup = Setup::new().server("a", &Mock::stdio(HANDSHAKE).held_by(&gate));
    let gateway = setup.table("[limits]\nshutdown_grace = '1h'").launch().await;
    let mut stream = gateway.admin().prepare_get("/events/servers").send().await;
    until_state(&mut stream, "starting").await;
    gate.open();
    until_state(&mut stream, "ready").await;
    gateway.admin().steer("disable", "a", WAIT).await;
    until_state(&mut stream, "disabled").await;
    gateway.stop().await;
    assert!(stream.next().await.is_none());
}

#[tokio::test]
async fn the_stream_ends_when_its_key_is_removed_or_demoted() {
    for (old, new) in [("admin-key", "other-key"), ("admin = true", "")] {
        let setup = Setup::new();
        let gateway = setup.start().await;
        let mut stream = gateway.admin().prepare_get("/events/servers").send().await;
        stream.next().await.unwrap();
        let grown = setup.clone().server("later", &Mock::stdio(HANDSHAKE)).text();
        setup.write("gateway.toml", grown.replace(old, new));
        assert!(stream.next().await.is_none());
    }
}
