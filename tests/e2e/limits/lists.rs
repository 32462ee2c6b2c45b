//! What a server can make the gateway keep.

use serde_json::{Value, json};
use testkit::{ALICE, HANDSHAKE, List, Mock, Setup};

use super::limited;

fn tool(name: &str) -> Value {
    json!({"name": name, "description": "x".repeat(4000), "inputSchema": {"type": "object"}})
}

#[tokio::test]
async fn a_list_is_cut_at_its_entries_or_its_size_and_other_servers_are_whole() {
    for (setting, value) in [("list_entries", "2"), ("list_size", "'10KiB'")] {
        let long = || Mock::stdio(HANDSHAKE).list(List::Tools, ["one", "two", "three"].map(tool));
        let setup = limited(&format!("{setting} = {value}"));
        let setup = setup.server("a", &long()).server("b", &long().page_size(1));
        let gateway = setup.server("c", &Mock::stdio(HANDSHAKE).tools(["x", "y"])).start().await;
        gateway.logs(&[&format!("limits.{setting}")]).await;
        let alice = gateway.client(ALICE, HANDSHAKE).await;
        for last in ["mcp__a__two", "mcp__b__two", "mcp__c__y"] {
            alice.sees_tool(last).await;
        }
        assert_eq!(alice.tool_names().await.len(), 6);
    }
}

#[tokio::test]
async fn huge_instructions_are_left_out_and_the_tools_stay() {
    let mock = Mock::stdio(HANDSHAKE).instructions(&"x".repeat(2 << 20));
    let gateway = Setup::new().server("a", &mock).start().await;
    gateway.logs(&["left out its instructions"]).await;
    gateway.client(ALICE, HANDSHAKE).await.sees_tool(super::ECHO).await;
    assert_eq!(gateway.client(ALICE, HANDSHAKE).await.greeting.get("instructions"), None);
}
