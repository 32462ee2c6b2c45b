//! The client against the mock, with no gateway between, so that a fault in the kit shows as one.

use bytes::Bytes;
use serde_json::json;
use trunkline_testkit::{
    Client, ERAS, Gate, HANDSHAKE, HttpReply, List, Mock, Reply, STATELESS, SseClient, Transport,
};

async fn client_of(mock: &Mock) -> Client {
    Client::new(&mock.url(), "key", mock.revision).connect().await
}

#[tokio::test]
async fn one_handler_asks_its_questions_in_either_era() {
    for era in ERAS {
        let mock = Mock::http(era).tool("ask", |call| async move {
            let first = call.ask("first", "elicitation/create", json!({"message": "a"})).await?;
            let second = call.ask("second", "elicitation/create", json!({"message": "b"})).await?;
            Ok(Reply::text(json!([first["said"], second["said"]])))
        });
        let client = client_of(&mock).await;
        let reply = client.request_answering(
            "tools/call",
            json!({"name": "ask"}),
            |question| json!({"said": question["params"]["message"]}),
        );
        assert_eq!(reply.await.text(), r#"["a","b"]"#);
    }
}

#[tokio::test]
async fn notes_precede_the_reply_and_changes_reach_a_listener() {
    for era in ERAS {
        let mock = Mock::http(era).tool("work", |call| async move {
            call.progress(1, 2);
            call.log("info", "half way");
            Reply::text("done")
        });
        let client = client_of(&mock).await;
        let params = json!({"name": "work", "_meta": {"progressToken": "t"}});
        let messages = client.prepare("tools/call", params).send().await.rest().await;
        let methods: Vec<_> = messages.iter().map(|message| message.method()).collect();
        assert_eq!(methods, ["notifications/progress", "notifications/message", ""]);

        let mut changes = client.changes().await;
        mock.announce(List::Tools);
        changes.expect("notifications/tools/list_changed").await;
    }
}

#[tokio::test]
async fn the_mock_refuses_what_a_strict_server_would() {
    let mock = Mock::http(HANDSHAKE);
    let client = client_of(&mock).await;
    mock.end_connections();
    assert_eq!(client.prepare("ping", "{}").send().await.status, 404);

    let client = client_of(&Mock::http(STATELESS)).await;
    let mut response = client.prepare_call("echo", "{}").without("mcp-name").send().await;
    assert_eq!((response.status, response.reply().await.error_code()), (400, -32020));
}

#[tokio::test]
async fn a_hook_can_trickle_pause_and_cut_a_response() {
    let gate = Gate::new();
    let held = gate.clone();
    let mock = Mock::http(STATELESS).on_http(move |request| {
        let event = format!("data: {}\r\n\r\n", request.response(r#"{"n":1.0}"#));
        let bytes = event.into_bytes().into_iter().map(|byte| Bytes::from(vec![byte]));
        std::future::ready(Some(HttpReply::event_stream().chunks(bytes).pause(held.opened()).cut()))
    });
    let mut response = Client::new(&mock.url(), "key", STATELESS).opening().send().await;
    assert_eq!(response.reply().await.raw_at("/result/n"), "1.0");
    gate.open();
    assert!(response.next().await.is_none());
}

#[tokio::test]
async fn an_http_sse_session_lasts_as_long_as_its_stream() {
    let mock = Mock::new(Transport::Sse, "2024-11-05");
    let mut client = SseClient::open(&mock.url(), "key").await;
    assert_eq!(client.post(json!({"jsonrpc": "2.0", "id": 1, "method": "ping"})).await.status, 202);
    assert_eq!(client.stream.reply().await.raw_at("/result"), "{}");
    drop(client);
    mock.connections.all()[0].closed().await;
}
