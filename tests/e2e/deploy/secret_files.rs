//! `${file:PATH}`, and the `_FILE` forms of variables.

use serde_json::json;
use testkit::{ALICE, HANDSHAKE, Mock, Setup, eventually};

use crate::assert_mentions;

#[tokio::test]
async fn a_key_comes_from_its_file_and_follows_it() {
    let setup = Setup::new().table("[[keys]]\nuser = 'carol'\nkey = '${file:secrets/carol}'");
    setup.write("secrets/carol", "the-first-key-0123456789\n");
    let gateway = setup.start().await;
    let status = async |key| gateway.unconnected(key, HANDSHAKE).opening().send().await.status;
    assert_eq!(status("the-first-key-0123456789").await, 200);
    setup.write("secrets/carol", "the-second-key-0123456789\r\n");
    eventually("the new key", async || status("the-second-key-0123456789").await == 200).await;
    assert_eq!(status("the-first-key-0123456789").await, 401);
}

#[tokio::test]
async fn whatever_a_file_holds_is_a_secret_and_a_missing_one_stops_only_its_server() {
    let servers = r#"
        [servers.loud]
        command = "sh"
        args = ["-c", "echo \"got <$A> <$B>\" >&2; exit 1"]
        env = { A = "${file:a}", B = "${file:b:-none}" }
        [servers.lacking]
        command = "sh"
        env = { A = "${file:absent}" }
    "#;
    let setup = Setup::new().table(servers);
    setup.write("a", "two words\n");
    let gateway = setup.start().await;
    gateway.logs(&["got <[redacted]> <none>"]).await;
    let status = gateway.admin().get("/servers/lacking").await.to_string();
    assert_mentions(&status, &["the file absent does not exist"]);
}

#[tokio::test]
async fn a_workspace_cannot_name_a_file() {
    let setup = Setup::new().setting("workspaces = ['repo']");
    let placeholder = format!("${{file:{}}}", setup.write("token", "the-token").display());
    let args = ["-c", "echo \"got $0\" >&2; exit 1", &placeholder];
    let file = json!({"mcpServers": {"w": {"command": "sh", "args": args}}});
    setup.write("repo/.mcp.json", file.to_string());
    let gateway = setup.start().await;
    gateway.run(&["servers", "approve", "w", "--yes"]).await;
    gateway.logs(&[&format!("got {placeholder}")]).await;
}

#[tokio::test]
async fn the_secret_is_the_same_from_a_file_as_from_its_variable() {
    let setup = Setup::new().server("a", &Mock::http(HANDSHAKE));
    let first = setup.clone().env("TRUNKLINE_SECRET", "a shared secret").start().await;
    let mut client = first.client(ALICE, HANDSHAKE).await;
    first.stop().await;
    let file = setup.write("secret", "a shared secret\n");
    let setup = setup.env("TRUNKLINE_SECRET_FILE", file);
    let second = setup.start().await;
    client.url = second.url("/mcp");
    assert_eq!(client.call("mcp__a__echo", "{}").await.text(), "{}");

    let both = setup.env("TRUNKLINE_SECRET", "another secret").refusal().await;
    assert_mentions(&both, &["TRUNKLINE_SECRET", "not both"]);
}

#[tokio::test]
async fn the_database_is_read_from_a_file_that_must_be_there() {
    let setup = Setup::new().env("TRUNKLINE_DATABASE_FILE", "url");
    assert_mentions(&setup.refusal().await, &["cannot read", "url"]);
    setup.write("url", "postgres://127.0.0.1/unused\n");
    assert_mentions(&setup.refusal().await, &["TRUNKLINE_SECRET", "TRUNKLINE_DATABASE is set"]);
}
