//! Apps whose id is the URL of their metadata.

use serde_json::json;
use testkit::{ALICE, Browser, HANDSHAKE, HttpReply, Journal, Mock, Setup, Transport};

use super::app::{App, REDIRECT};
use crate::assert_mentions;

const PRIVATE: &str = "[auth.oauth]\nprivate_clients = true";

/// A site on loopback: its origin, the paths fetched, and a gateway that trusts its certificate.
fn site() -> (Mock, String, Journal<String>, Setup) {
    let fetched = Journal::default();
    let journal = fetched.clone();
    let mock = Mock::new(Transport::Https, HANDSHAKE).on_http(move |request| {
        let path = request.uri.path().to_owned();
        let id = format!("https://{}{path}", request.header("host").unwrap());
        let mut document =
            json!({"client_id": id, "client_name": "Notes", "redirect_uris": [REDIRECT]});
        match path.as_str() {
            "/other" => document["client_id"] = "https://app.example/other".into(),
            "/huge" => document["more"] = "x".repeat(20_000).into(),
            "/secretive" => document["token_endpoint_auth_method"] = "private_key_jwt".into(),
            _ => {}
        }
        let caching = if path == "/fresh" { "no-store" } else { "public, max-age=600" };
        let reply = HttpReply::json(if path == "/gone" { 404 } else { 200 }, document.to_string());
        journal.record(path);
        async move { Some(reply.header("cache-control", caching)) }
    });
    let (origin, setup) = (format!("https://{}", mock.address()), Setup::new());
    let ca = setup.write("ca.pem", mock.ca_pem());
    (mock, origin, fetched, setup.env("SSL_CERT_FILE", ca))
}

#[tokio::test]
async fn an_app_signs_in_by_its_document_which_is_cached_as_it_says() {
    let (_mock, origin, fetched, setup) = site();
    let gateway = setup.table(PRIVATE).start().await;
    for path in ["/kept", "/kept", "/fresh", "/fresh"] {
        let app = App::discover(&gateway, "/mcp", &format!("{origin}{path}")).await;
        assert_eq!(app.status(&app.sign_in(&gateway, ALICE).await).await, 200);
    }
    assert_eq!(fetched.all(), ["/kept", "/fresh", "/fresh"]);
}

#[tokio::test]
async fn a_faulty_document_is_refused_with_its_cause() {
    let (_mock, origin, fetched, setup) = site();
    let gateway = setup.table(PRIVATE).start().await;
    let app = App::discover(&gateway, "/mcp", &format!("{origin}/kept")).await;
    assert_eq!(app.ask(&Browser::new(), &[]).await.url.path(), "/signin");
    assert!(fetched.all().is_empty(), "a stranger made the gateway fetch");

    let browser = Browser::signed_in(&gateway, ALICE).await;
    for (path, cause) in [
        ("/other", "client_id"),
        ("/huge", "cannot be fetched"),
        ("/secretive", "token_endpoint_auth_method"),
        ("/gone", "404"),
    ] {
        let page = app.ask(&browser, &[("client_id", &format!("{origin}{path}"))]).await;
        assert_eq!(page.status, 400);
        assert_mentions(&page.text(), &[cause]);
    }
}

#[tokio::test]
async fn a_document_at_a_private_address_is_not_fetched_by_default() {
    let (_mock, origin, fetched, setup) = site();
    let gateway = setup.start().await;
    let app = App::discover(&gateway, "/mcp", &format!("{origin}/kept")).await;
    let page = app.ask(&Browser::signed_in(&gateway, ALICE).await, &[]).await;
    assert_mentions(&page.text(), &["its address is private", "private_clients"]);
    assert!(fetched.all().is_empty());
}
