use testkit::eventually;

use super::*;
use crate::audit::{rows, words};

fn push(branch: &str) -> Value {
    json!({"name": PUSH, "arguments": {"branch": branch}})
}

#[tokio::test]
async fn a_wrapped_call_is_judged_and_recorded_as_a_direct_one() {
    for era in ERAS {
        let git = git(STATELESS);
        let rule = "[[policy.rules]]\ntools = ['git/push']\nwhen = 'args.branch == \"main\"'\naction = 'deny'";
        let gateway = lexical(&git, rule).start().await;
        let client = lean(&gateway, ALICE, era).await;
        found(&client, json!({"query": "push"})).await;
        assert_eq!(client.call("call_tool", push("mine")).await.text(), "mine");
        assert_eq!(git.calls()[0].header("mcp-param-branch"), Some("mine"));
        assert_mentions(&client.call("call_tool", push("main")).await.failure(), &["Denied"]);
        let failed = client.call("call_tool", push("locked")).await;
        assert_eq!(
            (&failed.result()["isError"], &failed.result()["content"]),
            (&json!(true), &json!([]))
        );
        eventually("four rows", async || rows(&gateway, "").await.len() == 4).await;
        assert_eq!(
            words(&rows(&gateway, "").await, "tool outcome"),
            ["find_tools ok", "push ok", "push denied", "push tool_error"]
        );
    }
}

#[tokio::test]
async fn a_wrapped_call_waits_for_its_approval() {
    let git = git(HANDSHAKE);
    let gateway = lexical(&git, crate::approvals::ASK).start().await;
    for (earlier, era) in ERAS.into_iter().enumerate() {
        let mut asked = 0;
        let approve = |question: &Value| {
            asked += 1;
            assert_eq!(git.calls().len(), earlier);
            assert_mentions(question["params"]["message"].as_str().unwrap(), &["Tool: push"]);
            json!({"action": "accept", "content": {"approve": true}})
        };
        let params = json!({"name": "call_tool", "arguments": push("mine")});
        let client = lean(&gateway, ALICE, era).await;
        assert_eq!(client.request_answering("tools/call", params, approve).await.text(), "mine");
        assert_eq!(asked, 1);
    }
}

#[tokio::test]
async fn a_servers_state_is_good_only_for_the_tool_that_gave_it() {
    let wants_more = json!({"resultType": "input_required", "requestState": "theirs"});
    let git = git(STATELESS).tool("slow", move |_| std::future::ready(Reply::result(&wants_more)));
    let gateway = lexical(&git, "").start().await;
    let client = lean(&gateway, ALICE, STATELESS).await;
    let first = client.call("call_tool", json!({"name": "mcp__git__slow"})).await;
    let state = &first.result()["requestState"];
    let retry =
        |name| json!({"name": "call_tool", "arguments": {"name": name}, "requestState": state});
    assert_eq!(client.request("tools/call", retry(STATUS)).await.error_code(), -32602);
    client.request("tools/call", retry("mcp__git__slow")).await;
    assert_eq!(called(&git), ["slow", "slow"]);
    assert_eq!(git.calls()[1]["params"]["requestState"], "theirs");
}

#[tokio::test]
async fn the_twin_carries_only_what_a_trusted_server_marks_read_only() {
    let git = git(HANDSHAKE);
    let gateway = lexical(&git, "").server("other", &git).start().await;
    let client = lean(&gateway, ALICE, HANDSHAKE).await;
    let twin = async |arguments: Value| client.call("call_read_only_tool", arguments).await;
    for refused in [push("mine"), json!({"name": "mcp__other__status"})] {
        assert_mentions(&twin(refused).await.failure(), &["needs call_tool"]);
    }
    twin(json!({"name": "call_tool", "arguments": push("mine")})).await.failure();
    assert_eq!(twin(json!({"name": STATUS})).await.text(), "clean");
    assert_eq!(called(&git), ["status"]);
}

#[tokio::test]
async fn wrong_arguments_get_a_shape() {
    let git = git(HANDSHAKE);
    let gateway = lexical(&git, "").start().await;
    let client = lean(&gateway, ALICE, STATELESS).await;
    for wrong in [
        r#"{"name": "mcp__git__status", "name": "mcp__git__push"}"#,
        r#"{"name": "mcp__git__push", "Arguments": {}}"#,
        r#"{"name": "mcp__git__push", "branch": "mine"}"#,
        "{}",
    ] {
        assert_mentions(&client.call("call_tool", wrong).await.failure(), &["call_tool(name*"]);
    }
    assert!(git.calls().is_empty());
    for arguments in [json!("mine"), json!({})] {
        let reply = client.call("call_tool", json!({"name": PUSH, "arguments": arguments})).await;
        assert_eq!(reply.result()["isError"], true);
        assert_mentions(reply.raw(), &["Usage: mcp__git__push(branch*: string)"]);
    }
}
