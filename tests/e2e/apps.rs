//! MCP Apps: a tool's page, and the page's calls to its server.

use serde_json::{Value, json};
use testkit::{ALICE, ERAS, HANDSHAKE, List, Mock, Revision};

use crate::resources::{PAIRINGS, before, library, read};

const PAGE: &str = "ui://app/main.html";
const MARKED: &str = "ui://mcp--b/app/main.html";

fn tool(name: &str, meta: &Value) -> Value {
    json!({"name": name, "inputSchema": {"type": "object"}, "_meta": meta})
}

fn pointing_to(page: &str) -> Value {
    json!({"ui": {"resourceUri": page}, "ui/resourceUri": page, "openai/outputTemplate": page})
}

/// Its page is named by a tool, and not listed.
fn app(name: &'static str, era: Revision) -> Mock {
    library(name, era, &[]).add(List::Tools, tool("show", &pointing_to(PAGE)))
}

#[tokio::test]
async fn each_tool_points_to_its_own_servers_page() {
    for (client, server) in PAIRINGS {
        let gateway = before(&app("a", server), &app("b", server)).await;
        let client = gateway.client(ALICE, client).await;
        let tools = client.list(List::Tools).await;
        for (server, page) in [("a", PAGE), ("b", MARKED)] {
            let show = tools.iter().find(|tool| tool["name"] == crate::exposed(server, "show"));
            assert_eq!(show.unwrap()["_meta"], pointing_to(page));
            assert_eq!(read(&client, page).await, format!("{server} {PAGE}"));
        }
        let result = json!({"content": [], "_meta": pointing_to(PAGE)});
        let reply = client.call("mcp__b__give", result).await;
        assert_eq!(reply.result()["_meta"]["ui"]["resourceUri"], MARKED);
    }
}

#[tokio::test]
async fn a_page_that_an_earlier_server_takes_is_announced_as_a_change_of_tools() {
    let a = library("a", HANDSHAKE, &[]);
    let gateway = before(&a, &app("b", HANDSHAKE)).await;
    let mut changes = gateway.client(ALICE, HANDSHAKE).await.changes().await;
    a.listened_to().await;
    a.add(List::Resources, json!({"uri": PAGE, "name": "n"})).announce(List::Resources);
    changes.expect("notifications/tools/list_changed").await;
}

#[tokio::test]
async fn an_app_calls_by_own_names_the_tools_that_are_open_to_it() {
    for (client, server) in PAIRINGS {
        let for_only = |caller| json!({"ui": {"visibility": [caller]}});
        let b = app("b", server).add(List::Tools, tool("refresh", &for_only("app")));
        b.add(List::Tools, tool("erase", &for_only("model")));
        let without_app = Mock::http(server).tools(["refresh", "other"]);
        let gateway = before(&without_app, &b).await;
        let client = gateway.client(ALICE, client).await;
        for name in ["refresh", "show", "mcp__b__erase"] {
            assert_eq!(client.call(name, r#"{"n":1}"#).await.text(), r#"{"n":1}"#);
        }
        for name in ["erase", "other"] {
            assert_eq!(client.call(name, "{}").await.error_code(), -32602);
        }
        assert!(without_app.calls().is_empty());
    }
}

#[tokio::test]
async fn an_own_name_that_two_apps_share_reaches_neither() {
    let (a, b) = (app("a", HANDSHAKE), app("b", HANDSHAKE));
    let gateway = before(&a, &b).await;
    let reply = gateway.client(ALICE, HANDSHAKE).await.call("show", "{}").await;
    assert_eq!(reply.error_code(), -32602);
    crate::assert_mentions(reply.raw(), &["Several servers", "show"]);
    assert!(a.calls().is_empty() && b.calls().is_empty());
}

#[tokio::test]
async fn the_extension_is_declared_to_servers_and_to_clients() {
    let ui = json!({"io.modelcontextprotocol/ui": {"mimeTypes": ["text/html;profile=mcp-app"]}});
    let b = app("b", HANDSHAKE).capabilities(json!({"tools": {}, "extensions": ui}));
    let gateway = before(&Mock::http(HANDSHAKE), &b).await;
    assert_eq!(b.receives("initialize").await["params"]["capabilities"]["extensions"], ui);
    for era in ERAS {
        assert_eq!(gateway.client(ALICE, era).await.greeting["capabilities"]["extensions"], ui);
    }
}
