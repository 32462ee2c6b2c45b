//! Clients that are too many, too slow, or gone.

use serde_json::json;
use testkit::{
    ALICE, Gate, Gateway, HANDSHAKE, Mock, Request, Response, STATELESS, eventually, within,
};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use super::{ECHO, assert_refused, hold, holding, limited};
use crate::assert_mentions;

async fn connect_and_write(gateway: &Gateway, text: &str) -> TcpStream {
    let mut socket =
        TcpStream::connect(gateway.url("").trim_start_matches("http://")).await.unwrap();
    socket.write_all(text.as_bytes()).await.unwrap();
    socket
}

/// All that the gateway says until it closes or resets the connection.
async fn last_words(mut socket: TcpStream) -> String {
    let mut words = Vec::new();
    let _ = within("the gateway to close the connection", socket.read_to_end(&mut words)).await;
    String::from_utf8(words).unwrap()
}

fn unfinished_post() -> String {
    format!(
        "POST /mcp HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {ALICE}\r\ncontent-length: 99\r\n\r\n{{"
    )
}

/// Sends it until there is room for its connection.
async fn seated(request: Request) -> Response {
    let mut response = None;
    eventually("room", async || response.insert(request.clone().send().await).status == 200).await;
    response.unwrap()
}

#[tokio::test]
async fn a_surplus_connection_is_told_to_retry_and_probes_still_pass() {
    let mock = Mock::http(STATELESS);
    let gateway = limited("client_connections = 1").server("a", &mock).start().await;
    let alice = gateway.unconnected(ALICE, STATELESS);
    let call = alice.prepare_call(ECHO, "{}");
    let only = seated(gateway.get("/sse").key(ALICE)).await;
    assert_refused(call.clone().send().await, 503, "limits.client_connections").await;
    assert!(mock.calls().is_empty());
    assert_eq!(gateway.get("/health").send().await.status, 200);
    // A silent one does not get all of `client_timeout`.
    assert_eq!(last_words(connect_and_write(&gateway, "").await).await, "");
    drop(only);
    assert_eq!(seated(call).await.reply().await.text(), "{}");
}

#[tokio::test]
async fn large_headers_are_refused_whether_or_not_they_end() {
    let mock = Mock::http(STATELESS);
    let gateway = limited("header_size = '2KiB'").server("a", &mock).start().await;
    let alice = gateway.client(ALICE, STATELESS).await;
    let padded =
        |size| alice.prepare_call(ECHO, "{}").header("x-padding", &"x".repeat(size)).send();
    assert_refused(padded(2048).await, 431, "limits.header_size").await;
    let long_url = gateway.get(&format!("/health?{}", "x".repeat(2048)));
    assert_refused(long_url.send().await, 431, "limits.header_size").await;
    let endless = format!("GET /health HTTP/1.1\r\nx-padding: {}", "x".repeat(40_000));
    last_words(connect_and_write(&gateway, &endless).await).await;
    assert!(mock.calls().is_empty());
    assert_eq!(padded(1024).await.reply().await.text(), "{}");
}

#[tokio::test]
async fn slow_and_idle_clients_time_out_while_slow_calls_and_quiet_streams_go_on() {
    let gate = Gate::new();
    let mock = holding(&gate);
    let gateway = limited("client_timeout = '2s'").server("a", &mock).start().await;
    let alice = gateway.client(ALICE, HANDSHAKE).await;
    let mut quiet = alice.changes().await;
    let slow = hold(&alice, &mock, "{}").await;

    let after = async |text: &str| last_words(connect_and_write(&gateway, text).await).await;
    let dribbling = async {
        let mut socket = connect_and_write(&gateway, "GET /health HTTP/1.1\r\nx-slow: ").await;
        eventually("the gateway to hang up", async || socket.write_all(b"x").await.is_err()).await;
    };
    let unfinished = unfinished_post();
    let (silent, idle, slow_body, ()) = tokio::join!(
        after(""),
        after("GET /health HTTP/1.1\r\nhost: localhost\r\n\r\n"),
        after(&unfinished),
        dribbling,
    );
    assert_eq!(silent, "");
    assert!(idle.ends_with("ok\n"), "{idle}");
    assert_mentions(&slow_body, &["408", "limits.client_timeout"]);

    gate.open();
    assert_eq!(slow.await.unwrap().text(), "released");
    mock.tools(["other"]).listened_to().await;
    mock.announce(testkit::List::Tools);
    quiet.expect("notifications/tools/list_changed").await;
}

#[tokio::test]
async fn a_client_that_closes_its_half_within_a_request_is_let_go_at_once() {
    let gateway = limited("client_timeout = '1h'").start().await;
    for text in ["POST /mcp HT", &unfinished_post()] {
        let mut socket = connect_and_write(&gateway, text).await;
        socket.shutdown().await.unwrap();
        assert!(!last_words(socket).await.contains("200 OK"));
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_client_that_never_reads_its_reply_loses_its_connection() {
    const SIZE: usize = 24 << 20;
    let mock = super::with_big_tool(&Mock::http(STATELESS));
    let gateway =
        limited("client_timeout = '2s'\nclient_connections = 1").server("a", &mock).start().await;
    let alice = gateway.unconnected(ALICE, STATELESS);
    let mut unread = seated(alice.prepare_call("mcp__a__big", json!({"size": SIZE}))).await;
    assert_eq!(seated(alice.prepare_call(ECHO, "{}")).await.reply().await.text(), "{}");
    assert!(unread.text().await.len() < SIZE);
}
