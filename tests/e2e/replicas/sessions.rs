//! What a session's id cannot say holds on every replica, and after a restart.

use serde_json::json;
use testkit::{ALICE, Client, HANDSHAKE, Setup};

use super::{Cluster, begin};

const UPDATED: &str = "notifications/resources/updated";

async fn hears_chatter(client: &Client) -> bool {
    let mut call = client.prepare_call("mcp__web__log", "{}").send().await;
    call.rest().await.iter().any(|message| message.method() == "notifications/message")
}

async fn ping(client: &Client) -> u16 {
    client.prepare("ping", "{}").send().await.status
}

#[tokio::test]
async fn a_log_level_and_an_end_hold_at_once_everywhere_and_on_a_replica_that_starts_later() {
    let mut cluster = Cluster::of(2).await;
    let quiet = cluster.replicas[0].client(ALICE, HANDSHAKE).await;
    assert!(hears_chatter(&cluster.at(1, &quiet)).await);
    quiet.request("logging/setLevel", json!({"level": "error"})).await.result();
    assert!(!hears_chatter(&cluster.at(1, &quiet)).await);

    let ended = cluster.replicas[0].client(ALICE, HANDSHAKE).await;
    let mut call = begin(&cluster.at(1, &ended), "mcp__web__hang").await;
    assert_eq!(ended.http("DELETE").send().await.status, 200);
    assert_eq!(ping(&cluster.at(1, &ended)).await, 404);
    assert!(call.rest().await.is_empty());

    let later = cluster.setup().start().await;
    cluster.replicas.push(later);
    assert_eq!(ping(&cluster.at(2, &ended)).await, 404);
    assert!(!hears_chatter(&cluster.at(2, &quiet)).await);
}

#[tokio::test]
async fn a_subscription_moves_with_its_user() {
    let cluster = Cluster::of(2).await;
    let alice = cluster.at(1, &cluster.replicas[0].client(ALICE, HANDSHAKE).await);
    alice.request("resources/subscribe", json!({"uri": "x://1"})).await.result();
    let mut stream = alice.changes().await;
    cluster.own.notify(UPDATED, json!({"uri": "x://1"}));
    stream.expect(UPDATED).await;

    cluster.replicas[0].stop().await;
    stream.rest().await;
    let mut stream = alice.changes().await;
    cluster.own.notify(UPDATED, json!({"uri": "x://1"}));
    stream.expect(UPDATED).await;
}

#[tokio::test]
async fn with_sqlite_they_outlast_a_restart() {
    let mut cluster = Cluster::of(0).await;
    let gateway =
        Setup::new().server("own", &cluster.own).server("web", &cluster.web).start().await;
    assert!(gateway.admin().get("/servers").await["replicas"].is_null());
    let [kept, left, ended] = [
        gateway.client(ALICE, HANDSHAKE).await,
        gateway.client(ALICE, HANDSHAKE).await,
        gateway.client(ALICE, HANDSHAKE).await,
    ];
    kept.request("logging/setLevel", json!({"level": "error"})).await.result();
    for client in [&kept, &left] {
        client.request("resources/subscribe", json!({"uri": "x://1"})).await.result();
    }
    left.request("resources/unsubscribe", json!({"uri": "x://1"})).await.result();
    ended.http("DELETE").send().await;

    cluster.replicas.push(gateway.restart().await);
    assert_eq!(ping(&cluster.at(0, &ended)).await, 404);
    assert!(!hears_chatter(&cluster.at(0, &kept)).await);
    let _stream = cluster.at(0, &left).changes().await;
    assert_eq!(cluster.own.requests("resources/subscribe").len(), 1);
    let mut stream = cluster.at(0, &kept).changes().await;
    cluster.own.notify(UPDATED, json!({"uri": "x://1"}));
    stream.expect(UPDATED).await;
}
