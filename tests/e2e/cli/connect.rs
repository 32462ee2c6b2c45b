use serde_json::Value;
use testkit::{ALICE, ClosedPort, HANDSHAKE, Mock, Setup};

use super::{as_alice, succeeded};
use crate::assert_mentions;

#[tokio::test]
async fn each_app_gets_its_own_format_without_the_key() {
    let gateway = Setup::new().start().await;
    let url = gateway.url("/mcp");
    for (app, url_at, key_at, key) in [
        ("claude-code", "url", "headers/Authorization", "Bearer ${TRUNKLINE_KEY}"),
        ("claude-desktop", "env/TRUNKLINE_URL", "env/TRUNKLINE_KEY", "YOUR_KEY"),
        ("cursor", "url", "headers/Authorization", "Bearer ${env:TRUNKLINE_KEY}"),
        ("vscode", "url", "headers/Authorization", "Bearer ${input:trunkline-key}"),
        ("gemini-cli", "httpUrl", "headers/Authorization", "Bearer ${TRUNKLINE_KEY}"),
    ] {
        let output = as_alice(&gateway).run(&["connect", app]).await;
        assert!(!output.stderr.contains(ALICE) && !output.stderr.contains("warning"), "{output:?}");
        let config: Value = serde_json::from_str(&succeeded(output)).unwrap();
        let root = if app == "vscode" { "servers" } else { "mcpServers" };
        let at = |path| config.pointer(&format!("/{root}/gw/{path}")).and_then(Value::as_str);
        assert_eq!((at(url_at), at(key_at)), (Some(&*url), Some(key)), "{app}");
    }
    assert_eq!(
        succeeded(as_alice(&gateway).run(&["connect", "codex"]).await),
        format!("[mcp_servers.gw]\nurl = \"{url}\"\nbearer_token_env_var = \"TRUNKLINE_KEY\"\n")
    );
}

#[tokio::test]
async fn names_that_an_app_would_cut_into_a_clash_are_warned_of() {
    let (x, y) = ("x".repeat(24), "y".repeat(30));
    let names = [format!("{x}1{y}"), format!("{x}2{y}"), format!("{x}{y}3"), format!("{x}{y}4")];
    let mock = Mock::http(HANDSHAKE).tools(&names);
    let gateway = Setup::new().server("a", &mock).start().await;
    for (app, clashing) in [("gemini", &[0, 1][..]), ("vscode", &[2, 3]), ("codex", &[])] {
        let said = as_alice(&gateway).run(&["connect", app]).await.stderr;
        let named: Vec<_> = (0..4).filter(|at| said.contains(&names[*at])).collect();
        assert_eq!(named, clashing, "{said}");
    }
}

#[tokio::test]
async fn the_config_needs_no_running_gateway() {
    let port = ClosedPort::reserve();
    let output = Setup::new().run(&["connect", "cursor", "--url", &port.url()]).await;
    assert_mentions(&output.stderr, &["not checked"]);
    assert_mentions(&succeeded(output), &["mcpServers"]);
}
