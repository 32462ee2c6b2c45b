//! Neither a server that stalls nor a user who does not read takes all the bytes in flight.

use std::future::pending;

use futures_util::{StreamExt, stream::FuturesUnordered};
use serde_json::json;
use testkit::{ALICE, BOB, HANDSHAKE, HttpReply, Mock, Reply, STATELESS, Transport, eventually};

use super::{ECHO, limited, with_big_tool};
use crate::assert_mentions;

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
    const SIZE: usize = 15 << 20;
    let setup = limited("bytes_in_flight = '64MiB'").setting("max_message = '16MiB'");
    let gateway = setup.server("a", &with_big_tool(&Mock::http(HANDSHAKE))).start().await;
    let (alice, bob) =
        (gateway.client(ALICE, HANDSHAKE).await, gateway.client(BOB, HANDSHAKE).await);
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
