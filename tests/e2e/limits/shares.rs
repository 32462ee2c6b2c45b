//! Neither a server that stalls nor a user who does not read takes all the bytes in flight.

use std::future::pending;

use futures_util::{StreamExt, stream::FuturesUnordered};
use serde_json::json;
use testkit::{
    ALICE, BOB, Client, Gateway, HANDSHAKE, HttpReply, List, Mock, Reply, STATELESS, Transport,
    eventually,
};

use super::{ECHO, limited, with_big_tool};
use crate::assert_mentions;

const MIB: usize = 1 << 20;

#[tokio::test]
async fn a_server_that_stalls_within_its_replies_leaves_room_for_other_servers() {
    let start = || format!(r#"data: {{"result":{{"text":"{}"#, "x".repeat(1_000_000));
    let in_json = Mock::http(STATELESS).on_http(move |request| async move {
        let is_call = request.body.method() == "tools/call";
        is_call.then(|| HttpReply::json(200, start().replace("data: ", "")).pause(pending()))
    });
    let in_events =
        Mock::new(Transport::HttpStreaming, HANDSHAKE).tool("echo", move |call| async move {
            call.write(start());
            pending::<Reply>().await
        });
    for stalling in [in_json, in_events] {
        let setup = limited("bytes_in_flight = '4MiB'").setting("max_message = '1MiB'");
        let sound = with_big_tool(&Mock::http(STATELESS));
        let gateway = setup.server("a", &stalling).server("b", &sound).start().await;
        let alice = gateway.client(ALICE, STATELESS).await;
        // All four would fit the whole.
        let mut calls: FuturesUnordered<_> = (0..4).map(|_| alice.call(ECHO, "{}")).collect();
        for _ in 0..2 {
            assert_mentions(&calls.next().await.unwrap().failure(), &["limits.bytes_in_flight"]);
        }
        assert_eq!(alice.call("mcp__b__big", json!({"size": 900_000})).await.text().len(), 900_000);
    }
}

#[tokio::test]
async fn a_user_who_does_not_read_leaves_room_for_other_users() {
    // More than the sockets between gateway and client take up.
    const SIZE: usize = 15 * MIB;
    let (_gateway, alice, bob) = sharing(&Mock::http(HANDSHAKE)).await;
    let [hers, his] = [&alice, &bob].map(|client| {
        let call = client.prepare_call("mcp__a__big", json!({"size": SIZE}));
        call.header("accept", "application/json")
    });
    let unread = hers.clone().send().await;
    let failure = hers.send().await.reply().await.failure();
    assert_mentions(&failure, &["limits.bytes_in_flight", "unread", "did run"]);
    assert_eq!(alice.call(ECHO, "{}").await.text(), "{}");
    assert_eq!(his.send().await.reply().await.text().len(), SIZE);

    drop(unread);
    let over_the_rest = json!({"size": 2 << 20});
    eventually("room", async || {
        alice.call("mcp__a__big", &over_the_rest).await.result()["isError"] != true
    })
    .await;
}

/// Alice and Bob, who may each hold 16 MiB of the 32 MiB that `mock` has.
async fn sharing(mock: &Mock) -> (Gateway, Client, Client) {
    let setup = limited("bytes_in_flight = '64MiB'").setting("max_message = '16MiB'");
    let gateway = setup.server("a", &with_big_tool(mock)).start().await;
    let (alice, bob) =
        (gateway.client(ALICE, HANDSHAKE).await, gateway.client(BOB, HANDSHAKE).await);
    (gateway, alice, bob)
}

/// Alice's echo comes after all that her process has written so far.
async fn assert_room_is_left(alice: &Client, bob: &Client) {
    assert_eq!(alice.call(ECHO, "{}").await.text(), "{}");
    let reply = bob.call("mcp__a__big", json!({"size": 12 * MIB})).await;
    assert!(reply.text().len() == 12 * MIB, "{}", reply.text());
}

#[tokio::test]
async fn a_stream_that_is_not_read_leaves_room_for_other_users() {
    let mock = Mock::stdio(HANDSHAKE).list(List::Resources, [json!({"uri": "x://1", "name": "n"})]);
    let (_gateway, alice, bob) = sharing(&mock).await;
    let _unread = alice.changes().await;
    alice.request("resources/subscribe", json!({"uri": "x://1"})).await.result();
    let update = format!(r#"{{"uri":"x://1","text":"{}"}}"#, "x".repeat(4 * MIB));
    (0..8).for_each(|_| mock.notify("notifications/resources/updated", &update));
    assert_room_is_left(&alice, &bob).await;
}

#[tokio::test]
async fn calls_whose_progress_is_not_read_leave_room_for_other_users() {
    // In the second case the replies wait behind the progress.
    for (progress, reply) in [(12 * MIB, 0), (6 * MIB, 9 * MIB)] {
        let mock = Mock::stdio(HANDSHAKE).tool("talk", move |call| async move {
            let (token, text) = (&call.params()["_meta"]["progressToken"], "x".repeat(progress));
            let reply = Reply::result(format!(r#"{{"content":[],"a":"{}"}}"#, &"x".repeat(reply)));
            let params = format!(r#"{{"progressToken":{token},"progress":1,"message":"{text}"}}"#);
            call.notify("notifications/progress", params);
            reply
        });
        let (_gateway, alice, bob) = sharing(&mock).await;
        let params = json!({"name": "mcp__a__talk", "_meta": {"progressToken": 1}});
        let talk = || alice.prepare("tools/call", &params).send();
        let (mut first, _second) = (talk().await, talk().await);
        assert_room_is_left(&alice, &bob).await;
        assert!(first.expect("notifications/progress").await.raw().len() > progress);
        assert!(first.reply().await.raw().len() > reply);
    }
}
