//! Calls under an `ask` rule, and what their server does and does not receive.

mod in_the_app;
mod queue;
mod while_waiting;

use serde_json::{Value, json};
use testkit::{ALICE, Client, Gateway, HANDSHAKE, Message, Mock, Revision, Setup, eventually};
use tokio::task::JoinHandle;

use crate::assert_mentions;

const ECHO: &str = "mcp__a__echo";
pub const ASK: &str = "[[policy.rules]]\naction = \"ask\"";

/// A gateway that asks about every call to the server `a`. `more` continues that rule.
async fn asking_about(mock: &Mock, more: &str) -> Gateway {
    Setup::new().server("a", mock).table(&format!("{ASK}\n{more}")).start().await
}

async fn asking(more: &str) -> (Gateway, Mock) {
    let mock = Mock::stdio(HANDSHAKE);
    (asking_about(&mock, more).await, mock)
}

/// Alice, in an app that can show a form.
async fn able(gateway: &Gateway, era: Revision) -> Client {
    gateway.unconnected(ALICE, era).capable_of(json!({"elicitation": {}})).connect().await
}

fn accept() -> Value {
    json!({"action": "accept", "content": {"approve": true}})
}

/// Waits until the queue has this length, and returns it.
pub async fn queue_of(gateway: &Gateway, length: usize) -> Vec<Value> {
    let mut queue = Vec::new();
    eventually(&format!("{length} waiting calls"), async || {
        queue = gateway.admin().get("/approvals").await["approvals"].as_array().unwrap().clone();
        queue.len() == length
    })
    .await;
    queue
}

/// The API's path of the one waiting call.
async fn waiting(gateway: &Gateway) -> String {
    format!("/approvals/{}", queue_of(gateway, 1).await[0]["id"].as_str().unwrap())
}

/// Starts a call that goes to the queue.
pub async fn queued(
    gateway: &Gateway,
    client: &Client,
    arguments: &str,
) -> (JoinHandle<Message>, String) {
    (tokio::spawn(client.call(ECHO, arguments.to_owned())), waiting(gateway).await)
}

pub async fn approve(gateway: &Gateway, key: &str, path: &str) {
    gateway.api(key).post(&format!("{path}/approve"), "{}").await;
}

#[track_caller]
fn assert_not_run(reply: &Message, mock: &Mock, cause: &str) {
    assert_mentions(&reply.failure(), &[cause, "did not run"]);
    assert!(mock.calls().is_empty(), "the server got {:?}", mock.calls());
}
