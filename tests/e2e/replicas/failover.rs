//! Replicas that stop, die or hang, and a database that goes away.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use serde_json::json;
use testkit::{ADMIN, ALICE, BOB, ERAS, HANDSHAKE, STATELESS, Signal, eventually};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use super::{Cluster, begin, calls_to};
use crate::{
    assert_mentions,
    audit::{rows, words},
};

#[tokio::test]
async fn a_killed_owner_fails_only_the_calls_that_it_held_and_none_runs_twice() {
    let cluster = Cluster::of(3).await;
    let alice = cluster.replicas[0].client(ALICE, HANDSHAKE).await;
    let stateless = cluster.replicas[2].unconnected(ALICE, STATELESS);
    let before = cluster.process(1, &alice).await;
    let mut streaming = begin(&cluster.at(1, &alice), "mcp__own__hang").await;
    let silent = tokio::spawn(stateless.call("mcp__own__hang", "{}"));
    eventually("both calls", async || calls_to(&cluster.own, "hang") == 2).await;

    cluster.replicas[0].signal(Signal::KILL);
    for reply in [streaming.reply().await, silent.await.unwrap()] {
        assert_mentions(&reply.failure(), &["replica", "may have run"]);
    }
    cluster.replicas[0].exited().await;
    let after = tokio::join!(cluster.process(1, &alice), cluster.process(2, &stateless));
    assert!(after.0 == after.1 && after.0 != before, "{before} {after:?}");
    assert_eq!(calls_to(&cluster.own, "hang"), 2);

    let lost = async || words(&rows(&cluster.replicas[1], "tool=hang").await, "user outcome");
    eventually("their rows", async || lost().await == ["alice failed"; 2]).await;
}

#[tokio::test]
async fn a_stopping_replica_finishes_its_calls_and_passes_new_ones_on() {
    let cluster = Cluster::of(3).await;
    let alice = cluster.replicas[0].client(ALICE, HANDSHAKE).await;
    let before = cluster.process(0, &alice).await;
    let mut slow = begin(&cluster.at(1, &alice), "mcp__own__slow").await;

    cluster.replicas[0].signal(Signal::TERM);
    eventually("it to stop", async || cluster.replicas[0].get("/ready").send().await.status == 503)
        .await;
    let after = cluster.process(1, &alice).await;
    assert_ne!(after, before);
    for replica in [0, 2] {
        assert_eq!(cluster.process(replica, &alice).await, after);
    }
    assert_eq!(alice.call("mcp__web__echo", "{}").await.text(), "{}");
    cluster.gate.open();
    assert_eq!(slow.reply().await.text(), "done");
    assert!(cluster.replicas[0].exited().await.success());
}

#[tokio::test]
async fn calls_that_keep_coming_all_run_once_while_their_owner_stops() {
    let cluster = Cluster::of(2).await;
    let mut callers = Vec::new();
    let stopped = Arc::new(AtomicBool::new(false));
    for era in ERAS {
        let alice = cluster.at(1, &cluster.replicas[0].client(ALICE, era).await);
        let stopped = stopped.clone();
        callers.push(tokio::spawn(async move {
            let mut count = 0;
            while !stopped.load(Relaxed) {
                assert_eq!(alice.call("mcp__own__echo", "{}").await.text(), "{}");
                count += 1;
            }
            count
        }));
    }
    eventually("calls", async || cluster.own.calls().len() > 10).await;
    cluster.replicas[0].stop().await;
    stopped.store(true, Relaxed);
    let mut answered = 0;
    for caller in callers {
        answered += caller.await.unwrap();
    }
    assert_eq!(cluster.own.calls().len(), answered);
}

#[tokio::test]
async fn a_replica_that_hung_past_its_lease_lets_go_of_its_users() {
    let cluster = Cluster::of(2).await;
    let alice = cluster.replicas[0].client(ALICE, HANDSHAKE).await;
    let before = cluster.process(0, &alice).await;
    let mut stream = alice.changes().await;
    let mut held = begin(&cluster.at(1, &alice), "mcp__own__hang").await;

    cluster.replicas[0].signal(Signal::STOP);
    assert_mentions(&held.reply().await.failure(), &["may have run"]);
    let after = cluster.process(1, &alice).await;
    cluster.replicas[0].signal(Signal::CONT);
    stream.rest().await;
    let old = cluster.own.connections.first("hers", |it| it.id.to_string() == before).await;
    eventually("her old process to end", async || !old.is_open()).await;
    assert_eq!(cluster.process(0, &alice).await, after);
}

#[tokio::test]
async fn owners_stay_through_an_outage_and_a_stand_in_lasts_only_as_long() {
    let cluster = Cluster::of(2).await;
    let alice = cluster.replicas[0].client(ALICE, HANDSHAKE).await;
    let hers = cluster.process(1, &alice).await;

    cluster.postgres.stop();
    for replica in &cluster.replicas {
        replica.logs(&["cannot renew the lease"]).await;
    }
    let bob = cluster.replicas[1].client(BOB, HANDSHAKE).await;
    assert_ne!(cluster.process(0, &bob).await, cluster.process(1, &bob).await);
    // Only time ends a lease.
    tokio::time::sleep(std::time::Duration::from_secs(4)).await;
    assert_eq!(cluster.process(1, &alice).await, hers);

    // The other is back first, and finds the owner's lease ended.
    cluster.replicas[0].signal(Signal::STOP);
    cluster.postgres.resume();
    cluster.replicas[1].logs(&["renewed the lease again"]).await;
    let (during, ()) = tokio::join!(cluster.process(1, &alice), async {
        cluster.replicas[0].signal(Signal::CONT)
    });
    assert_eq!(during, hers);
    cluster.replicas[0].logs(&["another replica owns", "bob"]).await;
    assert_eq!(cluster.process(0, &bob).await, cluster.process(1, &bob).await);
    assert_eq!(cluster.process(0, &alice).await, hers);
}

#[tokio::test]
async fn a_request_on_a_connection_made_just_before_the_port_closed_is_passed_on() {
    let cluster = Cluster::of(2).await;
    let address = cluster.replicas[0].url("").replace("http://", "");
    let mut connection = TcpStream::connect(&address).await.unwrap();
    let mut admins = TcpStream::connect(&address).await.unwrap();
    cluster.replicas[0].signal(Signal::TERM);
    eventually("the port to close", async || TcpStream::connect(&address).await.is_err()).await;

    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let params = json!({"name": "mcp__own__echo", "_meta": meta});
    let body = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    let request = format!(
        "POST /mcp HTTP/1.1\r\nhost: {address}\r\nauthorization: Bearer {ALICE}\r\n\
         content-type: application/json\r\nmcp-protocol-version: 2026-07-28\r\n\
         mcp-method: tools/call\r\nmcp-name: mcp__own__echo\r\ncontent-length: {}\r\n\r\n{body}",
        body.to_string().len()
    );
    connection.write_all(request.as_bytes()).await.unwrap();
    // Like an access token that the replica has not seen, this needs the database.
    let grants = format!("GET /api/grants HTTP/1.0\r\nauthorization: Bearer {ADMIN}\r\n\r\n");
    admins.write_all(grants.as_bytes()).await.unwrap();
    let mut response = String::new();
    connection.read_to_string(&mut response).await.unwrap();
    assert_mentions(&response, &["200 OK", r#""text":"{}""#]);
    assert_eq!(calls_to(&cluster.own, "echo"), 1);
    response.clear();
    admins.read_to_string(&mut response).await.unwrap();
    assert_mentions(&response, &["200 OK", "grants"]);
}
