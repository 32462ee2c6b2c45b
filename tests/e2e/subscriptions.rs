//! Subscriptions to resources, in every pairing of eras.

use serde_json::{Value, json};
use testkit::{
    ALICE, BOB, Client, Gateway, List, Mock, Response, Revision, STATELESS, Setup, eventually,
};

use crate::resources::{PAIRINGS, before, library, read};

const UPDATED: &str = "notifications/resources/updated";

pub struct Subscriber {
    client: Client,
    uri: &'static str,
    stream: Response,
}

impl Subscriber {
    pub async fn new(gateway: &Gateway, key: &str, era: Revision, uri: &'static str) -> Self {
        let client = gateway.client(key, era).await;
        let stream = if era == STATELESS {
            client.listen(json!({"resourceSubscriptions": [uri]})).await
        } else {
            client.request("resources/subscribe", json!({"uri": uri})).await.result();
            client.changes().await
        };
        Self { client, uri, stream }
    }

    pub async fn update(&mut self) -> Value {
        self.stream.expect(UPDATED).await["params"]["uri"].clone()
    }

    async fn leave(self) {
        if self.client.revision != STATELESS {
            self.client.request("resources/unsubscribe", json!({"uri": self.uri})).await.result();
        }
    }
}

/// Over stdio each user has a process, in either era.
fn watched(era: Revision) -> Mock {
    Mock::stdio(era)
        .add(List::Resources, json!({"uri": "x://1", "name": "n"}))
        .add(List::Resources, json!({"uri": "x://2", "name": "n"}))
}

/// The connections that now want updates of `uri`, going by their last word on it.
fn subscribed(mock: &Mock, uri: &str) -> Vec<testkit::mock::Connection> {
    let mut connections = mock.connections.all();
    connections.retain(|connection| {
        let said = mock.received.matching(|message| message.connection.id == connection.id);
        let last = said.iter().rev().find_map(|message| match message.method() {
            "subscriptions/listen" => Some(message.raw().contains(uri)),
            method if message["params"]["uri"] == uri => Some(method == "resources/subscribe"),
            _ => None,
        });
        connection.is_open() && last == Some(true)
    });
    connections
}

#[tokio::test]
async fn an_update_names_a_uri_that_leads_back_to_its_server() {
    for (client, server) in PAIRINGS {
        let a = library("a", server, &["x://1", "x://2/taken"]);
        let b = watched(server);
        let gateway = before(&a, &b).await;
        let mut marked = Subscriber::new(&gateway, ALICE, client, "x://mcp--b/1").await;
        let mut plain = Subscriber::new(&gateway, ALICE, client, "x://2").await;
        let update =
            |uri: &str| b.connections.all()[0].notify(server, UPDATED, json!({"uri": uri}));
        update("x://1");
        assert_eq!(marked.update().await, "x://mcp--b/1");
        // A stateless mock reports only the very URIs that it was asked for.
        if server != STATELESS {
            ["x://22", "x://2/taken", "x://2/free"].into_iter().for_each(update);
            assert_eq!(plain.update().await, "x://mcp--b/2/taken");
            assert_eq!(plain.update().await, "x://2/free");
            assert_eq!(read(&plain.client, "x://2/free").await, "x://2/free");
        }
    }
}

#[tokio::test]
async fn a_server_is_released_only_when_the_last_subscriber_leaves() {
    for (client, server) in PAIRINGS {
        let mock = watched(server);
        let gateway = Setup::new().server("a", &mock).start().await;
        let first = Subscriber::new(&gateway, ALICE, client, "x://1").await;
        let mut second = Subscriber::new(&gateway, ALICE, client, "x://1").await;
        assert!(mock.requests("resources/subscribe").len() <= 1);
        first.leave().await;
        // Once a later departure has reached the server, so has that one.
        Subscriber::new(&gateway, ALICE, client, "x://2").await.leave().await;
        eventually("a release", async || subscribed(&mock, "x://2").is_empty()).await;

        subscribed(&mock, "x://1")[0].notify(server, UPDATED, json!({"uri": "x://1"}));
        assert_eq!(second.update().await, "x://1");
        second.leave().await;
        eventually("the last release", async || subscribed(&mock, "x://1").is_empty()).await;
    }
}

#[tokio::test]
async fn an_update_on_one_users_connection_reaches_only_that_user() {
    for (client, server) in PAIRINGS {
        let mock = watched(server);
        let gateway = Setup::new().server("a", &mock).start().await;
        let mut alice = Subscriber::new(&gateway, ALICE, client, "x://1").await;
        let mut bob = Subscriber::new(&gateway, BOB, client, "x://1").await;
        let connections = subscribed(&mock, "x://1");
        assert_eq!(connections.len(), 2);
        for (connection, subscriber) in connections.iter().zip([&mut alice, &mut bob]) {
            connection.notify(server, UPDATED, json!({"uri": "x://1", "from": connection.id}));
            assert_eq!(subscriber.stream.expect(UPDATED).await["params"]["from"], connection.id);
        }
    }
}

#[tokio::test]
async fn a_subscription_is_renewed_after_a_reconnect() {
    for (client, server) in PAIRINGS {
        let mock = watched(server);
        let gateway = Setup::new().server("a", &mock).start().await;
        let mut alice = Subscriber::new(&gateway, ALICE, client, "x://1").await;
        let old = subscribed(&mock, "x://1")[0].id;
        mock.end_connections();
        eventually("a renewal", async || {
            subscribed(&mock, "x://1").iter().any(|new| new.id != old)
        })
        .await;
        mock.listened_to().await;
        mock.notify(UPDATED, json!({"uri": "x://1"}));
        assert_eq!(alice.update().await, "x://1");
    }
}

#[tokio::test]
async fn a_listen_acknowledges_only_the_subscriptions_that_were_made() {
    let unable = library("b", STATELESS, &["y://1"]).capabilities(json!({"resources": {}}));
    let gateway = before(&watched(STATELESS), &unable).await;
    let wanted = json!({"notifications": {"resourceSubscriptions": ["x://1", "y://1", "z://1"]}});
    let client = gateway.client(ALICE, STATELESS).await;
    let mut stream = client.prepare("subscriptions/listen", wanted).send().await;
    let agreed = stream.next().await.unwrap();
    assert_eq!(agreed["params"]["notifications"], json!({"resourceSubscriptions": ["x://1"]}));
}
