//! Config errors, and variables.

use serde_json::json;
use testkit::{ALICE, HANDSHAKE, Mock, Setup};

use crate::assert_mentions;

#[tokio::test]
async fn a_bad_config_is_refused_with_file_line_and_what_was_expected() {
    for (third_line, expected) in [
        ("comand = 'x'", &["comand", "command"][..]),
        ("share = 'all'", &["everyone"]),
        ("timeout = 'soon'", &["30s"]),
        ("args = 'x", &["expected"]),
    ] {
        let config = format!("listen = '127.0.0.1:0'\n[servers.a]\n{third_line}\ncommand = 'x'\n");
        let said = Setup::new().config(&config).refusal().await;
        assert_mentions(&said, &["gateway.toml:3"]);
        assert_mentions(&said, expected);
    }
}

#[tokio::test]
async fn a_missing_config_is_named() {
    let output = Setup::new().run(&["serve", "--config", "absent.toml"]).await;
    assert_ne!(output.code, Some(0));
    assert_mentions(&output.stderr, &["absent.toml"]);
}

#[tokio::test]
async fn variables_expand_in_any_string() {
    let mock = Mock::stdio(HANDSHAKE);
    let setup = Setup::new().env("PROGRAM", Mock::program()).env("SET", "a b").env("KEY", ALICE);
    let folder = setup.write("work/file", "").parent().unwrap().canonicalize().unwrap();
    let args = json!([mock.address(), "${SET}", "${UNSET:-fallback}", "${SET:-unused}!", "$5"]);
    let setup = setup.without_keys().table("[[keys]]\nuser = 'alice'\nkey = '${KEY}'").table(
        &format!("[servers.a]\ncommand = '${{PROGRAM}}'\nargs = {args}\ncwd = '${{DIR:-work}}'"),
    );
    let gateway = setup.start().await;
    gateway.client(ALICE, HANDSHAKE).await.call("mcp__a__echo", "{}").await.text();
    let process = &mock.processes.all()[0];
    assert_eq!(process.args, ["a b", "fallback", "a b!", "$5"]);
    assert_eq!(process.cwd, folder);
}

#[tokio::test]
async fn a_server_that_lacks_a_variable_or_is_disabled_does_not_start() {
    let unstarted = Mock::stdio(HANDSHAKE);
    let setup = Setup::new()
        .server_with("needy", &unstarted, "env = { TOKEN = '${NEEDY_TOKEN}' }")
        .server_with("off", &unstarted, "enabled = false")
        .server("good", &Mock::stdio(HANDSHAKE));
    let gateway = setup.start().await;
    assert_eq!(gateway.client(ALICE, HANDSHAKE).await.tool_names().await, ["mcp__good__echo"]);
    gateway.logs(&["needy", "NEEDY_TOKEN"]).await;
    assert!(unstarted.processes.all().is_empty());
}
