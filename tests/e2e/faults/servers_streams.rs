//! Event streams that are oddly framed, or break.

use std::future::pending;

use testkit::{HANDSHAKE, HttpReply, Mock, STATELESS, mock::HttpRequest};

use super::{DONE, assert_done, assert_fails, before, intercept, is_call, last_event, on_call};

fn resumes(mock: &Mock) -> Vec<String> {
    let requests = mock.http_requests.all();
    requests.iter().filter_map(|it| Some(it.header("last-event-id")?.into())).collect()
}

fn bookmark(id: usize) -> HttpReply {
    HttpReply::event_stream().chunk(format!("id: {id}\nretry: 1\ndata:\n\n"))
}

/// Cuts each call's stream after the event 0. `resume` is given the call, and counts from 1.
fn resumable(mock: Mock, resume: fn(&HttpRequest, usize) -> HttpReply) -> Mock {
    let seen = mock.clone();
    intercept(&mock, move |request| {
        if is_call(request) {
            return Some(bookmark(0).cut());
        }
        request.header("last-event-id")?;
        Some(resume(&seen.http_requests.matching(is_call)[0], resumes(&seen).len()))
    })
}

#[tokio::test]
async fn a_reply_is_found_in_any_framing_even_byte_by_byte() {
    let mock = Mock::http(HANDSHAKE);
    let (_gateway, alice) = before(&mock).await;
    for (newline, piece) in ["\n", "\r", "\r\n"].into_iter().flat_map(|it| [(it, 1), (it, 4096)]) {
        on_call(&mock, move |call| {
            let noise = "\u{feff}id: 1\ndata:\n\n: hello\n\ndata: ping\n\n";
            let decoy = format!("event: audit\ndata: {}\n\n", call.response("{}"));
            let reply = call.response(DONE).replace(',', ",\n: between\ndata:");
            let stream = format!("{noise}{decoy}data: {reply}\n\n").replace('\n', newline);
            let pieces = stream.as_bytes().chunks(piece).map(|piece| piece.to_vec().into());
            HttpReply::event_stream().chunks(pieces.collect::<Vec<_>>()).pause(pending())
        });
        assert_done(&alice).await;
    }
}

#[tokio::test]
async fn a_stream_that_ends_early_with_no_event_id_fails_at_once() {
    let mock = on_call(&Mock::http(HANDSHAKE), |call| {
        HttpReply::event_stream().chunk(last_event(call)[..30].to_owned())
    });
    assert_fails(&before(&mock).await.1, &["ended before the reply", "may have run"]).await;
    assert_eq!(mock.http_requests.matching(is_call).len(), 1);
}

#[tokio::test]
async fn a_stream_is_resumed_from_its_last_event_for_as_long_as_it_advances() {
    let mock = resumable(Mock::http(HANDSHAKE), |call, count| match count {
        ..6 => bookmark(count).chunk("id: unfinished\ndata: {").cut(),
        _ => HttpReply::event_stream().chunk(last_event(call)),
    });
    assert_done(&before(&mock).await.1).await;
    assert_eq!(resumes(&mock), ["0", "1", "2", "3", "4", "5"]);
    assert_eq!(mock.http_requests.matching(is_call).len(), 1);
}

#[tokio::test]
async fn a_resume_that_meets_a_passing_error_is_tried_again() {
    let mock = resumable(Mock::http(HANDSHAKE), |call, count| match count {
        1 => HttpReply::status(503),
        _ => HttpReply::event_stream().chunk(last_event(call)),
    });
    assert_done(&before(&mock).await.1).await;
}

#[tokio::test]
async fn resumes_that_bring_nothing_are_bounded() {
    let empty = resumable(Mock::http(HANDSHAKE), |_, _| HttpReply::event_stream());
    let failing = resumable(Mock::http(HANDSHAKE), |_, _| HttpReply::status(503));
    for mock in [empty, failing] {
        assert_fails(&before(&mock).await.1, &["may have run"]).await;
        assert_eq!(resumes(&mock).len(), 3);
    }
}

#[tokio::test]
async fn a_call_whose_session_is_lost_before_the_resume_is_not_sent_again() {
    let mock = resumable(Mock::http(HANDSHAKE), |_, _| HttpReply::status(404));
    assert_fails(&before(&mock).await.1, &["may have run"]).await;
    assert_eq!((resumes(&mock).len(), mock.http_requests.matching(is_call).len()), (1, 1));
}

#[tokio::test]
async fn a_stateless_stream_is_never_resumed() {
    let mock = resumable(Mock::http(STATELESS), |_, _| HttpReply::status(405));
    assert_fails(&before(&mock).await.1, &["may have run"]).await;
    assert!(resumes(&mock).is_empty());
}

#[tokio::test]
async fn a_body_cut_halfway_on_a_reused_socket_is_not_sent_again() {
    let mock = Mock::http(HANDSHAKE);
    let (_gateway, alice) = before(&mock).await;
    super::assert_echoes(&alice).await;
    on_call(&mock, |call| HttpReply::json(200, call.response(DONE)[..30].to_owned()).cut());
    assert_fails(&alice, &["may have run"]).await;
    assert_eq!(mock.http_requests.matching(is_call).len(), 2);
}
