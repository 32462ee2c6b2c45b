//! The gateway's peak memory does not follow what it refuses.

use std::{future::ready, iter::repeat_n};

use testkit::{ALICE, Gateway, HANDSHAKE, HttpReply, List, Mock, Reply, Setup, Transport};

use super::{ECHO, assert_refused};
use crate::assert_mentions;

const MIB: usize = 1 << 20;

fn peak_mib(gateway: &Gateway) -> usize {
    mib(gateway, "VmHWM:")
}

fn mib(gateway: &Gateway, field: &str) -> usize {
    let status = std::fs::read_to_string(format!("/proc/{}/status", gateway.pid())).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
    line.trim().trim_end_matches(" kB").parse::<usize>().unwrap() >> 10
}

/// The pieces of a reply of 300 MiB. They all share one MiB.
fn huge_reply(id: &str, before: &str, after: &str) -> impl Iterator<Item = &'static [u8]> + use<> {
    let piece = |text: String| &*text.into_bytes().leak();
    let head = format!(r#"{before}{{"jsonrpc":"2.0","id":{id},"result":{{"text":""#);
    let tail = format!(r#""}}}}{after}"#);
    [piece(head)].into_iter().chain(repeat_n(piece("x".repeat(MIB)), 300)).chain([piece(tail)])
}

fn writing_huge(transport: Transport, before: &'static str, after: &'static str) -> Mock {
    Mock::new(transport, HANDSHAKE).tool("huge", move |call| {
        huge_reply(call.request.raw_at("/id"), before, after).for_each(|piece| call.write(piece));
        ready(Reply::Nothing)
    })
}

async fn assert_survives(mock: Mock) {
    let gateway = Setup::new().server("a", &mock).start().await;
    let alice = gateway.client(ALICE, HANDSHAKE).await;
    assert_eq!(alice.call(ECHO, "{}").await.text(), "{}");
    let before = peak_mib(&gateway);
    assert_mentions(&alice.call("mcp__a__huge", "{}").await.failure(), &["max_message"]);
    assert_eq!(alice.call(ECHO, "{}").await.text(), "{}");
    let growth = peak_mib(&gateway) - before;
    // A buffer that doubles up to `max_message`, and the smaller ones that it has left behind.
    assert!(growth < 3 * 32, "the peak grew by {growth} MiB");
}

#[tokio::test]
async fn a_huge_json_reply_fails_its_call() {
    let mock = Mock::http(HANDSHAKE).tools(["echo", "huge"]).on_http(|request| {
        ready((request.body["params"]["name"] == "huge").then(|| {
            let pieces = huge_reply(request.body.raw_at("/id"), "", "");
            HttpReply::json(200, "").chunks(pieces.map(Into::into))
        }))
    });
    assert_survives(mock).await;
}

#[tokio::test]
async fn a_huge_event_fails_its_call() {
    for transport in [Transport::HttpStreaming, Transport::Sse] {
        assert_survives(writing_huge(transport, "data: ", "\n\n")).await;
    }
}

#[tokio::test]
async fn a_huge_line_fails_its_call() {
    assert_survives(writing_huge(Transport::Stdio, "", "\n")).await;
}

#[tokio::test]
async fn a_message_of_tiny_parts_takes_little_more_than_its_text() {
    let gateway = Setup::new().start().await;
    let alice = gateway.client(ALICE, "2025-03-26").await;
    let before = peak_mib(&gateway);
    let batch = format!("[{}0]", "0,".repeat(2 * MIB));
    let members = format!(r#"{{"params":{{{}"":0}}}}"#, r#""":0,"#.repeat(MIB));
    for (body, status, why) in [(batch, 413, "1000 messages"), (members, 400, "1000 members")] {
        assert_refused(alice.http("POST").body(body).send().await, status, why).await;
    }
    let growth = peak_mib(&gateway) - before;
    assert!(growth < 40, "the peak grew by {growth} MiB");
}

#[tokio::test]
async fn a_batch_of_lists_holds_the_list_once_even_if_it_has_line_breaks() {
    let text = "x".repeat(MIB);
    let tool = format!(
        r#"{{"name":"t","description":"{text}","inputSchema":{{"type":{}"object"}}}}"#,
        '\n'
    );
    let gateway =
        Setup::new().server("a", &Mock::http(HANDSHAKE).list(List::Tools, [tool])).start().await;
    let alice = gateway.client(ALICE, "2025-03-26").await;
    assert_eq!(alice.tool_names().await, ["mcp__a__t"]);
    let before = peak_mib(&gateway);
    let batch = Vec::from_iter((0..100).map(|id| alice.envelope(id, "tools/list", "{}")));
    let request =
        alice.post(format!("[{}]", batch.join(","))).header("accept", "text/event-stream");
    assert!(request.send().await.is_stream());
    let growth = peak_mib(&gateway) - before;
    assert!(growth < 30, "the peak grew by {growth} MiB");
}

#[tokio::test]
async fn memory_is_given_back_after_a_burst() {
    let mock = super::with_big_tool(&Mock::http(HANDSHAKE));
    let gateway = Setup::new().server("a", &mock).start().await;
    let alice = gateway.client(ALICE, HANDSHAKE).await;
    let before = mib(&gateway, "RssAnon:");
    let big = |_| alice.call("mcp__a__big", serde_json::json!({"size": 20 * MIB}));
    futures_util::future::join_all((0..4).map(big)).await;
    assert!(peak_mib(&gateway) > before + 40);
    testkit::eventually("memory to fall", async || mib(&gateway, "RssAnon:") < before + 15).await;
}
