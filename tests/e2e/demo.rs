//! `serve --demo`, and what `serve` says on a first start.

use std::{fs, net::TcpListener};

use serde_json::json;
use testkit::{ERAS, Gateway, HANDSHAKE, List, Setup};

use crate::printed;

/// A running demo and its key. Its temporary folder lies in `tmp`.
async fn demo() -> (Gateway, String) {
    let setup = Setup::new().env("TRUNKLINE_LISTEN", "127.0.0.1:0");
    fs::create_dir(setup.path("tmp")).unwrap();
    let setup = setup.clone().env("TMPDIR", setup.path("tmp")).env("TRUNKLINE_STATE_DIR", "real");
    let gateway = Gateway::spawn(setup, &["serve", "--demo"]).await;
    let key = printed(&gateway, "  Key:").await;
    gateway.ready().await;
    (gateway, key)
}

#[tokio::test]
async fn the_demo_serves_its_tools_to_the_key_that_it_prints() {
    let (gateway, key) = demo().await;
    gateway.logs(&["claude mcp add --transport http", &gateway.url("/mcp"), &key]).await;
    assert_eq!(gateway.unconnected("wrong", HANDSHAKE).opening().send().await.status, 401);

    for revision in ERAS {
        let client = gateway.client(&key, revision).await;
        client.sees_tool("mcp__notes__add").await;
        client.sees_tool("mcp__units__convert").await;
        let tools = client.list(List::Tools).await;
        let convert = tools.iter().find(|tool| tool["name"] == "mcp__units__convert").unwrap();
        assert_eq!(convert["annotations"]["readOnlyHint"], true);

        let arguments = json!({"value": 100, "from": "C", "to": "F"});
        let reply = client.call("mcp__units__convert", arguments).await;
        assert_eq!(reply.result()["structuredContent"], json!({"value": 212.0, "unit": "F"}));

        let (title, note) = (json!({"title": "run"}), json!({"title": "run", "text": revision}));
        client.call("mcp__notes__add", &note).await.text();
        assert!(client.call("mcp__notes__add", &note).await.failure().contains("already"));
        assert_eq!(client.call("mcp__notes__read", &title).await.text(), revision);
        let list = client.call("mcp__notes__list", "{}").await;
        assert_eq!(list.result()["structuredContent"], json!({"titles": ["run"]}));
        client.call("mcp__notes__delete", &title).await.text();
        assert!(client.call("mcp__notes__read", &title).await.failure().contains("no note"));
    }

    let greeting = gateway.client(&key, HANDSHAKE).await.greeting.to_string();
    assert!(greeting.contains("Keeps short notes") && greeting.contains("Converts"), "{greeting}");
    gateway.stop().await;
}

#[tokio::test]
async fn the_demo_leaves_nothing_behind() {
    let (gateway, key) = demo().await;
    let client = gateway.client(&key, HANDSHAKE).await;
    client.sees_tool("mcp__notes__add").await;
    client.call("mcp__notes__add", json!({"title": "a", "text": "b"})).await.text();
    let entries = |folder| fs::read_dir(gateway.setup.path(folder)).unwrap().count();
    assert_eq!(entries("tmp"), 1);
    gateway.stop().await;
    assert_eq!(entries("tmp"), 0);
    assert_eq!(entries("."), 2, "only home and tmp");
}

#[tokio::test]
async fn without_a_config_serve_points_to_the_demo() {
    let output = Setup::new().run(&["serve"]).await;
    assert_eq!(output.code, Some(2));
    assert!(output.stderr.contains("gateway.toml") && output.stderr.contains("--demo"));
}

#[tokio::test]
async fn a_busy_port_is_named_and_does_not_use_up_the_first_keys() {
    let busy = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = busy.local_addr().unwrap().to_string();
    let setup = Setup::new().without_keys();
    let refusal = setup.clone().env("TRUNKLINE_LISTEN", &address).refusal().await;
    assert!(refusal.contains(&format!("{address} is already in use")), "{refusal}");

    let gateway = setup.start().await;
    let key = printed(&gateway, "App key:").await;
    assert_eq!(gateway.unconnected(&key, HANDSHAKE).opening().send().await.status, 200);
    gateway.stop().await;
}
