//! What a user keeps open between calls: streams, subscriptions and sessions.

use serde_json::json;
use testkit::{ALICE, BOB, Client, HANDSHAKE, List, Mock, Reply, STATELESS, Setup, eventually};

use super::{assert_refused, limited};
use crate::assert_mentions;

const LISTEN: &str = "subscriptions/listen";
const SUBSCRIBE: &str = "resources/subscribe";

fn library() -> Mock {
    let entry = |n| json!({"uri": format!("x://{n}"), "name": "n"});
    Mock::stdio(HANDSHAKE).list(List::Resources, [1, 2].map(entry))
}

#[tokio::test]
async fn streams_of_every_kind_count_for_their_user() {
    let gateway = limited("streams_per_user = 1").server("a", &library()).start().await;
    let (old, new) =
        (gateway.client(ALICE, HANDSHAKE).await, gateway.client(ALICE, STATELESS).await);
    let kinds = [
        old.http("GET"),
        new.prepare(LISTEN, json!({"notifications": {"toolsListChanged": true}})),
        gateway.get("/sse").key(ALICE),
        gateway.get("/api/events/servers").key(ALICE),
    ];
    for kind in &kinds {
        let mut open = None;
        eventually("room", async || open.insert(kind.clone().send().await).is_stream()).await;
        for other in &kinds {
            assert_refused(other.clone().send().await, 429, "limits.streams_per_user").await;
        }
    }
    let bob = gateway.client(BOB, STATELESS).await;
    let _his = bob.changes().await;
    assert_refused(bob.prepare(LISTEN, "{}").send().await, 429, "limits.streams_per_user").await;
}

#[tokio::test]
async fn subscriptions_of_both_eras_count_for_their_user() {
    let mock = library();
    let gateway = limited("subscriptions_per_user = 1").server("a", &mock).start().await;
    let (old, new) =
        (gateway.client(ALICE, HANDSHAKE).await, gateway.client(ALICE, STATELESS).await);
    let (first, second) = (json!({"uri": "x://1"}), json!({"uri": "x://2"}));
    let listen =
        |uris| new.request(LISTEN, json!({"notifications": {"resourceSubscriptions": uris}}));

    assert_mentions(
        listen(json!(["x://1", "x://2"])).await.raw(),
        &["limits.subscriptions_per_user"],
    );
    old.request(SUBSCRIBE, &first).await.result();
    for refused in [old.request(SUBSCRIBE, &second).await, listen(json!(["x://2"])).await] {
        assert_eq!(refused.error_code(), -32603);
        assert_mentions(refused.raw(), &["limits.subscriptions_per_user", "try again"]);
    }
    assert_eq!(mock.requests(SUBSCRIBE).len(), 1);

    gateway.client(BOB, HANDSHAKE).await.request(SUBSCRIBE, &second).await.result();
    old.request("resources/unsubscribe", &first).await.result();
    old.request(SUBSCRIBE, &second).await.result();
}

#[tokio::test]
async fn a_subscription_cannot_keep_a_huge_uri() {
    let mock = library().add(List::Templates, json!({"uriTemplate": "x://{id}", "name": "n"}));
    let gateway = Setup::new().server("a", &mock).start().await;
    let alice = gateway.client(ALICE, HANDSHAKE).await;
    let refused =
        alice.request(SUBSCRIBE, json!({"uri": format!("x://{}", "y".repeat(9000))})).await;
    assert_mentions(refused.raw(), &["8192 bytes"]);
    assert!(mock.requests(SUBSCRIBE).is_empty());
}

#[tokio::test]
async fn surplus_idle_sessions_go_on_working_and_keep_their_log_level() {
    let mock = Mock::stdio(HANDSHAKE).tool("log", |call| async move {
        call.log("info", "a line");
        Reply::text("done")
    });
    let gateway = limited("idle_sessions_per_user = 1").server("a", &mock).start().await;
    let mut sessions = Vec::new();
    for key in [BOB, ALICE, ALICE, ALICE] {
        let session = gateway.client(key, HANDSHAKE).await;
        session.request("logging/setLevel", json!({"level": "error"})).await.result();
        sessions.push(session);
    }
    let is_quiet = async |session: &Client| {
        let messages = session.prepare_call("mcp__a__log", "{}").send().await.rest().await;
        assert_eq!(messages.last().unwrap().text(), "done");
        messages.len() == 1
    };
    // Nothing shows that a session has left memory, which takes two sweeps at most.
    tokio::time::sleep(std::time::Duration::from_millis(2500)).await;
    for session in &sessions {
        assert!(is_quiet(session).await);
    }
}
