use serde_json::{Value, json};
use testkit::{ALICE, ClosedPort, HANDSHAKE, List, Mock, Output, STATELESS, Setup};

use super::succeeded;
use crate::assert_mentions;

async fn check(setup: &Setup, args: &[&str]) -> Output {
    setup.save();
    setup.run(&[&["check"], args].concat()).await
}

#[tokio::test]
async fn a_sound_config_passes_and_leaves_nothing_behind() {
    let (old, off) = (Mock::stdio(HANDSHAKE).tools(["a", "b"]), Mock::stdio(HANDSHAKE));
    let setup = Setup::new()
        .server_with("old", &old, r#"env = { DATA = "${user_dir}" }"#)
        .server("new", &Mock::http(STATELESS))
        .server_with("off", &off, "enabled = false");
    let report: Value = serde_json::from_str(&succeeded(check(&setup, &["--json"]).await)).unwrap();
    let servers = &report["servers"];
    assert_eq!((&servers[0]["tools"], &servers[0]["transport"]), (&json!(2), &json!("stdio")));
    assert!(servers[0]["start_ms"].is_u64());
    assert_eq!(servers[1]["revision"], STATELESS);
    assert_eq!(servers[2]["state"], "disabled");
    assert!(off.processes.all().is_empty() && !setup.path("state").exists());
    old.processes.all()[0].ended().await;
}

#[tokio::test]
async fn each_failure_has_its_cause_and_a_fix() {
    let port = ClosedPort::reserve();
    let setup = Setup::new()
        .table("[servers.missing]\ncommand = 'no-such-program'")
        .table("[servers.dies]\ncommand = 'sh'\nargs = ['-c', 'echo need a token >&2; exit 1']")
        .table("[servers.unset]\ncommand = '${NOPE}'")
        .table(&format!("[servers.away]\nurl = '{}'", port.url()));
    let output = check(&setup, &[]).await;
    assert_eq!(output.code, Some(1));
    assert_mentions(&output.stdout, &["no-such-program", "fix: Install", "| need a token"]);
    assert_mentions(&output.stdout, &["NOPE", "fix: Set the variable", "fix: Start the server"]);
    assert_eq!(check(&Setup::new().setting("lissten = 1"), &[]).await.code, Some(2));
}

#[tokio::test]
async fn a_withheld_tool_is_an_error() {
    let mock = Mock::http(HANDSHAKE).add(List::Tools, r#"{"name":"odd","inputSchema":[]}"#);
    let output = check(&Setup::new().server("a", &mock), &[]).await;
    assert_eq!(output.code, Some(1));
    assert_mentions(&output.stdout, &[r#"a: "odd" is withheld"#, "inputSchema"]);
}

#[tokio::test]
async fn a_running_gateway_is_left_alone() {
    let mock = Mock::stdio(HANDSHAKE);
    let gateway = Setup::new().server("a", &mock).start().await;
    let client = gateway.client(ALICE, HANDSHAKE).await;
    client.call("mcp__a__echo", "{}").await.text();
    assert_mentions(&succeeded(gateway.run(&["check"]).await), &["Nothing is wrong"]);
    client.call("mcp__a__echo", "{}").await.text();
    assert!(mock.processes.all()[0].is_running());
    gateway.stop().await;
    succeeded(gateway.run(&["check"]).await);
}

#[tokio::test]
async fn a_workspaces_server_is_not_started_without_approval() {
    let mock = Mock::stdio(HANDSHAKE);
    let setup = Setup::new().setting("workspaces = ['repo']");
    let server = json!({"command": Mock::program(), "args": [mock.address()]});
    setup.write("repo/.mcp.json", json!({"mcpServers": {"theirs": server}}).to_string());
    assert_mentions(&succeeded(check(&setup, &[]).await), &["theirs", "awaiting approval"]);
    assert!(mock.processes.all().is_empty());
}
