//! The caller confirms by elicitation.

use testkit::{ADMIN, ERAS, List, Reply, STATELESS};

use super::*;
use crate::{exposed, with_every_kind};

fn message(question: &Value) -> String {
    question["params"]["message"].as_str().unwrap().into()
}

#[tokio::test]
async fn the_caller_sees_the_call_and_the_server_gets_it_only_then() {
    let (gateway, mocks) =
        with_every_kind(Mock::clone, Setup::new().table(ASK), "relay = []").await;
    for (earlier, era) in ERAS.into_iter().enumerate() {
        let client = able(&gateway, era).await;
        for (name, mock) in &mocks {
            let arguments = json!({"path": "a\u{202e}b\nTool: other"});
            let params = json!({"name": exposed(name, "echo"), "arguments": arguments});
            let mut asked = Vec::new();
            let answer = |question: &Value| {
                assert_eq!(mock.calls().len(), earlier);
                asked.push(message(question));
                accept()
            };
            client.request_answering("tools/call", params, answer).await;
            assert_eq!(asked.len(), 1);
            assert_mentions(&asked[0], &[name, "Tool: echo", r#""path": "a\u202eb\nTool: other""#]);
            assert_eq!(mock.calls()[earlier]["params"]["arguments"], arguments);
        }
    }
}

#[tokio::test]
async fn only_an_explicit_accept_counts() {
    let (gateway, mock) = asking("").await;
    for era in ERAS {
        let client = able(&gateway, era).await;
        for answer in [
            json!({"action": "decline"}),
            json!({"action": "cancel"}),
            json!({"action": "Accept"}),
            json!({"content": {"approve": true}}),
            json!({"action": "accept", "content": {"approve": false}}),
        ] {
            let params = json!({"name": ECHO});
            let reply = client.request_answering("tools/call", params, |_| answer.clone()).await;
            assert_not_run(&reply, &mock, "alice declined");
        }
    }
}

#[tokio::test]
async fn an_answer_fits_one_call_once() {
    let (gateway, mock) = asking("").await;
    let client = able(&gateway, STATELESS).await;
    let answers = json!({"question-1": accept()});
    let mut params = json!({"name": ECHO, "arguments": {"n": 1}, "inputResponses": answers});
    let asked = client.request("tools/call", &params).await;
    assert_eq!(asked.result()["resultType"], "input_required", "an answer in advance is none");

    params["requestState"] = asked.result()["requestState"].clone();
    let mut altered = params.clone();
    altered["arguments"]["n"] = json!(2);
    assert_eq!(client.request("tools/call", altered).await.error_code(), -32602);
    assert_eq!(client.request("tools/call", &params).await.text(), r#"{"n":1}"#);
    assert_eq!(client.request("tools/call", &params).await.error_code(), -32602);
    assert_eq!(mock.calls().len(), 1);
    assert!(mock.calls()[0]["params"]["inputResponses"].is_null());
}

#[tokio::test]
async fn one_approval_lasts_through_the_servers_own_questions() {
    let script = |mock: &Mock| {
        mock.tool("twice", |call| async move {
            for key in ["question-1", "question-2"] {
                let schema = json!({"type": "object", "properties": {}});
                let form = json!({"message": key, "requestedSchema": schema});
                call.ask(key, "elicitation/create", form).await?;
            }
            Ok(Reply::text("done"))
        })
    };
    let (gateway, mocks) = with_every_kind(script, Setup::new().table(ASK), "").await;
    for era in ERAS {
        let client = able(&gateway, era).await;
        for (name, _) in &mocks {
            let (params, mut asked) = (json!({"name": exposed(name, "twice")}), Vec::new());
            let answer = |question: &Value| {
                asked.push(message(question));
                accept()
            };
            assert_eq!(client.request_answering("tools/call", params, answer).await.text(), "done");
            assert_mentions(&asked[0], &["approve this call"]);
            assert_eq!(asked[1..], ["question-1", "question-2"]);
        }
    }
}

#[tokio::test]
async fn arguments_that_read_two_ways_or_are_huge_are_refused_unasked() {
    let (gateway, mock) = asking("").await;
    let client = able(&gateway, HANDSHAKE).await;
    let reply = client.call(ECHO, r#"{"a":{"path":"x","Path":"y"}}"#).await;
    assert_not_run(&reply, &mock, "differs only in case");
    let reply = client.call(ECHO, json!({"text": "x".repeat(4 << 20)})).await;
    assert_not_run(&reply, &mock, "over 4 MiB");
}

#[tokio::test]
async fn what_is_too_long_for_a_form_is_shown_whole_in_the_queue() {
    let (gateway, _mock) = asking("").await;
    let arguments = json!({"text": "x".repeat(5000), "z": "last"});
    let (call, path) =
        queued(&gateway, &able(&gateway, STATELESS).await, &arguments.to_string()).await;
    let shown = gateway.admin().get(&path).await;
    assert_eq!(shown["arguments"].as_str().unwrap().parse::<Value>().unwrap(), arguments);
    approve(&gateway, ADMIN, &path).await;
    assert_eq!(call.await.unwrap().text(), arguments.to_string());
}

#[tokio::test]
async fn what_a_mask_would_hide_goes_to_the_queue() {
    let (mock, masking) = (Mock::stdio(HANDSHAKE), "mask_patterns = ['rm .*']");
    let gateway = Setup::new().server_with("a", &mock, masking).table(ASK).start().await;
    let (_call, path) =
        queued(&gateway, &able(&gateway, STATELESS).await, r#"{"do":"rm x"}"#).await;
    assert_mentions(gateway.admin().get(&path).await["arguments"].as_str().unwrap(), &["rm x"]);
}

#[tokio::test]
async fn an_app_that_cannot_be_reached_falls_back_to_the_queue() {
    let (gateway, _mock) = asking("").await;
    let request = able(&gateway, HANDSHAKE).await.prepare_call(ECHO, "{}");
    let request = request.without("accept").header("accept", "application/json");
    let call = tokio::spawn(async { request.send().await.reply().await });
    approve(&gateway, ALICE, &waiting(&gateway).await).await;
    assert_eq!(call.await.unwrap().text(), "{}");
}

#[tokio::test]
async fn prompts_and_reads_are_asked_about_and_what_cannot_wait_is_refused() {
    let mock = Mock::stdio(HANDSHAKE)
        .add(List::Prompts, json!({"name": "plan"}))
        .add(List::Resources, json!({"name": "notes", "uri": "file:///notes"}));
    let gateway = asking_about(&mock, "").await;
    let client = able(&gateway, HANDSHAKE).await;
    let (prompt, resource) = (json!({"name": "mcp__a__plan"}), json!({"uri": "file:///notes"}));
    for (method, params, shown) in
        [("prompts/get", &prompt, "Prompt: plan"), ("resources/read", &resource, "file:///notes")]
    {
        for (answer, received) in [(json!({"action": "decline"}), 0), (accept(), 1)] {
            let answer = |question: &Value| {
                assert_mentions(&message(question), &[shown]);
                answer.clone()
            };
            client.request_answering(method, params.clone(), answer).await;
            assert_eq!(mock.requests(method).len(), received);
        }
    }
    let reference = json!({"type": "ref/prompt", "name": "mcp__a__plan"});
    let complete = json!({"ref": reference, "argument": {"name": "x", "value": ""}});
    for (method, params) in [("completion/complete", complete), ("resources/subscribe", resource)] {
        assert_mentions(client.request(method, params).await.raw(), &["cannot wait"]);
        assert!(mock.requests(method).is_empty());
    }
}

#[tokio::test]
async fn a_task_is_approved_once_and_a_refusal_is_its_result() {
    let tool = json!({"name": "job", "inputSchema": {"type": "object"}, "execution": {"taskSupport": "optional"}});
    let mock = Mock::stdio(HANDSHAKE)
        .capabilities(json!({"tools": {}, "tasks": {"requests": {"tools": {"call": {}}}}}))
        .add(List::Tools, tool)
        .on("tools/call", |_| async { Reply::text("done") });
    let gateway = asking_about(&mock, "").await;
    let client = able(&gateway, HANDSHAKE).await;
    let run = async |answer: Value| {
        let params = json!({"name": "mcp__a__job", "task": {}});
        let created = client.request_answering("tools/call", params, |_| answer.clone()).await;
        client.request("tasks/result", json!({"taskId": created.result()["task"]["taskId"]})).await
    };
    assert_not_run(&run(json!({"action": "decline"})).await, &mock, "declined");
    assert_eq!(run(accept()).await.text(), "done");
}
