//! The statements that decide who owns whom.

use std::net::Ipv4Addr;

use futures_util::future::join_all;
use sqlx::{Connection, PgConnection};
use store::Store;
use testkit::Postgres;
use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, UnixStream},
};

#[tokio::test]
async fn an_ended_lease_is_taken_over_by_exactly_one_steady_replica_and_swept_later() {
    let postgres = Postgres::start();
    let store = Store::open_postgres(&postgres.url()).await.unwrap();
    let mut database = PgConnection::connect(&postgres.url()).await.unwrap();
    let mut run = async |sql: &'static str| sqlx::query(sql).execute(&mut database).await.unwrap();
    let others = ["b", "c", "d", "e"];
    for id in ["a"].into_iter().chain(others) {
        store.renew_lease(id, "", "", false).await.unwrap();
    }
    for holder in ["alice", "bob"] {
        assert_eq!(store.claim(holder, "a").await.unwrap(), "a");
    }
    run("UPDATE replicas SET expires_at = CASE id WHEN 'a' THEN 0 ELSE expires_at * 2 END").await;
    run("UPDATE replicas SET steady_at = expires_at").await;
    assert_eq!(store.claim("alice", "b").await.unwrap(), "a");

    run("UPDATE replicas SET steady_at = 0").await;
    let claims = others.map(|id| store.claim("alice", id));
    let owners: Vec<_> = join_all(claims).await.into_iter().map(Result::unwrap).collect();
    assert!(owners.iter().all(|it| *it == owners[0] && it != "a"), "{owners:?}");
    assert_eq!(store.claim("alice", "a").await.unwrap(), owners[0]);

    assert_eq!(store.owned_by("a").await.unwrap(), ["bob"]);
    store.sweep_replicas().await.unwrap();
    assert!(store.owned_by("a").await.unwrap().is_empty());
    assert_eq!(store.owned_by(&owners[0]).await.unwrap(), ["alice"]);
}

#[tokio::test]
async fn the_default_address_is_the_one_that_leads_to_the_database() {
    let postgres = Postgres::start();
    let socket = format!("{}/.s.PGSQL.5432", postgres.url().split_once("host=").unwrap().1);
    let port = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url =
        format!("postgres://trunkline@localhost:{}/postgres", port.local_addr().unwrap().port());
    tokio::spawn(async move {
        while let Ok((mut near, _)) = port.accept().await {
            let mut far = UnixStream::connect(&socket).await.unwrap();
            tokio::spawn(async move { copy_bidirectional(&mut near, &mut far).await });
        }
    });
    let store = Store::open_postgres(&url).await.unwrap();
    assert_eq!(store.local_ip(Ipv4Addr::UNSPECIFIED.into()).await.unwrap(), Ipv4Addr::LOCALHOST);
}
