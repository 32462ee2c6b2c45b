//! Lists that fail, never end, or keep changing.

use std::future::ready;

use serde_json::{Value, json};
use testkit::{ALICE, ERAS, Gate, HANDSHAKE, List, Mock, Reply, STATELESS, Setup, eventually};

use super::{ECHO, assert_echoes, before};

fn tool(name: &str) -> Value {
    json!({"name": name, "inputSchema": {"type": "object"}})
}

fn page(name: &str, cursor: Value) -> Reply {
    Reply::result(json!({"tools": [tool(name)], "nextCursor": cursor}))
}

async fn reads(mock: &Mock, count: usize) {
    eventually("a list to be read", async || mock.requests("tools/list").len() >= count).await;
}

#[tokio::test]
async fn a_list_that_is_refused_garbled_or_ignored_fails_alone() {
    let mock = Mock::stdio(HANDSHAKE)
        .capabilities(json!({"tools": {}, "resources": {}, "prompts": {}}))
        .on("resources/list", |_| ready(Reply::error(-32601, "method not found")))
        .on("resources/templates/list", |_| ready(Reply::result("{}")))
        .on("prompts/list", |call| call.hang());
    let (_gateway, alice) = before(&mock).await;
    assert_eq!(alice.tool_names().await, [ECHO]);
    assert!(alice.list(List::Resources).await.is_empty());
    assert_echoes(&alice).await;
}

#[tokio::test]
async fn a_refresh_that_fails_keeps_the_old_list_and_is_tried_again() {
    let mock = Mock::http(HANDSHAKE);
    let (gateway, alice) = before(&mock).await;
    mock.listened_to().await;
    mock.on("tools/list", |_| ready(Reply::Nothing)).announce(List::Tools);
    gateway.logs(&["cannot read a list"]).await;
    assert_eq!(alice.tool_names().await, [ECHO]);
    mock.on("tools/list", |_| ready(page("new", Value::Null)));
    alice.sees_tool("mcp__a__new").await;
}

#[tokio::test]
async fn an_empty_cursor_is_followed() {
    let mock = Mock::stdio(HANDSHAKE).on("tools/list", |call| {
        ready(match call.params().get("cursor") {
            None => page("one", json!("")),
            Some(_) => page("two", Value::Null),
        })
    });
    assert_eq!(before(&mock).await.1.tool_names().await, ["mcp__a__one", "mcp__a__two"]);
}

#[tokio::test]
async fn an_empty_cursor_that_its_server_refuses_ends_the_list() {
    let mock = Mock::stdio(HANDSHAKE).on("tools/list", |call| {
        ready(match call.params().get("cursor") {
            None => page("echo", json!("")),
            Some(_) => Reply::error(-32602, "invalid cursor"),
        })
    });
    assert_eq!(before(&mock).await.1.tool_names().await, [ECHO]);
}

#[tokio::test]
async fn cursors_that_never_repeat_end_at_the_cap() {
    let mock = Mock::stdio(HANDSHAKE)
        .on("tools/list", |call| ready(page("echo", call.request["id"].to_string().into())));
    let gateway = Setup::new().server("a", &mock).table("[limits]\nlist_pages = 7").start().await;
    gateway.logs(&["list_pages"]).await;
    gateway.client(ALICE, HANDSHAKE).await.sees_tool(ECHO).await;
    assert_eq!(mock.requests("tools/list").len(), 7);
}

#[tokio::test]
async fn a_storm_of_changes_is_one_refresh_running_and_one_queued() {
    let (mock, gate) = (Mock::stdio(HANDSHAKE), Gate::new());
    let (_gateway, alice) = before(&mock).await;
    let held = gate.clone();
    mock.on("tools/list", move |call| {
        let opened = held.opened();
        async move {
            let before_the_storm = call.default_reply().await;
            opened.await;
            before_the_storm
        }
    });
    mock.announce(List::Tools);
    reads(&mock, 2).await;
    mock.tools(["echo", "new"]);
    (0..200).for_each(|_| mock.announce(List::Tools));
    // Its reply follows the storm on the pipe.
    assert_echoes(&alice).await;
    assert_eq!(mock.requests("tools/list").len(), 2);
    gate.open();
    alice.sees_tool("mcp__a__new").await;
    assert_eq!(mock.requests("tools/list").len(), 3);
}

#[tokio::test]
async fn a_change_announced_after_each_list_reaches_clients_only_if_real() {
    let mock = Mock::stdio(HANDSHAKE).list(List::Prompts, [json!({"name": "old"})]);
    let (_gateway, alice) = before(&mock).await;
    assert_echoes(&alice).await;
    let mut changes = alice.changes().await;
    mock.on("tools/list", |call| async move {
        call.mock.announce(List::Tools);
        call.default_reply().await
    });
    mock.announce(List::Tools);
    reads(&mock, 5).await;
    mock.add(List::Prompts, json!({"name": "new"})).announce(List::Prompts);
    assert_eq!(changes.next().await.unwrap().method(), "notifications/prompts/list_changed");
}

#[tokio::test]
async fn a_broken_tool_is_withheld_alone_and_the_operator_is_told() {
    let header =
        json!({"type": "object", "properties": {"p": {"type": "string", "x-mcp-header": "a b"}}});
    let broken = [
        json!({"name": "schemaless"}),
        json!({"name": "listy", "inputSchema": {"type": "array"}}),
        json!({"name": "draft3", "inputSchema": {"type": "object", "required": true}}),
        json!({"name": "spaced", "inputSchema": header}),
    ];
    let entries = broken.iter().cloned().chain([Value::Null, tool("echo")]);
    let (gateway, _) = before(&Mock::http(STATELESS).list(List::Tools, entries)).await;
    for era in ERAS {
        assert_eq!(gateway.client(ALICE, era).await.tool_names().await, [ECHO]);
    }
    for tool in broken {
        gateway.logs(&["withheld", tool["name"].as_str().unwrap()]).await;
    }
}

#[tokio::test]
async fn a_list_of_megabytes_passes() {
    let described = (0..200).map(|n| {
        let mut tool = tool(&format!("t{n}"));
        tool["description"] = "x".repeat(11_000).into();
        tool
    });
    for mock in [Mock::stdio(HANDSHAKE), Mock::http(STATELESS)] {
        let (_gateway, alice) = before(&mock.list(List::Tools, described.clone())).await;
        let tools = alice.list(List::Tools).await;
        assert_eq!(tools.len(), 200);
        assert!(tools.iter().all(|tool| tool["description"].as_str().unwrap().len() == 11_000));
    }
}
