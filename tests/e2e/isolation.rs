//! What a server gets of its users and of the gateway.

use serde_json::json;
use testkit::{ALICE, BOB, ERAS, HANDSHAKE, Mock, STATELESS, Setup, Transport};

use crate::{exposed, with_every_kind};

/// For each server that keeps state, checks whether Alice's two apps and Bob met on one connection.
async fn assert_sharing(settings: &str, with_bob: bool) {
    let (gateway, mocks) = with_every_kind(Mock::clone, Setup::new(), settings).await;
    for (key, era) in [(ALICE, HANDSHAKE), (BOB, HANDSHAKE), (ALICE, STATELESS)] {
        let client = gateway.client(key, era).await;
        for (name, _) in &mocks {
            client.call(&exposed(name, "echo"), "{}").await.text();
        }
    }
    let keeps_state =
        |mock: &Mock| mock.transport == Transport::Stdio || mock.revision != STATELESS;
    for (name, mock) in mocks.iter().filter(|(_, mock)| keeps_state(mock)) {
        let used: Vec<_> = mock.calls().into_iter().map(|call| call.connection).collect();
        assert_eq!(
            used[0],
            mock.receives("tools/list").await.connection,
            "{name}: the first is reused"
        );
        assert_eq!(used[0], used[2], "{name}: Alice's apps share");
        assert_eq!(used[0] == used[1], with_bob, "{name}");
        assert_eq!(mock.connections.all().len(), if with_bob { 1 } else { 2 }, "{name}");
    }
}

#[tokio::test]
async fn each_user_gets_their_own_process_or_session() {
    assert_sharing("", false).await;
}

#[tokio::test]
async fn a_shared_server_has_one_connection_for_everyone() {
    assert_sharing("share = 'everyone'", true).await;
}

#[tokio::test]
async fn no_header_of_the_caller_reaches_a_server() {
    let (gateway, mocks) = with_every_kind(Mock::clone, Setup::new(), "").await;
    for era in ERAS {
        let alice = gateway.client(ALICE, era).await;
        let private = ["private", ALICE, alice.session.as_deref().unwrap_or(ALICE)];
        for (name, mock) in &mocks {
            let mut call = alice.prepare_call(&exposed(name, "echo"), "{}");
            for header in
                ["cookie", "x-api-key", "x-forwarded-for", "user-agent", "proxy-authorization"]
            {
                call = call.header(header, "private");
            }
            call.send().await.reply().await.text();
            let seen = format!("{:?} {:?}", mock.http_requests.all(), mock.received.all());
            assert!(!private.iter().any(|text| seen.contains(text)), "{name} saw {seen}");
        }
    }
}

#[tokio::test]
async fn configured_headers_go_with_every_request() {
    let mocks = [("new", Mock::http(HANDSHAKE)), ("old", Mock::new(Transport::Sse, HANDSHAKE))];
    let mocks = mocks.map(|(name, mock)| (name.into(), mock));
    let setup = Setup::new().servers(&mocks, "headers = { Authorization = 'Bearer ${TOKEN}' }");
    let gateway = setup.env("TOKEN", "for-the-server").start().await;
    let alice = gateway.client(ALICE, HANDSHAKE).await;
    for (name, mock) in &mocks {
        alice.call(&exposed(name, "echo"), "{}").await.text();
        for request in mock.http_requests.all() {
            assert_eq!(request.header("authorization"), Some("Bearer for-the-server"));
        }
    }
    assert!(!gateway.log().contains("for-the-server"));
}

#[tokio::test]
async fn a_process_gets_a_base_environment_and_its_own_but_not_the_gateways() {
    let mock = Mock::stdio(HANDSHAKE);
    let setup = Setup::new()
        .env("CLOUD_TOKEN", "private-1")
        .env("TRUNKLINE_SECRET", "private-2-0123456789abcdef0123456789")
        .env("LANG", "C.UTF-8")
        .server_with("a", &mock, "env = { OWN = 'mine' }");
    let _gateway = setup.start().await;
    let process = mock.processes.first("a process", |_| true).await;
    assert_eq!((&process.env["OWN"][..], &process.env["LANG"][..]), ("mine", "C.UTF-8"));
    assert!(process.env.contains_key("PATH") && process.env.contains_key("HOME"));
    assert!(!process.env.values().any(|value| value.contains("private")), "{:?}", process.env);
}

#[tokio::test]
async fn a_users_name_and_folder_expand_in_their_own_process() {
    let mock = Mock::stdio(HANDSHAKE);
    let settings = "env = { WHO = '${user}', DATA = '${user_dir}' }";
    let gateway = Setup::new().server_with("a", &mock, settings).start().await;
    let mut folders = Vec::new();
    for (key, user) in [(ALICE, "alice"), (BOB, "bob")] {
        gateway.client(key, HANDSHAKE).await.call("mcp__a__echo", json!({})).await.text();
        let env = mock.calls().pop().unwrap().connection.process().env.clone();
        assert_eq!(env["WHO"], user);
        assert!(std::path::Path::new(&env["DATA"]).is_dir());
        folders.push(env["DATA"].clone());
    }
    assert_ne!(folders[0], folders[1]);
}
