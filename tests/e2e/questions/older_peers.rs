//! Questions and answers that an older peer could not parse as they were written.

use super::*;

#[tokio::test]
async fn an_older_client_gets_one_block_that_it_knows_in_each_sampling_message() {
    let blocks = json!([
        {"type": "text", "text": "Listen"},
        {"type": "audio", "data": "AAAA", "mimeType": "audio/wav"},
        {"type": "tool_use", "id": "1", "name": "clock", "input": {}},
    ]);
    let asked = [question(SAMPLE, json!({"messages": [{"role": "assistant", "content": blocks}]}))];
    let (gateway, mocks) = with_every_kind(asking, Setup::new(), "").await;
    for (name, _) in &mocks {
        let tool = exposed(name, "ask");
        for (revision, audio) in [("2024-11-05", "text"), ("2025-06-18", "audio")] {
            let (_, seen) = converse(&able(&gateway, ALICE, revision).await, &tool, &asked).await;
            let messages = seen[0]["params"]["messages"].as_array().unwrap();
            let types: Vec<_> = messages.iter().map(|it| &it["content"]["type"]).collect();
            assert_eq!(types, ["text", audio, "text"]);
            assert!(messages.iter().all(|message| message["role"] == "assistant"));
            assert_mentions(messages[2]["content"]["text"].as_str().unwrap(), &["clock"]);
        }
        assert_eq!(converse(&able(&gateway, ALICE, HANDSHAKE).await, &tool, &asked).await.1, asked);
    }
}

#[tokio::test]
async fn an_older_server_gets_a_sampled_answer_as_one_block() {
    let gateway = Setup::new().server("a", &asking(&Mock::stdio("2025-06-18"))).start().await;
    let text = |text| json!({"type": "text", "text": text});
    for era in ERAS {
        let answer = |_: &Value| json!({"role": "assistant", "content": [text("a"), text("b")]});
        let client = able(&gateway, ALICE, era).await;
        let reply = client.request_answering("tools/call", params(ASK, &[sample()]), answer).await;
        assert_eq!(answers(&reply)[0]["content"], text("a\nb"));
    }
}

#[tokio::test]
async fn an_older_client_gets_only_the_fields_that_it_can_show() {
    let gateway = Setup::new().server("a", &asking(&Mock::http(STATELESS))).start().await;
    let client = able(&gateway, ALICE, "2025-06-18").await;
    let mut asked = form();
    asked["params"]["requestedSchema"]["properties"] = json!({
        "one": {"type": "string", "oneOf": [{"const": "r", "title": "Red"}]},
        "many": {"type": "array", "items": {"type": "string", "enum": ["r"]}},
    });
    let (_, seen) = converse(&client, ASK, &[asked.clone()]).await;
    assert_eq!(
        seen[0]["params"]["requestedSchema"]["properties"],
        json!({"one": {"type": "string", "enum": ["r"], "enumNames": ["Red"]}})
    );
    asked["params"]["requestedSchema"]["required"] = json!(["many"]);
    assert_refused(&client, ASK, asked).await;
}
