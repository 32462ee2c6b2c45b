//! Clients of the HTTP+SSE transport.

use serde_json::{Value, json};
use testkit::{ALICE, BOB, Gateway, HANDSHAKE, List, Mock, Reply, Request, Setup, SseClient};

use crate::{exposed, with_every_kind};

/// Some of these clients use the id 1 for everything.
fn request(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
}

async fn connect(gateway: &Gateway, params: Value) -> SseClient {
    let mut client = SseClient::open(&gateway.url("/sse"), ALICE).await;
    assert_eq!(client.post(request("initialize", params)).await.status, 202);
    assert_eq!(client.stream.reply().await.result()["protocolVersion"], "2024-11-05");
    client
}

#[tokio::test]
async fn a_client_that_sends_only_its_name_calls_every_kind_of_server() {
    let (gateway, mocks) = with_every_kind(Mock::clone, Setup::new(), "").await;
    let mut client = connect(&gateway, json!({"clientInfo": {"name": "bare"}})).await;
    for (name, _) in &mocks {
        let params = json!({"name": exposed(name, "echo"), "arguments": {"to": name}});
        client.post(request("tools/call", params)).await;
        let reply = client.stream.reply().await;
        assert_eq!((reply.raw_at("/id"), reply.text()), ("1", json!({"to": name}).to_string()));
    }
}

#[tokio::test]
async fn progress_questions_and_changes_share_the_stream() {
    let script = |mock: &Mock| {
        mock.tool("ask", |call| async move {
            call.progress(1, 2);
            let answer = call.ask("q", "sampling/createMessage", json!({"messages": []})).await?;
            Ok(Reply::text(&answer["model"]))
        })
    };
    let (gateway, mocks) = with_every_kind(script, Setup::new(), "").await;
    let mut client = connect(&gateway, json!({"capabilities": {"sampling": {}}})).await;
    for (name, _) in &mocks {
        let params = json!({"name": exposed(name, "ask"), "_meta": {"progressToken": "p"}});
        client.post(request("tools/call", params)).await;
        client.stream.expect("notifications/progress").await;
        let asked = client.stream.expect("sampling/createMessage").await;
        client.post(json!({"jsonrpc": "2.0", "id": asked["id"], "result": {"model": "m"}})).await;
        assert_eq!(client.stream.reply().await.text(), r#""m""#);
    }
    mocks[0].1.tools(["new"]).announce(List::Tools);
    client.stream.expect("notifications/tools/list_changed").await;
}

#[tokio::test]
async fn a_session_is_its_users_alone_and_ends_with_its_stream() {
    let mock = Mock::stdio(HANDSHAKE).tool("hang", |call| call.hang());
    let gateway = Setup::new().server("a", &mock).start().await;
    let client = connect(&gateway, json!({})).await;
    let call = request("tools/call", json!({"name": "mcp__a__hang"}));
    let post = Request::new("POST", &client.endpoint).header("content-type", "application/json");
    let post = post.body(call.to_string());
    assert_eq!(post.clone().send().await.status, 401);
    assert_eq!(post.clone().key(BOB).send().await.status, 404);

    client.post(call).await;
    mock.receives("tools/call").await;
    drop(client);
    mock.receives("notifications/cancelled").await;
    assert_eq!(post.key(ALICE).send().await.status, 404);
}
