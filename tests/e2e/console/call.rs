use super::*;

fn call(gateway: &Gateway, arguments: &str) -> Request {
    let body = format!(r#"{{"name": "{ECHO}", "arguments": {arguments}}}"#);
    let request = gateway.api(ALICE).prepare_post("/call", body);
    request.header("accept", "application/json, text/event-stream")
}

#[tokio::test]
async fn a_call_keeps_its_digits_mirrors_its_headers_and_leaves_one_row() {
    let schema =
        json!({"type": "object", "properties": {"at": {"type": "string", "x-mcp-header": "At"}}});
    let mock =
        Mock::http(STATELESS).list(List::Tools, [json!({"name": "echo", "inputSchema": schema})]);
    let gateway = gateway_with(&mock, "").await;
    let mut reply =
        call(&gateway, r#"{"at":"eu","n":123456789012345678901234567890}"#).send().await;
    assert_mentions(&reply.text().await, &["123456789012345678901234567890"]);
    assert_eq!(mock.calls()[0].header("mcp-param-at"), Some("eu"));

    let mut rows = String::new();
    eventually("the call's row", async || {
        rows = gateway.run(&["audit", "--json"]).await.stdout;
        rows.contains("tools/call")
    })
    .await;
    assert_mentions(&rows, &["alice", "trunkline-console"]);
    assert!(!rows.contains("/api/call"), "{rows}");
    assert_eq!(call(&gateway, "[]").refusal().await, "400 bad_request");
}

#[tokio::test]
async fn a_call_obeys_the_rules_and_waits_in_the_queue() {
    let rules =
        "[[policy.rules]]\nwhen = 'args.n == 1'\naction = 'deny'\n[[policy.rules]]\naction = 'ask'";
    let mock = Mock::http(HANDSHAKE);
    let gateway = gateway_with(&mock, rules).await;
    assert_eq!(call(&gateway, r#"{"n":1}"#).json().await["result"]["isError"], true);

    let mut waiting = call(&gateway, r#"{"n":2}"#).send().await;
    let progress = waiting.expect("notifications/progress").await;
    let message = progress["params"]["message"].as_str().unwrap();
    assert!(message.starts_with("Waiting for approval") && mock.calls().is_empty());
    let approve = format!("/approvals/{}/approve", message.rsplit(' ').next().unwrap());
    let admin = gateway.admin();
    eventually("the queue", async || admin.get("/approvals").await["approvals"][0].is_object())
        .await;
    admin.post(&approve, "{}").await;
    assert_mentions(&waiting.reply().await.text(), &[r#""n":2"#]);
}

#[tokio::test]
async fn hanging_up_cancels_the_call() {
    let mock = Mock::stdio(HANDSHAKE).tool("echo", |call| call.hang());
    let gateway = gateway_with(&mock, "").await;
    // With no stream accepted, no answer has begun when it hangs up.
    let running = tokio::spawn(call(&gateway, "{}").without("accept").send());
    mock.receives("tools/call").await;
    running.abort();
    mock.receives("notifications/cancelled").await;
}
