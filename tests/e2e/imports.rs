//! Servers from the config files of AI apps.

use std::fs;

use serde_json::json;
use testkit::{ALICE, HANDSHAKE, Mock, Setup};

use crate::assert_mentions;

#[tokio::test]
async fn a_filtered_tool_is_neither_listed_nor_callable() {
    let mock = Mock::http(HANDSHAKE);
    for name in ["read", "wipe"] {
        mock.tool(name, |call| async move { call.default_reply().await });
    }
    let entry = json!({ "httpUrl": mock.url(), "includeTools": ["echo", "wipe"], "excludeTools": ["wipe"] });
    let setup = Setup::new().setting("import = ['apps.json']");
    setup.write("apps.json", json!({ "mcpServers": { "a": entry } }).to_string());
    let gateway = setup.server_with("own", &mock, "exclude_tools = ['echo', 'wipe']").start().await;
    let client = gateway.client(ALICE, HANDSHAKE).await;
    assert_eq!(client.tool_names().await, ["mcp__own__read", "mcp__a__echo"]);
    for hidden in ["mcp__a__read", "mcp__a__wipe", "mcp__own__wipe"] {
        assert_eq!(client.call(hidden, "{}").await.error_code(), -32602);
    }
    assert!(mock.calls().is_empty());
}

#[tokio::test]
async fn import_finds_the_usual_files_and_the_result_serves() {
    let (mock, setup) = (Mock::stdio(HANDSHAKE), Setup::new());
    let args = json!([mock.address(), "--token", "hunter2"]);
    let servers = json!({ "mcpServers": { "a": { "command": Mock::program(), "args": args } } });
    setup.write("home/.cursor/mcp.json", servers.to_string());
    setup.write("home/.codex/config.toml", "[mcp_servers.b]\ncommand = '${NEEDED}'");
    setup.write("home/.gemini/settings.json", "{");
    let path = setup.save();

    let output = setup.run(&["import"]).await;
    assert_eq!(output.code, Some(0), "{output:?}");
    assert_mentions(&output.stdout, &["mcp.json: a", "A_TOKEN", "gateway.env", "NEEDED, for b"]);
    assert_mentions(&output.stderr, &["settings.json:1"]);
    let written = fs::read_to_string(path).unwrap();
    assert!(!format!("{output:?}{written}").contains("hunter2"));

    let gateway = setup.config(&written).start().await;
    gateway.client(ALICE, HANDSHAKE).await.call("mcp__a__echo", "{}").await.text();
    assert_eq!(mock.processes.all()[0].args, ["--token", "hunter2"]);
}
