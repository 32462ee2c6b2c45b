//! Encodings, statuses and redirects.

use std::{future::pending, io::Write};

use flate2::{Compression, write::GzEncoder};
use testkit::{ALICE, ERAS, HANDSHAKE, HttpReply, Mock, STATELESS, Setup, Transport};

use super::{
    DONE, ECHO, assert_done, assert_echoes, assert_fails, before, intercept, is_call, last_event,
    on_call,
};

fn encoder(text: &str) -> GzEncoder<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder
}

fn gzip(text: &str) -> Vec<u8> {
    encoder(text).finish().unwrap()
}

fn encoded(kind: &str, coding: &str) -> HttpReply {
    HttpReply::status(200).header("content-type", kind).header("content-encoding", coding)
}

fn redirect(status: u16, location: &str) -> HttpReply {
    HttpReply::status(status).header("location", location)
}

#[tokio::test]
async fn a_gzip_body_is_decoded_though_only_identity_is_offered() {
    let mock = Mock::http(STATELESS);
    let (_gateway, alice) = before(&mock).await;
    let text: String = (0..30_000).map(|n| format!("{n} ")).collect();
    for piece in [usize::MAX, 1500] {
        let result = DONE.replace("déjà", &text);
        on_call(&mock, move |call| {
            let body = gzip(&call.response(&result));
            let pieces: Vec<_> = body.chunks(piece).map(|piece| piece.to_vec().into()).collect();
            let length = body.len().to_string();
            encoded("application/json", "GZip").header("content-length", &length).chunks(pieces)
        });
        assert!(alice.call(ECHO, "{}").await.text() == text);
    }
    assert!(mock.http_requests.all().iter().all(|it| it.headers["accept-encoding"] == "identity"));
}

#[tokio::test]
async fn a_gzip_stream_is_read_as_it_arrives() {
    let mock = on_call(&Mock::http(STATELESS), |call| {
        let mut encoder = encoder(&format!(":{}\n\n{}", " ".repeat(200_000), last_event(call)));
        encoder.flush().unwrap();
        let bytes: Vec<_> = encoder.get_ref().iter().map(|byte| vec![*byte].into()).collect();
        encoded("text/event-stream", "gzip").chunks(bytes).pause(pending())
    });
    assert_done(&before(&mock).await.1).await;
}

#[tokio::test]
async fn an_endless_gzip_body_ends_at_max_message() {
    let mock = Mock::http(STATELESS);
    let gateway = Setup::new().setting("max_message = '256KiB'").server("a", &mock).start().await;
    let alice = gateway.client(ALICE, HANDSHAKE).await;
    for kind in ["application/json", "text/event-stream"] {
        let member = gzip(&"x".repeat(100_000));
        on_call(&mock, move |_| {
            let members = std::iter::repeat_n(member.clone().into(), 1000);
            encoded(kind, "gzip").chunk(gzip("data: ")).chunks(members).pause(pending())
        });
        assert_fails(&alice, &["max_message"]).await;
    }
}

#[tokio::test]
async fn a_gzip_body_with_a_wrong_checksum_is_no_result() {
    let mock = on_call(&Mock::http(STATELESS), |call| {
        let mut body = gzip(&call.response(DONE));
        let checksum = body.len() - 8;
        body[checksum] ^= 1;
        encoded("application/json", "gzip").chunk(body)
    });
    assert_fails(&before(&mock).await.1, &["gzip", "may have run"]).await;
}

#[tokio::test]
async fn an_encoding_that_cannot_be_decoded_is_named() {
    let mock = Mock::http(STATELESS);
    let (_gateway, alice) = before(&mock).await;
    for kind in ["application/json", "text/event-stream"] {
        on_call(&mock, move |_| encoded(kind, "br").chunk("?"));
        assert_fails(&alice, &["Content-Encoding", "\"br\""]).await;
    }
}

#[tokio::test]
async fn a_content_type_may_have_parameters_and_capitals() {
    let mock = Mock::http(STATELESS);
    let (_gateway, alice) = before(&mock).await;
    on_call(&mock, |call| {
        encoded("Application/JSON; charset=utf-8", "identity").chunk(call.response(DONE))
    });
    assert_done(&alice).await;
    on_call(&mock, |call| {
        encoded("Text/Event-Stream;charset=UTF-8", "identity").chunk(last_event(call))
    });
    assert_done(&alice).await;
}

#[tokio::test]
async fn a_success_that_is_no_reply_fails_the_call_at_once() {
    let mock = Mock::http(HANDSHAKE);
    let (_gateway, alice) = before(&mock).await;
    let strangers = r#"{"jsonrpc":"2.0","id":987654,"result":{}}"#;
    for (status, body) in
        [(202, ""), (204, ""), (200, ""), (200, "{}"), (200, "[]"), (200, strangers)]
    {
        on_call(&mock, move |_| HttpReply::json(status, body));
        assert_fails(&alice, &["broke the protocol"]).await;
    }
}

#[tokio::test]
async fn a_proxys_error_page_is_told_by_its_status_and_not_resent() {
    let mock = on_call(&Mock::http(HANDSHAKE), |_| HttpReply::status(502).chunk("<html>"));
    assert_fails(&before(&mock).await.1, &["502", "may have run"]).await;
    assert_eq!(mock.http_requests.matching(is_call).len(), 1);
}

#[tokio::test]
async fn a_notification_may_be_answered_with_any_success() {
    for (status, body) in [(200, ""), (200, r#"{"jsonrpc":"2.0","result":{}}"#), (204, "")] {
        let mock = intercept(&Mock::http(HANDSHAKE), move |request| {
            let is_notification = request.body.method().starts_with("notifications/");
            is_notification.then(|| HttpReply::json(status, body))
        });
        assert_echoes(&before(&mock).await.1).await;
    }
}

#[tokio::test]
async fn a_refused_get_only_means_that_nothing_is_pushed() {
    for status in [400, 404, 405] {
        let mock = intercept(&Mock::http(HANDSHAKE), move |request| {
            (request.method == "GET").then(|| HttpReply::status(status).chunk("no session"))
        });
        let (_gateway, alice) = before(&mock).await;
        mock.http_requests.first("the GET", |request| request.method == "GET").await;
        assert_echoes(&alice).await;
        assert_eq!(mock.requests("initialize").len(), 1, "{status}");
    }
}

#[tokio::test]
async fn a_redirect_to_a_last_slash_is_followed_and_remembered() {
    for (era, status) in ERAS.into_iter().flat_map(|era| [(era, 307), (era, 308)]) {
        let mock = intercept(&Mock::http(era), move |request| {
            (request.uri == "/mcp").then(|| redirect(status, "/mcp/"))
        });
        assert_echoes(&before(&mock).await.1).await;
        assert_eq!(mock.http_requests.matching(is_call).len(), 1);
    }
}

#[tokio::test]
async fn a_temporary_redirect_is_not_remembered() {
    let mock = Mock::http(STATELESS);
    let (_gateway, alice) = before(&mock).await;
    on_call(&mock, |call| match call.uri.path() {
        "/standby" => HttpReply::json(200, call.response(DONE)),
        _ => redirect(307, "/standby"),
    });
    assert_done(&alice).await;
    intercept(&mock, |_| None);
    assert_echoes(&alice).await;
}

#[tokio::test]
async fn an_old_transports_stream_may_be_redirected() {
    let mock = intercept(&Mock::new(Transport::Sse, "2024-11-05"), |request| {
        request.uri.query().is_none().then(|| redirect(307, "/sse?node=2"))
    });
    assert_echoes(&before(&mock).await.1).await;
}

#[tokio::test]
async fn a_redirect_to_another_origin_is_not_followed() {
    let elsewhere = Mock::http(STATELESS);
    let url = elsewhere.url();
    let mock = on_call(&Mock::http(STATELESS), move |_| redirect(307, &url));
    assert_fails(&before(&mock).await.1, &["another origin"]).await;
    assert!(elsewhere.http_requests.all().is_empty());
}

#[tokio::test]
async fn a_redirect_loop_ends() {
    let mock = on_call(&Mock::http(STATELESS), |call| {
        redirect(307, if call.uri == "/mcp" { "/mcp/" } else { "/mcp" })
    });
    assert_fails(&before(&mock).await.1, &["redirects"]).await;
    assert_eq!(mock.http_requests.matching(is_call).len(), 5);
}
