//! The ways in which real servers and clients stray, and what has broken other gateways.

mod clients;
mod servers_http;
mod servers_lists;
mod servers_sessions;
mod servers_stdio;
mod servers_streams;
mod users;

use std::future::ready;

use testkit::{ALICE, Client, Gateway, HANDSHAKE, HttpReply, Mock, Setup, mock::HttpRequest};

const ECHO: &str = "mcp__a__echo";
const DONE: &str = r#"{"content":[{"type":"text","text":"déjà"}]}"#;

/// A gateway whose server `a` is ready, and Alice's session with it.
async fn before(mock: &Mock) -> (Gateway, Client) {
    let gateway = Setup::new().server("a", mock).start().await;
    gateway.admin().sees_state("a", "ready").await;
    let alice = gateway.client(ALICE, HANDSHAKE).await;
    (gateway, alice)
}

fn intercept(
    mock: &Mock,
    answer: impl Fn(&HttpRequest) -> Option<HttpReply> + Send + Sync + 'static,
) -> Mock {
    mock.on_http(move |request| ready(answer(&request)))
}

fn is_call(request: &HttpRequest) -> bool {
    request.body.method() == "tools/call"
}

fn on_call(
    mock: &Mock,
    answer: impl Fn(&HttpRequest) -> HttpReply + Send + Sync + 'static,
) -> Mock {
    intercept(mock, move |request| is_call(request).then(|| answer(request)))
}

/// The event that ends a call with [`DONE`].
fn last_event(call: &HttpRequest) -> String {
    format!("data: {}\n\n", call.response(DONE))
}

async fn assert_done(client: &Client) {
    assert_eq!(client.call(ECHO, "{}").await.text(), "déjà");
}

async fn assert_echoes(client: &Client) {
    assert_eq!(client.call(ECHO, "{}").await.text(), "{}");
}

async fn assert_fails(client: &Client, parts: &[&str]) {
    crate::assert_mentions(&client.call(ECHO, "{}").await.failure(), parts);
}

async fn assert_no_error(gateway: &Gateway) {
    let status = gateway.admin().server("a").await;
    assert_eq!(status.pointer("/details/last_error"), Some(&serde_json::Value::Null));
}
