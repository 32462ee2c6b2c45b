//! JSON-RPC batches, which 2025-03-26 allows.

use serde_json::{Value, json};
use testkit::{ALICE, HANDSHAKE, Mock, STATELESS, Setup};

use crate::{exposed, with_every_kind};

const BATCHING: &str = "2025-03-26";

fn echo(server: &str) -> Value {
    let params = json!({"name": exposed(server, "echo"), "arguments": {"to": server}});
    json!({"jsonrpc": "2.0", "id": server, "method": "tools/call", "params": params})
}

fn notification() -> Value {
    json!({"jsonrpc": "2.0", "method": "notifications/initialized"})
}

#[tokio::test]
async fn each_request_in_a_batch_gets_its_own_response() {
    let (gateway, mocks) = with_every_kind(Mock::clone, Setup::new(), "").await;
    let mut batch: Vec<_> = mocks.iter().map(|(name, _)| echo(name)).collect();
    let initialize = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize"});
    batch.extend([notification(), echo("nobody"), initialize, json!(7)]);
    let client = gateway.client(ALICE, BATCHING).await;
    let reply = client.post(json!(batch)).send().await.next().await.unwrap();
    let responses = reply.as_array().unwrap();
    assert_eq!(responses.len(), batch.len() - 1);
    let to = |id: Value| responses.iter().find(|response| response["id"] == id).unwrap();
    for (name, _) in &mocks {
        assert_eq!(
            to(json!(name))["result"]["content"][0]["text"],
            json!({"to": name}).to_string()
        );
    }
    for (id, code) in [(json!("nobody"), -32602), (json!(1), -32600), (Value::Null, -32600)] {
        assert_eq!(to(id)["error"]["code"], code);
    }
}

#[tokio::test]
async fn a_batch_that_needs_no_response_or_is_not_allowed_runs_no_call() {
    let mock = Mock::http(STATELESS);
    let gateway = Setup::new().server("a", &mock).start().await;
    for (revision, batch, status) in [
        (BATCHING, vec![notification()], 202),
        (BATCHING, vec![], 400),
        (BATCHING, vec![echo("a"); 1001], 413),
        (HANDSHAKE, vec![echo("a")], 400),
        (STATELESS, vec![echo("a")], 400),
    ] {
        let request = gateway.client(ALICE, revision).await.http("POST");
        let request = request.header("content-type", "application/json");
        assert_eq!(request.body(json!(batch).to_string()).send().await.status, status);
    }
    assert!(mock.calls().is_empty());
}
