//! Profiles that offer their tools through search.

mod calling;
mod finding;
mod model;
mod tiny;

use serde_json::{Value, json};
use testkit::{
    ALICE, BOB, Client, ERAS, Gateway, HANDSHAKE, List, Mock, Reply, Revision, STATELESS, Setup,
};

use crate::{
    assert_mentions,
    rules::{called, read_only},
};

const PROFILE: &str = "[profiles.lean]\nmode = 'search'";
const NO_MODEL: &str = "[search]\nmodel = false";
const OWN: [&str; 3] = ["find_tools", "call_tool", "call_read_only_tool"];
const PUSH: &str = "mcp__git__push";
const STATUS: &str = "mcp__git__status";

fn git(revision: Revision) -> Mock {
    let push = json!({"name": "push", "description": "Uploads commits\nto a remote", "inputSchema": {
        "type": "object",
        "properties": {"branch": {"type": "string", "description": "Which one", "x-mcp-header": "Branch"}},
        "required": ["branch"],
    }});
    let mock = Mock::http(revision).tool("status", |_| async { Reply::text("clean") });
    let mock = mock.tool("push", |call| async move {
        match call.arguments()["branch"].as_str() {
            Some("locked") => Reply::result(json!({"content": [], "isError": true})),
            Some(branch) => Reply::text(branch),
            None => {
                Reply::result(json!({"content": [{"type": "text", "text": "No"}], "isError": true}))
            }
        }
    });
    mock.list(List::Tools, [push, read_only("status")])
}

/// `more` continues the profile's table.
fn lexical(git: &Mock, more: &str) -> Setup {
    let setup = Setup::new().server_with("git", git, "trusted = true");
    setup.table(NO_MODEL).table(PROFILE).table(more)
}

pub async fn lean(gateway: &Gateway, key: &str, era: Revision) -> Client {
    let client = Client::new(&gateway.url("/mcp/lean"), key, era);
    client.capable_of(json!({"elicitation": {}})).connect().await
}

pub async fn found(client: &Client, arguments: Value) -> Vec<Value> {
    let reply = client.call("find_tools", arguments).await;
    let tools = reply.result()["structuredContent"]["tools"].as_array().unwrap();
    tools.iter().map(|tool| tool["name"].clone()).collect()
}
