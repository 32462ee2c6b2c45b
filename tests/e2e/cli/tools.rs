use serde_json::json;
use testkit::{ALICE, ClosedPort, HANDSHAKE, List, Mock, Setup};

use super::{as_alice, direct, succeeded};
use crate::assert_mentions;

#[tokio::test]
async fn every_kind_of_server_is_listed_losslessly() {
    let tool =
        r#"{"z":1,"name":"a","inputSchema":{"type":"object","maximum":12345678901234567890123}}"#;
    for (name, mock) in Mock::of_every_kind() {
        let listed = direct(&mock.list(List::Tools, [tool]), &["tools", "--json"]).await;
        assert_eq!(succeeded(listed), format!("[{tool}]\n"), "{name}");
    }
}

#[tokio::test]
async fn a_list_past_the_limit_for_one_server_is_shown_whole() {
    let tools = (0..10_001).map(|n| json!({"name": format!("t{n}"), "inputSchema": {}}));
    let mock = Mock::http(HANDSHAKE).list(List::Tools, tools).page_size(4000);
    assert_eq!(succeeded(direct(&mock, &["tools"]).await).lines().count(), 10_001);
}

#[tokio::test]
async fn a_servers_words_cannot_act_on_the_terminal() {
    let tool = json!({"name": "a", "description": "\x1b[2J\u{9b}hi\nmore", "inputSchema": {}});
    let mock = Mock::http(HANDSHAKE).list(List::Tools, [&tool]).instructions("Be\x07\nkind");
    assert_eq!(succeeded(direct(&mock, &["tools"]).await), "a()\n    \\u{1b}[2J\\u{9b}hi\n");
    assert_eq!(succeeded(direct(&mock, &["tools", "--instructions"]).await), "Be\\u{7}\nkind\n");
    let printed = succeeded(direct(&mock, &["tools", "--json"]).await);
    assert!(printed.is_ascii());
    assert_eq!(serde_json::from_str::<serde_json::Value>(&printed).unwrap(), json!([tool]));
}

#[tokio::test]
async fn the_key_reaches_the_gateway_and_no_other_url() {
    let gateway = Setup::new().server("a", &Mock::stdio(HANDSHAKE)).start().await;
    let alice = as_alice(&gateway);
    for path in ["", "/mcp", "/sse"] {
        let listed = alice.run(&["tools", "--url", &gateway.url(path)]).await;
        assert_mentions(&succeeded(listed), &["mcp__a__echo"]);
    }

    let other = Mock::http(HANDSHAKE);
    succeeded(alice.run(&["tools", "--url", &other.url(), "-H", "X-Token: t"]).await);
    assert_eq!(other.receives("tools/list").await.header("x-token"), Some("t"));
    assert!(other.http_requests.all().iter().all(|sent| sent.header("authorization").is_none()));

    let stranger = Setup::new().env("TRUNKLINE_KEY", ALICE);
    let refused = stranger.run(&["tools", "--url", &gateway.url("/mcp")]).await;
    assert_mentions(&refused.stderr, &["401", "--header"]);
    succeeded(stranger.run(&["tools", "--url", &gateway.url(""), "--key", ALICE]).await);
}

#[tokio::test]
async fn a_command_gets_the_callers_environment_and_its_last_words_are_shown() {
    let setup = Setup::new().env("MINE", "${kept}");
    let output = setup.run(&["tools", "--", "sh", "-c", r#"echo "saw $MINE" >&2; exit 3"#]).await;
    assert_eq!(output.code, Some(2));
    assert_mentions(&output.stderr, &["saw ${kept}"]);
}

#[tokio::test]
async fn no_secret_shows_in_help_or_errors() {
    let port = ClosedPort::reserve();
    let url = port.url().replace("//", "//ann:hush@") + "?token=hush";
    let setup = Setup::new().env("TRUNKLINE_URL", url).env("TRUNKLINE_KEY", "hush");
    for args in
        [&["tools", "--help"][..], &["tools"], &["health"], &["health", "--key", "hush\x01"]]
    {
        let output = setup.run(args).await;
        let said = output.stdout + &output.stderr;
        assert!(said.contains("TRUNKLINE_") && !said.contains("hush"), "{said}");
    }
}
