use futures_util::FutureExt;
use testkit::{Gate, eventually};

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

#[tokio::test]
async fn progress_passes_through_the_wrapper_under_the_clients_token() {
    for (era, server) in crate::resources::PAIRINGS {
        let gate = Gate::new();
        let held = gate.clone();
        let git = git(server).tool("slow", move |call| {
            call.progress(1, 2);
            held.opened().map(|()| Reply::text("done"))
        });
        let gateway = lexical(&git, "").start().await;
        let params = json!({
            "name": "call_tool",
            "arguments": {"name": "mcp__git__slow"},
            "_meta": {"progressToken": "mine"},
        });
        let mut call = lean(&gateway, ALICE, era).await.prepare("tools/call", params).send().await;
        let progress = call.expect("notifications/progress").await;
        assert_eq!(progress["params"]["progressToken"], "mine");
        gate.open();
        assert_eq!(call.reply().await.text(), "done");
    }
}

#[tokio::test]
async fn wrapped_and_direct_calls_share_a_rate_limit_that_searches_do_not_use() {
    for era in ERAS {
        let git = git(HANDSHAKE);
        let gateway = lexical(&git, "[[policy.limits]]\nrate = '3/day'").start().await;
        let (client, wrapped) = (lean(&gateway, ALICE, era).await, json!({"name": STATUS}));
        let ways = [(OWN[1], &wrapped), (OWN[2], &wrapped), (STATUS, &json!({}))];
        for (tool, arguments) in ways {
            found(&client, json!({"query": "status"})).await;
            assert_eq!(client.call(tool, arguments).await.text(), "clean");
        }
        for (tool, arguments) in ways {
            assert_mentions(&client.call(tool, arguments).await.failure(), &["3 calls in 1day"]);
        }
        assert_eq!(git.calls().len(), 3);
    }
}

/// Neither a search, nor a near name, nor a mistake tells of the tool or its argument `inner`, and
/// both wrappers refuse it.
async fn assert_out_of_reach(gateway: &Gateway, own_name: &str, why: &str) {
    let name = crate::exposed("a", own_name);
    for era in ERAS {
        let client = lean(gateway, ALICE, era).await;
        for query in [own_name, &name] {
            assert!(!found(&client, json!({"query": query})).await.contains(&json!(name)));
        }
        for wrapper in &OWN[1..] {
            let failure = async |arguments: Value| client.call(wrapper, arguments).await.failure();
            assert!(!failure(json!({"name": name[1..]})).await.contains(&name));
            let refusal = failure(json!({"name": name})).await;
            assert_mentions(&refusal, &[why]);
            let mistake = failure(json!({"name": name, "arguments": "text"})).await;
            assert!(!refusal.contains("inner") && !mistake.contains("inner"), "{mistake}");
        }
    }
}

fn with_argument(mut tool: Value) -> Value {
    tool["inputSchema"]["properties"] = json!({"inner": {"type": "string"}});
    tool
}

fn searching(mock: &Mock, settings: &str) -> Setup {
    Setup::new().server_with("a", mock, settings).table(NO_MODEL).table(PROFILE)
}

#[tokio::test]
async fn a_tool_that_its_pin_withholds_is_out_of_reach() {
    let mock = Mock::stdio(HANDSHAKE).list(List::Tools, [read_only("read"), read_only("other")]);
    let gateway = searching(&mock, "share = 'everyone'").start().await;
    let client = lean(&gateway, ALICE, STATELESS).await;
    assert_eq!(found(&client, json!({"query": "read"})).await, ["mcp__a__read"]);
    mock.list(List::Tools, [with_argument(read_only("read")), read_only("other")]);
    mock.announce(List::Tools);
    crate::pins::withholds(&gateway, 1).await;
    assert_out_of_reach(&gateway, "read", "withheld").await;
    assert!(mock.calls().is_empty());
}

#[tokio::test]
async fn the_model_and_an_app_do_not_reach_each_others_tools() {
    let mut refresh = with_argument(read_only("refresh"));
    refresh["_meta"] = json!({"ui": {"visibility": ["app"]}});
    let mock = Mock::http(HANDSHAKE).list(List::Tools, [crate::rules::with_page("show"), refresh]);
    let gateway = searching(&mock, "trusted = true").start().await;
    assert_out_of_reach(&gateway, "refresh", "Only its own app").await;
    let client = lean(&gateway, ALICE, HANDSHAKE).await;
    let by_own_name = client.call("call_tool", json!({"name": "refresh"})).await;
    assert_mentions(&by_own_name.failure(), &["Only its own app"]);
    assert!(mock.calls().is_empty());
    client.call("refresh", "{}").await.text();
    for wrapper in &client.list(List::Tools).await[1..] {
        assert_eq!(wrapper["_meta"]["ui"]["visibility"], json!(["model"]));
    }
}

#[tokio::test]
async fn a_read_only_profile_keeps_other_tools_out_of_reach() {
    let mock = Mock::http(HANDSHAKE);
    mock.list(List::Tools, [read_only("read"), with_argument(crate::rules::with_page("erase"))]);
    let gateway = searching(&mock, "trusted = true").table("read_only = true").start().await;
    assert_out_of_reach(&gateway, "erase", "Unknown tool").await;
    assert!(mock.calls().is_empty());
}

#[tokio::test]
async fn a_fixed_argument_is_neither_shown_nor_overridden() {
    let git = git(STATELESS);
    let fixed = "[profiles.lean.overrides.'git/push']\narguments = { branch = 'fixed' }";
    let gateway = lexical(&git, fixed).start().await;
    for era in ERAS {
        let client = lean(&gateway, ALICE, era).await;
        assert_eq!(client.call("call_tool", push("main")).await.text(), "fixed");
        let mistake = client.call("call_tool", json!({"name": PUSH, "arguments": 1})).await;
        for reply in [mistake, client.call("find_tools", json!({"query": "push"})).await] {
            assert!(reply.raw().contains("push()") && !reply.raw().contains("branch"), "{reply:?}");
        }
        assert!(found(&client, json!({"query": "branch"})).await.is_empty());
    }
}

#[tokio::test]
async fn the_gateways_tools_are_counted_and_a_wrapped_call_counts_as_its_tool() {
    let gateway = lexical(&git(HANDSHAKE), "").start().await;
    let client = lean(&gateway, ALICE, STATELESS).await;
    found(&client, json!({"query": "push"})).await;
    client.call("find_tools", "{}").await.failure();
    client.call("call_tool", push("mine")).await.text();
    for (series, count) in [
        (r#"own_calls_total{tool="find_tools",outcome="ok"}"#, 1),
        (r#"own_calls_total{tool="find_tools",outcome="tool_error"}"#, 1),
        (r#"own_call_duration_seconds_count{tool="find_tools"}"#, 2),
        (r#"calls_total{server="git",tool="push",outcome="ok"}"#, 1),
        (r#"own_calls_total{tool="call_tool",outcome="ok"}"#, 0),
        ("search_hybrid", 0),
    ] {
        crate::metrics::shows(&gateway, series, count).await;
    }
}
