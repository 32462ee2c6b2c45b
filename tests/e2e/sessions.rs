//! Session ids are sealed, and bound to their user.

use testkit::{ALICE, BOB, Client, HANDSHAKE, Mock, Setup};

/// The status and body with which a ping is answered.
async fn ping(client: &Client) -> (u16, String) {
    let mut response = client.post(client.envelope(1, "ping", "{}")).send().await;
    (response.status, response.text().await)
}

#[tokio::test]
async fn another_users_session_is_as_unknown_as_an_invented_one() {
    let gateway = Setup::new().start().await;
    let alice = gateway.client(ALICE, HANDSHAKE).await;
    let mut bob = gateway.unconnected(BOB, HANDSHAKE);
    bob.session = Some("invented".into());
    let unknown = ping(&bob).await;
    assert_eq!(unknown.0, 404);

    bob.session = alice.session.clone();
    assert_eq!(ping(&bob).await, unknown);
    for method in ["GET", "DELETE"] {
        assert_eq!(bob.http(method).send().await.status, 404);
    }
    assert_eq!(ping(&alice).await.0, 200);
}

#[tokio::test]
async fn an_altered_session_id_is_unknown() {
    let gateway = Setup::new().start().await;
    let mut alice = gateway.client(ALICE, HANDSHAKE).await;
    let id = alice.session.clone().unwrap();
    for place in [0, id.len() / 2, id.len() - 2] {
        let other = if id.as_bytes()[place] == b'A' { "B" } else { "A" };
        alice.session = Some([&id[..place], other, &id[place + 1..]].concat());
        assert_eq!(ping(&alice).await.0, 404);
    }
}

#[tokio::test]
async fn a_session_survives_a_restart_but_means_nothing_to_another_gateway() {
    let gateway = Setup::new().server("a", &Mock::stdio(HANDSHAKE)).start().await;
    let mut alice = gateway.client(ALICE, HANDSHAKE).await;
    let gateway = gateway.restart().await;
    alice.url = gateway.url("/mcp");
    assert_eq!(alice.call("mcp__a__echo", "{}").await.text(), "{}");

    let stranger = Setup::new().start().await;
    alice.url = stranger.url("/mcp");
    assert_eq!(ping(&alice).await.0, 404);
}

#[tokio::test]
async fn gateways_that_share_a_secret_share_sessions() {
    let replica = async || Setup::new().env("TRUNKLINE_SECRET", "s".repeat(32)).start().await;
    let (first, second) = (replica().await, replica().await);
    let mut alice = first.client(ALICE, HANDSHAKE).await;
    alice.url = second.url("/mcp");
    assert_eq!(ping(&alice).await.0, 200);
}

#[tokio::test]
async fn a_deleted_session_is_gone_and_initialize_opens_a_new_one() {
    let gateway = Setup::new().start().await;
    let alice = gateway.client(ALICE, HANDSHAKE).await;
    assert!(matches!(alice.http("DELETE").send().await.status, 200 | 204));
    assert_eq!(ping(&alice).await.0, 404);

    let again = alice.clone().connect().await;
    assert_ne!(again.session, alice.session);
    assert_eq!(ping(&again).await.0, 200);
}
