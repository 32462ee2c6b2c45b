//! Servers that forget a session.

use futures_util::future::join_all;
use serde_json::json;
use testkit::{Gate, HANDSHAKE, HttpReply, Mock, Transport, eventually};

use super::{ECHO, assert_echoes, assert_fails, before, intercept, is_call, on_call};
use crate::{assert_mentions, fleet::with_slow_tool};

const WAITERS: usize = 30;

/// Answers each call in the mock's first session with `refusal`.
fn forget(mock: &Mock, refusal: fn() -> HttpReply) {
    let first = mock.requests("initialize")[0].connection.id.to_string();
    intercept(mock, move |request| {
        (is_call(request) && request.header("mcp-session-id") == Some(&first)).then(refusal)
    });
}

async fn many_waiters_share_one_handshake(lose_session: impl Fn(&Mock)) {
    let mock = Mock::http(HANDSHAKE);
    let (gateway, alice) = before(&mock).await;
    lose_session(&mock);
    let replies = join_all((0..WAITERS).map(|n| alice.call(ECHO, json!({"n": n})))).await;
    for (n, reply) in replies.iter().enumerate() {
        assert_eq!(reply.text(), json!({"n": n}).to_string());
    }
    assert_eq!((mock.requests("initialize").len(), mock.calls().len()), (2, WAITERS));
    super::assert_no_error(&gateway).await;
}

#[tokio::test]
async fn a_session_forgotten_with_404_is_renewed_once_for_all_waiters() {
    many_waiters_share_one_handshake(|mock| forget(mock, || HttpReply::status(404))).await;
}

#[tokio::test]
async fn a_session_forgotten_with_400_is_renewed_once_for_all_waiters() {
    let refusal = || HttpReply::status(400).chunk("Bad Request: No valid session ID provided");
    many_waiters_share_one_handshake(|mock| forget(mock, refusal)).await;
}

#[tokio::test]
async fn a_restarted_server_gets_one_handshake_for_all_waiters() {
    many_waiters_share_one_handshake(Mock::end_connections).await;
}

#[tokio::test]
async fn a_call_that_is_running_as_its_session_is_lost_finishes_and_runs_once() {
    let gate = Gate::new();
    let mock = with_slow_tool(Mock::http(HANDSHAKE), &gate);
    let (_gateway, alice) = before(&mock).await;
    let slow = tokio::spawn(alice.call("mcp__a__slow", "{}"));
    mock.receives("tools/call").await;
    forget(&mock, || HttpReply::status(404));
    assert_echoes(&alice).await;
    gate.open();
    assert_eq!(slow.await.unwrap().text(), "finished");
    assert_eq!(mock.calls().len(), 2);
}

#[tokio::test]
async fn a_call_that_every_session_refuses_is_resent_only_once() {
    let mock = on_call(&Mock::http(HANDSHAKE), |_| HttpReply::status(404));
    assert_fails(&before(&mock).await.1, &["session has ended"]).await;
    assert_eq!(mock.http_requests.matching(is_call).len(), 2);
}

#[tokio::test]
async fn a_400_about_something_else_keeps_the_session() {
    let mock = on_call(&Mock::http(HANDSHAKE), |_| HttpReply::status(400).chunk("Bad Request"));
    assert_fails(&before(&mock).await.1, &["400"]).await;
    assert_eq!(mock.http_requests.matching(is_call).len(), 1);
    assert_eq!(mock.requests("initialize").len(), 1);
}

#[tokio::test]
async fn a_dropped_http_sse_stream_fails_what_was_pending_and_shakes_hands_again() {
    let mock = Mock::new(Transport::Sse, "2024-11-05").tool("hang", |call| call.hang());
    let (_gateway, alice) = before(&mock).await;
    let pending = [(); 3].map(|()| tokio::spawn(alice.call("mcp__a__hang", "{}")));
    eventually("the calls", async || mock.calls().len() == 3).await;
    mock.end_connections();
    for call in pending {
        assert_mentions(&call.await.unwrap().failure(), &["\"a\"", "may have run"]);
    }
    assert_echoes(&alice).await;
    assert_eq!((mock.requests("initialize").len(), mock.calls().len()), (2, 4));
}
