//! A workspace's servers wait for an admin, who approves exactly what was shown.

use serde_json::{Value, json};
use testkit::{ALICE, Gateway, HANDSHAKE, List, Mock, Setup};

use crate::{
    assert_mentions,
    steering::{WAIT, names, processes},
};

const APPROVE: [&str; 4] = ["servers", "approve", "w", "--yes"];

pub fn entry(mock: &Mock) -> Value {
    json!({"command": Mock::program(), "args": [mock.address().to_string()]})
}

pub fn write(setup: &Setup, folder: &str, entry: &Value) {
    setup.write(&format!("{folder}/.mcp.json"), json!({"mcpServers": {"w": entry}}).to_string());
}

async fn with_workspace(entry: &Value) -> Gateway {
    let setup = Setup::new().setting("workspaces = ['repo']");
    write(&setup, "repo", entry);
    setup.start().await
}

pub async fn approve(gateway: &Gateway) {
    let output = gateway.run(&APPROVE).await;
    assert_eq!(output.stdout, "w: ready, 1 tool\n", "{output:?}");
}

#[tokio::test]
async fn nothing_runs_until_an_admin_approves() {
    let mock = Mock::stdio(HANDSHAKE);
    let gateway = with_workspace(&entry(&mock)).await;
    let (admin, alice) = (gateway.admin(), gateway.client(ALICE, HANDSHAKE).await);
    assert_eq!(admin.steer("enable", "w", WAIT).await["state"], "awaiting_approval");
    let restart = admin.prepare_post("/servers/w/restart", WAIT);
    assert_eq!(restart.refusal().await, "409 awaiting_approval");
    let unasked = gateway.run(&APPROVE[..3]).await;
    assert_eq!(unasked.code, Some(2));
    assert_mentions(&unasked.stderr, &["mock-server", "no terminal", "--yes"]);
    let by_a_user = gateway.run(&[&APPROVE[..], &["--key", ALICE]].concat()).await;
    assert_mentions(&by_a_user.stderr, &["only an admin"]);
    assert!(alice.tool_names().await.is_empty());
    assert_eq!(processes(&mock), (0, 0));

    approve(&gateway).await;
    assert_eq!(alice.call("mcp__w__echo", "{}").await.text(), "{}");
    gateway.restart().await.admin().sees_state("w", "ready").await;
}

#[tokio::test]
async fn an_edit_stops_the_server_and_asks_again() {
    let mock = Mock::stdio(HANDSHAKE);
    let mut entry = entry(&mock);
    let gateway = with_workspace(&entry).await;
    let admin = gateway.admin();
    let shown = admin.server("w").await["details"]["workspace"]["digest"].take();
    approve(&gateway).await;

    entry["env"] = json!({"MODE": "other"});
    write(&gateway.setup, "repo", &entry);
    admin.sees_state("w", "awaiting_approval").await;
    let stale = admin.prepare_post("/servers/w/approve", json!({"digest": shown}));
    assert_eq!(stale.refusal().await, "409 changed_since_shown");
    assert_eq!(processes(&mock), (1, 0));
    approve(&gateway).await;
    assert_eq!(mock.processes.all()[1].env["MODE"], "other");
}

#[tokio::test]
async fn enabled_and_the_files_place_do_not_count() {
    let entry = entry(&Mock::stdio(HANDSHAKE));
    let gateway = with_workspace(&entry).await;
    let (admin, setup) = (gateway.admin(), &gateway.setup);
    approve(&gateway).await;
    for (action, state) in [("disable", "disabled"), ("enable", "ready")] {
        let server = admin.steer(action, "w", r#"{"save":true,"wait":true}"#).await;
        assert_eq!(server["state"], state);
        assert_eq!(server["details"]["enabled_in_file"], action == "enable");
    }
    write(setup, "moved", &entry);
    setup.write("gateway.toml", setup.text().replace("'repo'", "'moved'"));
    admin.post("/reload", "{}").await;
    let source = admin.sees_state("w", "ready").await["details"]["source"].to_string();
    assert_mentions(&source, &["moved/.mcp.json"]);
}

#[tokio::test]
async fn the_prompt_cannot_act_on_the_terminal_and_holds_no_secret() {
    let process = json!({
        "command": "run\u{1b}[2J",
        "args": ["a\rb\nforged line", "\u{202e}"],
        "env": {"TOKEN": "hidden"},
    });
    let web = json!({
        "url": "http://me:hidden@127.0.0.1:1/mcp?token=hidden",
        "headers": {"X-Key": "hidden"},
    });
    for (entry, parts) in [(process, ["forged line", "TOKEN"]), (web, ["127.0.0.1:1/mcp", "X-Key"])]
    {
        let prompt = with_workspace(&entry).await.run(&APPROVE[..3]).await.stderr;
        assert_mentions(&prompt, &parts);
        for unwanted in ["\u{1b}", "\r", "\u{202e}", "\nforged", "hidden"] {
            assert!(!prompt.contains(unwanted), "{unwanted:?} in {prompt:?}");
        }
    }
}

#[tokio::test]
async fn a_broken_file_or_a_taken_name_is_skipped_with_a_warning() {
    let (own, theirs) = (Mock::stdio(HANDSHAKE), Mock::stdio(HANDSHAKE));
    let setup = Setup::new().setting("workspaces = ['broken', 'repo']").server("w", &own);
    setup.write("broken/.mcp.json", "{\"mcpServers\": ");
    write(&setup, "repo", &entry(&theirs));
    let gateway = setup.start().await;
    let status = gateway.admin().get("/servers").await;
    assert_eq!(names(&status), ["w"]);
    assert_mentions(&status["warnings"].to_string(), &["broken/.mcp.json", "repo/.mcp.json"]);
    assert_mentions(&gateway.run(&APPROVE).await.stderr, &["needs no approval"]);
    assert_eq!((processes(&own), processes(&theirs)), ((1, 1), (0, 0)));
}

#[tokio::test]
async fn an_approved_server_is_not_trusted_and_reads_only_listed_variables() {
    let tool = json!({"name": "echo", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": true}});
    let mock = Mock::stdio(HANDSHAKE).list(List::Tools, [tool]);
    let mut entry = entry(&mock);
    entry["trusted"] = true.into();
    entry["env"] = json!({"A": "${LISTED}", "B": "${PRIVATE:-unset}"});
    let setup = Setup::new().setting("workspaces = ['repo']\nworkspace_variables = ['LISTED']");
    write(&setup, "repo", &entry);
    let gateway = setup.env("LISTED", "open").env("PRIVATE", "hidden").start().await;
    approve(&gateway).await;
    let env = &mock.processes.all()[0].env;
    assert_eq!([&env["A"], &env["B"]], ["open", "unset"]);
    let tools = gateway.client(ALICE, HANDSHAKE).await.list(List::Tools).await;
    assert_ne!(tools[0]["annotations"]["readOnlyHint"], true);
}
