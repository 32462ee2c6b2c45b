use futures_util::future::join_all;
use testkit::eventually;

use super::*;

#[tokio::test]
async fn ten_calls_with_a_dead_token_make_one_refresh_which_outlasts_a_restart() {
    let authority = Authority::new();
    let (gateway, server) = signed_in(&authority).await;
    authority.state().access.clear();
    let replies = join_all((0..10).map(|_| call(&gateway, ALICE, WHOAMI))).await;
    assert!(replies.iter().all(|reply| reply.text() == "ann"));
    assert_eq!((authority.grants("refresh_token").len(), server.calls().len()), (1, 10));

    let gateway = gateway.restart().await;
    authority.state().access.clear();
    assert_eq!(call(&gateway, ALICE, WHOAMI).await.text(), "ann");
    assert!(authority.state().grants.iter().all(|grant| grant["resource"] == server.url()));
}

#[tokio::test]
async fn a_token_is_renewed_as_it_expires_without_a_refusal() {
    let authority = Authority::new();
    authority.state().life = Some(1.0);
    let (gateway, _server) = signed_in(&authority).await;
    authority.state().life = None;
    let before = authority.grants("refresh_token").len();
    eventually("a refresh", async || {
        let replies = join_all((0..10).map(|_| call(&gateway, ALICE, WHOAMI))).await;
        assert!(replies.iter().all(|reply| reply.text() == "ann"));
        authority.grants("refresh_token").len() > before
    })
    .await;
    assert_eq!(authority.grants("refresh_token").len(), before + 1);
}

#[tokio::test]
async fn a_revoked_grant_gives_a_link_and_never_a_401() {
    let authority = Authority::new();
    let (gateway, _server) = signed_in(&authority).await;
    authority.state().access.clear();
    authority.state().single_use.clear();
    for _ in 0..2 {
        assert_mentions(&call(&gateway, ALICE, WHOAMI).await.failure(), &["/connect/a?for="]);
    }
    assert_eq!(authority.grants("refresh_token").len(), 1);

    let gateway = gateway.restart().await;
    assert_eq!(tools(&gateway, ALICE).await, ["mcp__a__connect"]);
    connect(&gateway, &authority, ALICE, "ann").await;
    assert_eq!(call(&gateway, ALICE, WHOAMI).await.text(), "ann");
}

#[tokio::test]
async fn a_server_that_refuses_every_token_causes_one_refresh() {
    let authority = Authority::new();
    let (gateway, server) = signed_in(&authority).await;
    server.on_http(|_| async { Some(HttpReply::status(401)) });
    for _ in 0..3 {
        assert_mentions(&call(&gateway, ALICE, WHOAMI).await.failure(), &["/connect/a?for="]);
    }
    assert_eq!(authority.grants("refresh_token").len(), 1);
}

#[tokio::test]
async fn an_outage_of_the_authorization_server_loses_no_account() {
    let authority = Authority::new();
    let (gateway, _server) = signed_in(&authority).await;
    authority.state().access.clear();
    authority.state().is_down = true;
    assert_mentions(&call(&gateway, ALICE, WHOAMI).await.failure(), &["HTTP 503", "did not run"]);
    authority.state().is_down = false;
    eventually("a call", async || call(&gateway, ALICE, WHOAMI).await.raw().contains(r#""ann""#))
        .await;
}

#[tokio::test]
async fn a_missing_scope_is_asked_for_beside_the_others_and_not_for_ever() {
    let authority = Authority::new();
    let (gateway, _server) = signed_in(&authority).await;
    authority.state().withheld = "write".into();
    for _ in 0..2 {
        assert_mentions(&call(&gateway, ALICE, WRITE).await.failure(), &["/connect/a?for="]);
        connect(&gateway, &authority, ALICE, "ann").await;
    }
    assert_mentions(&call(&gateway, ALICE, WRITE).await.failure(), &["has not helped"]);

    authority.state().withheld.clear();
    connect(&gateway, &authority, ALICE, "ann").await;
    assert_eq!(call(&gateway, ALICE, WRITE).await.text(), "written");
    assert_eq!(authority.state().sign_ins[1]["scope"], "read write");
}

#[tokio::test]
async fn a_token_that_a_server_repeats_stays_out_of_the_log() {
    let authority = Authority::new();
    let (gateway, server) = signed_in(&authority).await;
    let token = authority.state().access.keys().next().unwrap().clone();
    server.on("server/discover", move |_| {
        std::future::ready(testkit::Reply::result(json!({ "supportedVersions": [token] })))
    });
    let gateway = gateway.restart().await;
    tools(&gateway, ALICE).await;
    gateway.logs(&["speaks no revision", "[redacted]"]).await;
    assert!(!gateway.log().contains("minted-"));
}
