//! The state that replicas share.

mod accounts;
mod moving;
mod news;
mod outage;

use serde_json::json;
use testkit::{ADMIN, ALICE, Gateway, Mock, Postgres, STATELESS, Setup, eventually};

use crate::{
    assert_mentions, audit,
    keys::{mint, revoke, status_at},
};

const ECHO: &str = "mcp__a__echo";

fn replica(postgres: &Postgres) -> Setup {
    Setup::new().setting(&postgres.toml())
}

/// Two that start at the same time, each in a folder of its own.
async fn pair(postgres: &Postgres, prepare: impl Fn(Setup) -> Setup) -> (Gateway, Gateway) {
    let (one, other) = (prepare(replica(postgres)), prepare(replica(postgres)));
    tokio::join!(one.start(), other.start())
}

async fn answers(gateway: &Gateway, key: &str, status: u16) {
    eventually(&format!("{status}"), async || status_at(gateway, key, "/mcp").await == status)
        .await;
}

async fn offers(gateway: &Gateway, tools: &[&str]) {
    let client = gateway.client(ALICE, STATELESS).await;
    eventually(&format!("{tools:?}"), async || client.tool_names().await == tools).await;
}

#[tokio::test]
async fn replicas_that_start_together_mint_the_first_keys_once() {
    let postgres = Postgres::start();
    let (one, other) = pair(&postgres, Setup::without_keys).await;
    let log = format!("{}\n{}", one.log(), other.log());
    let keys = Vec::from_iter(log.lines().filter_map(|line| line.split_once("Admin key: ")));
    assert_eq!(keys.len(), 1, "{log}");
    for gateway in [one, other] {
        assert_eq!(gateway.api(keys[0].1).get("/keys").await["keys"].as_array().unwrap().len(), 2);
        assert!(!gateway.setup.path("state/trunkline.db").exists());
    }
}

#[tokio::test]
async fn check_and_explain_read_the_configured_database() {
    let (postgres, mock) = (Postgres::start(), Mock::http(STATELESS));
    let setup = replica(&postgres).server("a", &mock);
    setup.save();
    assert_mentions(&setup.run(&["check"]).await.stdout, &["ready"]);
    let explain = ["policy", "explain", "alice", ECHO, "--config", "gateway.toml"];
    let before = setup.run(&explain).await;
    assert_mentions(&before.stdout, &["allow"]);

    setup.start().await.admin().steer("disable", "a", "{}").await;
    assert_mentions(&setup.run(&["check"]).await.stdout, &["disabled"]);
    assert_ne!(setup.run(&explain).await.stdout, before.stdout);
}
