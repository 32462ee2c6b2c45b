//! People's credentials for servers.

use futures_util::future::join_all;

use super::*;
use crate::{
    accounts::{self, own_account, telling},
    oauth_servers::{self, authority::Authority},
};

#[tokio::test]
async fn an_account_is_connected_changed_and_removed_everywhere() {
    let (postgres, mock) = (Postgres::start(), telling(&Mock::http(STATELESS)));
    let (one, other) = pair(&postgres, |it| it.server_with("a", &mock, own_account(&mock))).await;
    let alice = other.client(ALICE, STATELESS).await;
    for secret in ["violet-ladder-8841", "orange-kettle-1902"] {
        accounts::connect(&one, ALICE, secret).await;
        eventually(secret, async || alice.call("mcp__a__token", "{}").await.raw().contains(secret))
            .await;
    }
    assert_eq!(one.run(&["accounts", "disconnect", "a", "--key", ALICE]).await.code, Some(0));
    offers(&other, &["mcp__a__connect"]).await;
}

#[tokio::test]
async fn a_token_that_dies_under_both_replicas_is_refreshed_once() {
    let (postgres, authority) = (Postgres::start(), Authority::new());
    let server = authority.guard(&Mock::http(STATELESS));
    let (one, other) = pair(&postgres, |setup| setup.server("a", &server)).await;
    oauth_servers::connect(&one, &authority, ALICE, "ann").await;
    let clients = [one.client(ALICE, STATELESS).await, other.client(ALICE, STATELESS).await];
    clients[1].sees_tool("mcp__a__whoami").await;
    for round in 1..=5 {
        authority.state().access.clear();
        let calls = clients.iter().cycle().take(10).map(|it| it.call("mcp__a__whoami", "{}"));
        for reply in join_all(calls).await {
            assert_eq!(reply.text(), "ann");
        }
        assert_eq!(authority.grants("refresh_token").len(), round);
    }
}
