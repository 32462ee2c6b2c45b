//! Rules: what is listed, what is refused, and what the server does and does not receive.

mod agreement;
mod commands;

use serde_json::{Value, json};
use testkit::{ALICE, BOB, ERAS, Gateway, HANDSHAKE, List, Mock, STATELESS, Setup};

use crate::{
    assert_mentions,
    resources::{PAIRINGS, library, read},
};

const PUSH: &str = "mcp__git__push";
const NOT_MAIN: &str = r#"name = "protect main"
    tools = ["git/push"]
    when = 'args.branch == "main" || has(args.force)'
    message = "Open a pull request."
    action = "deny""#;

pub fn ruled(setup: Setup, rules: &[&str]) -> Setup {
    rules.iter().fold(setup, |setup, rule| setup.table(&format!("[[policy.rules]]\n{rule}")))
}

async fn guarding(git: &Mock, rules: &[&str]) -> Gateway {
    ruled(Setup::new().server("git", git), rules).start().await
}

/// The tools that were called, by their own names.
pub fn called(mock: &Mock) -> Vec<String> {
    mock.calls().iter().map(|call| call["params"]["name"].as_str().unwrap().into()).collect()
}

pub fn read_only(name: &str) -> Value {
    json!({"name": name, "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": true}})
}

/// A tool with an MCP App, whose page calls by own names.
pub fn with_page(name: &str) -> Value {
    json!({"name": name, "inputSchema": {"type": "object"}, "_meta": {"ui": {"resourceUri": "ui://p"}}})
}

#[tokio::test]
async fn a_denied_tool_is_like_one_that_does_not_exist() {
    for (client, server) in PAIRINGS {
        let git = Mock::http(server).tools(["push", "status"]);
        let rules = ["groups = ['eng']\naction = 'allow'", "tools = ['git/pu*']\naction = 'deny'"];
        let gateway = guarding(&git, &rules).await;
        let bob = gateway.client(BOB, client).await;
        assert_eq!(bob.tool_names().await, ["mcp__git__status"]);
        let (denied, absent) = (bob.call(PUSH, "{}").await, bob.call("mcp__git__pull", "{}").await);
        assert_eq!(
            denied["error"].to_string().replace("push", "pull"),
            absent["error"].to_string()
        );
        assert!(!gateway.api(BOB).get("/servers").await.to_string().contains("push"));
        assert!(git.calls().is_empty());
        gateway.client(ALICE, client).await.call(PUSH, "{}").await.text();
        assert_eq!(called(&git), ["push"]);
    }
}

#[tokio::test]
async fn a_condition_reads_what_the_server_would() {
    for era in ERAS {
        let git = Mock::http(era).tools(["push"]);
        let gateway = guarding(&git, &[NOT_MAIN]).await;
        let client = gateway.client(ALICE, era).await;
        assert_eq!(client.tool_names().await, [PUSH]);
        for (arguments, why) in [
            (r#"{"branch":"main"}"#, "Open a pull request"),
            (r#"{"br\u0061nch":"m\u0061in"}"#, "Open a pull request"),
            (r#"{"branch":"main","branch":"dev"}"#, "repeated"),
            (r#"{"branch":"dev","BRANCH":"main"}"#, "case"),
            (r#"{"branch":"dev","Force":true}"#, "case"),
            (r#"{"branch":"dev","o":[{"k":1,"k":2}]}"#, "repeated"),
            ("{}", "could not be evaluated"),
        ] {
            assert_mentions(&client.call(PUSH, arguments).await.failure(), &["protect main", why]);
        }
        let params = format!(
            r#"{{"name":"{PUSH}","arguments":{{"branch":"dev"}},"Arguments":{{"branch":"main"}}}}"#
        );
        client.request("tools/call", params).await.error_code();
        assert!(git.calls().is_empty());
        let allowed = r#"{"branch":"d\u0065v","n":123456789012345678901234567890}"#;
        client.call(PUSH, allowed).await.text();
        assert_eq!(git.calls()[0].raw_at("/params/arguments"), allowed);
    }
}

#[tokio::test]
async fn a_retry_is_decided_again() {
    let git = Mock::http(STATELESS).tool("push", |call| async move {
        let form = json!({"message": "?", "requestedSchema": {"type": "object", "properties": {}}});
        call.ask("sure", "elicitation/create", form).await.map_or_else(|asks| asks, |_| call.echo())
    });
    let gateway = guarding(&git, &[NOT_MAIN]).await;
    let client = gateway.unconnected(ALICE, STATELESS).capable_of(json!({"elicitation": {}}));
    let mut params = json!({"name": PUSH, "arguments": {"branch": "dev"}});
    let asked = client.request("tools/call", &params).await;
    assert_eq!(asked.result()["resultType"], "input_required");
    params["requestState"] = asked.result()["requestState"].clone();
    params["inputResponses"] = json!({"sure": {"action": "accept", "content": {}}});
    params["arguments"]["branch"] = "main".into();
    assert_mentions(&client.request("tools/call", &params).await.failure(), &["protect main"]);
    assert_eq!(git.calls().len(), 1);
}

#[tokio::test]
async fn a_rule_on_a_server_covers_all_that_it_has() {
    for era in ERAS {
        let git = library("git", era, &["git://log"]).instructions("Use give.");
        git.add(List::Prompts, json!({"name": "review"}));
        let gateway =
            guarding(&git, &["servers = ['git']\nusers = ['bob']\naction = 'deny'"]).await;
        let bob = gateway.client(BOB, era).await;
        assert!(bob.greeting.get("instructions").is_none());
        for method in ["tools/list", "prompts/list", "resources/list"] {
            assert!(!bob.request(method, "{}").await.raw().contains("git"), "{method}");
        }
        let reference = json!({"type": "ref/prompt", "name": "mcp__git__review"});
        for (method, params) in [
            ("prompts/get", json!({"name": "mcp__git__review"})),
            (
                "completion/complete",
                json!({"ref": reference, "argument": {"name": "a", "value": ""}}),
            ),
            ("resources/read", json!({"uri": "git://log"})),
            ("resources/read", json!({"uri": "git://mcp--git/log"})),
            ("resources/read", json!({"uri": "git://unlisted"})),
            ("resources/subscribe", json!({"uri": "git://log"})),
            ("skills/get", json!({"uri": "git://log"})),
        ] {
            bob.request(method, params).await.error_code();
            assert!(git.requests(method).is_empty(), "{method}");
        }
        assert_eq!(read(&gateway.client(ALICE, era).await, "git://log").await, "git git://log");
    }
}

#[tokio::test]
async fn params_that_a_server_ignores_satisfy_no_condition() {
    let git = library("git", HANDSHAKE, &["git://log"]);
    let only_dev = "when = 'has(args.branch) && args.branch == \"dev\"'\naction = 'allow'";
    let gateway = guarding(&git, &[only_dev, "action = 'deny'"]).await;
    let client = gateway.client(ALICE, HANDSHAKE).await;
    let reply =
        client.request("resources/read", json!({"uri": "git://log", "branch": "dev"})).await;
    assert_mentions(reply.raw(), &["Denied", "rule 2"]);
    assert!(git.requests("resources/read").is_empty());
}

#[tokio::test]
async fn a_subscription_tells_nothing_of_what_is_denied_below_it() {
    let git = Mock::stdio(HANDSHAKE).add(List::Resources, json!({"uri": "x://d", "name": "n"}));
    let gateway =
        guarding(&git, &["when = 'args.uri.contains(\"secret\")'\naction = 'deny'"]).await;
    let client = gateway.client(ALICE, HANDSHAKE).await;
    client.request("resources/subscribe", json!({"uri": "x://d"})).await.result();
    let (mut stream, updated) = (client.changes().await, "notifications/resources/updated");
    for uri in ["x://d/secret", "x://d/open"] {
        git.notify(updated, json!({"uri": uri}));
    }
    assert_eq!(stream.expect(updated).await["params"]["uri"], "x://d/open");
}

#[tokio::test]
async fn an_apps_call_to_a_denied_tool_reaches_no_server() {
    let [git, other] = [(); 2].map(|()| Mock::http(HANDSHAKE).add(List::Tools, with_page("push")));
    let setup = Setup::new().server("git", &git).server("other", &other);
    let gateway = ruled(setup, &["tools = ['git/push']\naction = 'deny'"]).start().await;
    let reply = gateway.client(ALICE, HANDSHAKE).await.call("push", "{}").await;
    assert_eq!(reply["error"]["message"], "Unknown tool: push");
    assert!(git.calls().is_empty() && other.calls().is_empty());
}

#[tokio::test]
async fn a_server_with_only_hidden_tools_gives_no_instructions() {
    let git = Mock::http(HANDSHAKE).tools(["push"]).instructions("Use push.");
    let gateway = guarding(&git, &["tools = ['git/*']\nusers = ['bob']\naction = 'deny'"]).await;
    assert!(gateway.client(BOB, HANDSHAKE).await.greeting.get("instructions").is_none());
    assert!(gateway.client(ALICE, HANDSHAKE).await.greeting["instructions"].is_string());
}

#[tokio::test]
async fn a_new_rule_binds_an_open_session() {
    let git = Mock::http(HANDSHAKE).tools(["push"]);
    let setup = Setup::new().server("git", &git);
    let gateway = setup.start().await;
    let client = gateway.client(ALICE, HANDSHAKE).await;
    let mut changes = client.changes().await;
    ruled(setup, &["action = 'deny'"]).save();
    changes.expect("notifications/tools/list_changed").await;
    assert_eq!(client.call(PUSH, "{}").await.error_code(), -32602);
    assert!(git.calls().is_empty());
}
