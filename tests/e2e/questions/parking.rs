//! What a stateless client's `requestState` is good for.

use testkit::BOB;

use super::*;

/// Starts a call, and returns the params of the retry that answers its question.
async fn retry_of(client: &Client, tool: &str) -> Value {
    let mut retry = params(tool, &[form()]);
    let reply = client.request("tools/call", &retry).await;
    assert_eq!(reply.result()["resultType"], "input_required", "{reply:?}");
    for (key, question) in reply.result()["inputRequests"].as_object().unwrap() {
        retry["inputResponses"][key] = answer_to(question);
    }
    retry["requestState"] = reply.result()["requestState"].clone();
    retry
}

fn with(params: &Value, key: &str, value: Value) -> Value {
    let mut params = params.clone();
    params[key] = value;
    params
}

async fn behind(limits: &str) -> (Gateway, Mock) {
    let mock = asking(&Mock::http(HANDSHAKE));
    (Setup::new().table(&format!("[limits]\n{limits}")).server("a", &mock).start().await, mock)
}

#[tokio::test]
async fn a_state_is_unknown_to_another_user_and_for_another_tool() {
    let (gateway, mocks) = with_every_kind(asking, Setup::new(), "").await;
    let (alice, bob) =
        (able(&gateway, ALICE, STATELESS).await, able(&gateway, BOB, STATELESS).await);
    for (name, mock) in &mocks {
        let retry = retry_of(&alice, &exposed(name, "ask")).await;
        let invented = bob.request("tools/call", with(&retry, "requestState", json!("x"))).await;
        assert_eq!(invented.error_code(), -32602);
        assert_eq!(bob.request("tools/call", &retry).await["error"], invented["error"]);
        let elsewhere = with(&retry, "name", json!(exposed(name, "echo")));
        assert_eq!(alice.request("tools/call", elsewhere).await["error"], invented["error"]);
        assert_eq!(mock.calls().len(), 1);
        assert_eq!(answers(&alice.request("tools/call", retry).await)[0]["action"], "accept");
    }
}

#[tokio::test]
async fn a_parked_call_resumes_once_and_ending_its_round_does_not_cancel_it() {
    let (gateway, mock) = behind("").await;
    let alice = able(&gateway, ALICE, STATELESS).await;
    let retry = retry_of(&alice, ASK).await;
    let tries = (0..8).map(|_| alice.request("tools/call", &retry));
    let replies = futures_util::future::join_all(tries).await;
    let (resumed, refused): (Vec<_>, _) = replies.iter().partition(|it| it.get("result").is_some());
    assert_eq!(
        resumed.iter().map(|it| answers(it)).collect::<Vec<_>>(),
        [json!([answer_to(&form())])]
    );
    assert!(refused.iter().all(|reply| reply.error_code() == -32602));
    assert_eq!((mock.calls().len(), mock.requests("notifications/cancelled").len()), (1, 0));
}

#[tokio::test]
async fn a_retry_with_bad_or_no_answers_loses_nothing() {
    let (gateway, _) = behind("").await;
    let alice = able(&gateway, ALICE, STATELESS).await;
    let retry = retry_of(&alice, ASK).await;
    let bad = alice.request("tools/call", with(&retry, "inputResponses", json!(7))).await;
    assert_eq!(bad.error_code(), -32602);
    let again = alice.request("tools/call", with(&retry, "inputResponses", json!({}))).await;
    let retry = with(&retry, "requestState", again.result()["requestState"].clone());
    assert_eq!(answers(&alice.request("tools/call", retry).await)[0]["action"], "accept");
}

#[tokio::test]
async fn parked_calls_are_bounded_for_each_user() {
    let (gateway, mock) = behind("parked_calls_per_user = 1").await;
    let alice = able(&gateway, ALICE, STATELESS).await;
    let first = retry_of(&alice, ASK).await;
    let second = alice.request("tools/call", params(ASK, &[form()])).await;
    assert_mentions(&second.failure(), &["limits.parked_calls_per_user"]);
    mock.receives("notifications/cancelled").await;
    retry_of(&able(&gateway, BOB, STATELESS).await, ASK).await;
    answers(&alice.request("tools/call", first).await);
    retry_of(&alice, ASK).await;
}

#[tokio::test]
async fn a_parked_call_expires_and_is_cancelled() {
    let (gateway, mock) = behind("question_timeout = \"500ms\"").await;
    mock.tool("ask", |call| async move {
        call.send_request(ELICIT, &form()["params"]).await;
        call.hang().await
    });
    let alice = able(&gateway, ALICE, STATELESS).await;
    let retry = retry_of(&alice, ASK).await;
    mock.receives("notifications/cancelled").await;
    assert_eq!(alice.request("tools/call", retry).await.error_code(), -32602);
}

#[tokio::test]
async fn a_retry_with_a_wrong_header_is_refused_and_keeps_its_call() {
    let schema =
        json!({"type": "object", "properties": {"to": {"type": "string", "x-mcp-header": "To"}}});
    let mock = Mock::http(HANDSHAKE)
        .list(testkit::List::Tools, [json!({"name": "ask", "inputSchema": schema})]);
    let gateway = Setup::new().server("a", &asking(&mock)).start().await;
    let alice = able(&gateway, ALICE, STATELESS).await;
    let retry = retry_of(&alice, ASK).await;
    let wrong = alice.prepare("tools/call", &retry).header("mcp-param-to", "elsewhere");
    assert_eq!(wrong.send().await.reply().await.error_code(), -32020);
    answers(&alice.request("tools/call", retry).await);
}

#[tokio::test]
async fn the_metrics_count_a_call_while_it_is_parked() {
    let (gateway, _mock) = behind("").await;
    let alice = able(&gateway, ALICE, STATELESS).await;
    let retry = retry_of(&alice, &exposed("a", "ask")).await;
    crate::metrics::shows(&gateway, "parked_calls", 1).await;
    alice.request("tools/call", retry).await;
    crate::metrics::shows(&gateway, "parked_calls", 0).await;
}
