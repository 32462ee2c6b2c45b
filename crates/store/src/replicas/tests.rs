use std::net::Ipv4Addr;

use testkit::Postgres;
use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, UnixStream},
};

use crate::Store;

#[tokio::test]
async fn a_replica_that_leaves_gives_up_its_users_at_once_and_for_good() {
    let postgres = Postgres::start();
    let store = Store::open_postgres(&postgres.url()).await.unwrap();
    store.renew_lease("a", "a:1", "old", false).await.unwrap();
    assert_eq!(store.claim("alice", "a").await.unwrap(), "a");
    assert_eq!(store.claim("alice", "b").await.unwrap(), "a");

    store.renew_lease("a", "a:1", "old", true).await.unwrap();
    // A renewal that was under way may land later.
    let lease = store.renew_lease("a", "a:1", "new", false).await.unwrap().remove(0);
    assert_eq!((&*lease.address, &*lease.certificate, lease.is_leaving), ("a:1", "new", true));
    assert_eq!(store.claim("alice", "b").await.unwrap(), "b");
}

#[tokio::test]
async fn only_a_gap_in_its_renewals_makes_a_replica_unsteady() {
    let postgres = Postgres::start();
    let store = Store::open_postgres(&postgres.url()).await.unwrap();
    store.renew_lease("a", "", "", false).await.unwrap();
    for (expired_at, is_reset) in [(i64::MAX / 2, false), (0, true)] {
        let before = sqlx::query("UPDATE replicas SET expires_at = $1, steady_at = 0");
        before.bind(expired_at).execute(&store.pool).await.unwrap();
        store.renew_lease("a", "", "", false).await.unwrap();
        let waits = sqlx::query_scalar::<_, bool>("SELECT steady_at = expires_at FROM replicas");
        assert_eq!(waits.fetch_one(&store.pool).await.unwrap(), is_reset);
    }
}

#[tokio::test]
async fn an_ended_lease_is_taken_over_by_exactly_one_steady_replica_and_swept_later() {
    let postgres = Postgres::start();
    let store = Store::open_postgres(&postgres.url()).await.unwrap();
    let run = async |sql: &'static str| sqlx::query(sql).execute(&store.pool).await.unwrap();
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
    let [b, c, d, e] = others.map(|id| store.claim("alice", id));
    let owners: [String; 4] = tokio::try_join!(b, c, d, e).unwrap().into();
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
