//! Profiles: endpoints that offer a part of what the gateway has.

use std::{io::Write, process::Stdio};

use serde_json::json;
use testkit::{
    ALICE, BOB, Client, ERAS, Gateway, HANDSHAKE, List, Mock, Revision, STATELESS, Setup,
};

use crate::{
    assert_mentions,
    resources::{PAIRINGS, library},
    rules::{called, read_only, ruled, with_page},
};

const LEAN: &str = "[profiles.lean]\ntools = ['git/status']";
const STATUS: &str = "mcp__git__status";
const PUSH: &str = "mcp__git__push";

/// The same client, with its session if it has one, at a profile.
fn moved(client: &Client, gateway: &Gateway, profile: &str) -> Client {
    let mut client = client.clone();
    client.url = gateway.url(&format!("/mcp/{profile}"));
    client
}

async fn at(gateway: &Gateway, profile: &str, era: Revision) -> Client {
    moved(&gateway.unconnected(ALICE, era), gateway, profile).connect().await
}

#[tokio::test]
async fn a_profile_offers_only_what_it_names_wherever_the_session_began() {
    for (client, server) in PAIRINGS {
        let git = Mock::http(server).tools(["push", "status"]);
        let docs = library("docs", server, &["docs://a"]).instructions("Read docs://a.");
        let gateway =
            Setup::new().server("git", &git).server("docs", &docs).table(LEAN).start().await;
        let opened_here = at(&gateway, "lean", client).await;
        assert!(opened_here.greeting.get("instructions").is_none());
        for lean in [opened_here, moved(&gateway.client(ALICE, client).await, &gateway, "lean")] {
            assert_eq!(lean.tool_names().await, [STATUS]);
            assert_eq!(lean.call(PUSH, "{}").await.error_code(), -32602);
            lean.request("resources/read", json!({"uri": "docs://a"})).await.error_code();
            lean.call(STATUS, "{}").await.text();
        }
        assert_eq!(called(&git), ["status", "status"]);
        assert!(docs.requests("resources/read").is_empty());
    }
}

#[tokio::test]
async fn a_profile_is_for_its_people() {
    let git = Mock::http(HANDSHAKE).tools(["status"]);
    let gateway =
        Setup::new().server("git", &git).table(LEAN).table("groups = ['eng']").start().await;
    for era in ERAS {
        for (key, profile, status) in [(BOB, "lean", 403), (ALICE, "other", 404)] {
            let client = moved(&gateway.client(key, era).await, &gateway, profile);
            assert_eq!(client.prepare_call(STATUS, "{}").send().await.status, status);
        }
        assert_eq!(at(&gateway, "lean", era).await.tool_names().await, [STATUS]);
    }
    assert!(git.calls().is_empty());
}

#[tokio::test]
async fn read_only_believes_only_a_trusted_server() {
    let mock = Mock::http(HANDSHAKE).tools(["push"]).add(List::Tools, read_only("status"));
    let setup = Setup::new().server_with("git", &mock, "trusted = true").server("other", &mock);
    let gateway = setup.table("[profiles.safe]\nread_only = true").start().await;
    let safe = at(&gateway, "safe", STATELESS).await;
    assert_eq!(safe.tool_names().await, [STATUS]);
    for name in [PUSH, "mcp__other__status"] {
        assert_eq!(safe.call(name, "{}").await.error_code(), -32602);
    }
    assert!(mock.calls().is_empty());
}

#[tokio::test]
async fn a_profile_has_its_own_name_limit() {
    let long = "a_tool_with_a_name_of_some_length";
    let git = Mock::http(HANDSHAKE).tools([long]);
    let gateway =
        Setup::new().server("git", &git).table("[profiles.p]\nname_limit = 32").start().await;
    let client = at(&gateway, "p", HANDSHAKE).await;
    let name = &client.tool_names().await[0];
    assert_eq!(name.len(), 32);
    client.call(name, "{}").await.text();
    assert_eq!(called(&git), [long]);
}

#[tokio::test]
async fn a_fixed_argument_is_neither_seen_nor_overridden_and_rules_read_it() {
    for (client, server) in PAIRINGS {
        let mut push = with_page("push");
        push["inputSchema"]["properties"] = json!({"remote": {}, "branch": {}});
        push["inputSchema"]["required"] = json!(["remote", "branch"]);
        let git = Mock::http(server).list(List::Tools, [push]);
        let setup = Setup::new().server("git", &git).table(
            "[profiles.p.overrides.'git/push']\n\
             name = 'ship'\ndescription = 'Ships.'\narguments = { remote = 'fork' }",
        );
        let only_fork = "tools = ['git/push']\nwhen = 'args.remote != \"fork\"'\naction = 'deny'";
        let gateway = ruled(setup, &[only_fork]).start().await;
        let client = at(&gateway, "p", client).await;
        let tool = &client.list(List::Tools).await[0];
        assert_eq!((&tool["name"], &tool["description"]), (&json!("ship"), &json!("Ships.")));
        let shown = json!({"type": "object", "properties": {"branch": {}}, "required": ["branch"]});
        assert_eq!(tool["inputSchema"], shown);
        assert_eq!(client.call(PUSH, "{}").await.error_code(), -32602);
        for name in ["ship", "push"] {
            let sent = r#"{"remote":"a","r\u0065mote":"b","REMOTE":"c","branch":"dev"}"#;
            assert_eq!(client.call(name, sent).await.text(), r#"{"branch":"dev","remote":"fork"}"#);
        }
        assert_eq!(called(&git), ["push", "push"]);
    }
}

#[tokio::test]
async fn a_waiting_call_resumes_only_where_it_began() {
    let git = Mock::stdio(HANDSHAKE).tool("push", |call| async move {
        let form = json!({"message": "?", "requestedSchema": {"type": "object", "properties": {}}});
        call.ask("sure", "elicitation/create", form).await.map_or_else(|asks| asks, |_| call.echo())
    });
    let gateway = Setup::new().server("git", &git).table(LEAN).start().await;
    let client = gateway.unconnected(ALICE, STATELESS).capable_of(json!({"elicitation": {}}));
    let asked = client.call(PUSH, "{}").await;
    let answers = json!({"question-1": {"action": "accept", "content": {}}});
    let state = &asked.result()["requestState"];
    let retry = json!({"name": PUSH, "requestState": state, "inputResponses": answers});
    let elsewhere = moved(&client, &gateway, "lean").request("tools/call", &retry).await;
    assert_eq!(elsewhere.error_code(), -32602);
    assert_eq!(client.request("tools/call", &retry).await.text(), "{}");
}

#[tokio::test]
async fn the_commands_reach_a_profile() {
    let git = Mock::http(HANDSHAKE).tools(["push", "status"]);
    let setup = Setup::new().server("git", &git).table(LEAN);
    let gateway = setup.start().await;
    let run = async |args: &[&str]| gateway.run(&[args, &["--profile", "lean"]].concat()).await;
    assert_mentions(&run(&["connect", "cursor"]).await.stdout, &[&gateway.url("/mcp/lean")]);
    assert_eq!(run(&["call", STATUS]).await.code, Some(0));
    assert_eq!(run(&["call", PUSH]).await.code, Some(2));
    assert_eq!(called(&git), ["status"]);
    for wrong in ["", "..", "nope"] {
        let output = gateway.run(&["tools", "--profile", wrong]).await;
        assert_mentions(&output.stderr, &["error", "profile"]);
    }

    let setup = setup.env("TRUNKLINE_URL", gateway.url("")).env("TRUNKLINE_KEY", ALICE);
    let mut bridge = setup.command(&["bridge", "--profile", "lean"]);
    let mut bridge = bridge.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let list = gateway.unconnected(ALICE, STATELESS).envelope(1, "tools/list", "{}");
    writeln!(bridge.stdin.take().unwrap(), "{list}").unwrap();
    let bridged = tokio::task::spawn_blocking(|| bridge.wait_with_output()).await.unwrap();
    for listed in
        [run(&["tools"]).await.stdout, String::from_utf8(bridged.unwrap().stdout).unwrap()]
    {
        assert!(listed.contains(STATUS) && !listed.contains(PUSH), "{listed}");
    }
}
