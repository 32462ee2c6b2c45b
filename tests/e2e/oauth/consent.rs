//! Registering, and the page on which a person decides.

use serde_json::json;
use testkit::{ALICE, BOB, Browser, Setup};

use super::app::{App, STATE, parameter};
use crate::assert_mentions;

#[tokio::test]
async fn a_faulty_request_gets_a_page_and_no_redirect() {
    let gateway = Setup::new().start().await;
    let app = App::registered(&gateway, "/mcp").await;
    let browser = Browser::signed_in(&gateway, ALICE).await;
    for (name, value, cause) in [
        ("redirect_uri", "https://other.example/back?from=mcp", "redirect_uri"),
        ("redirect_uri", "https://app.example/back", "redirect_uri"),
        ("redirect_uri", "https://app.example:444/back?from=mcp", "redirect_uri"),
        ("code_challenge_method", "plain", "S256"),
        ("code_challenge", "", "S256"),
        ("response_type", "token", "response_type"),
        ("client_id", &app.id[..app.id.len() - 4], "not registered"),
        ("resource", "https://other.example/mcp", "resource"),
        ("resource", &gateway.url("/api"), "resource"),
        ("resource", &gateway.url("/mcp/absent"), "alice may use"),
    ] {
        let page = app.ask(&browser, &[(name, value)]).await;
        assert_eq!((page.status, page.location()), (400, None), "{name}={value}");
        assert_mentions(&page.text(), &[cause]);
    }
}

#[tokio::test]
async fn a_loopback_redirect_may_use_any_port_and_is_warned_of() {
    let gateway = Setup::new().start().await;
    let mut app = App::discover(&gateway, "/mcp", "").await;
    app.register(json!({"redirect_uris": ["http://localhost/back"]})).await;
    let browser = Browser::signed_in(&gateway, ALICE).await;
    let redirect = [("redirect_uri", "http://localhost:4711/back")];
    let page = app.ask(&browser, &redirect).await;
    assert_mentions(&page.text(), &["localhost", "a program on this computer"]);
    let tokens = app.redeem(&app.allow(&browser, &page).await, &redirect).await;
    assert_eq!(app.status(&tokens).await, 200);
}

#[tokio::test]
async fn registration_keeps_only_safe_redirects_and_is_bounded() {
    let gateway = Setup::new().table("[auth.oauth]\nredirect_schemes = ['notes']").start().await;
    let mut app = App::discover(&gateway, "/mcp", "").await;
    let offered = ["javascript:alert(1)", "http://app.example/", "notes://back"];
    let (_, kept) = app.register(json!({"redirect_uris": offered})).await;
    assert_eq!(kept["redirect_uris"], json!(["notes://back"]));
    for (metadata, error) in [
        (json!({"redirect_uris": offered[..2]}), "invalid_redirect_uri"),
        (json!({"redirect_uris": vec!["https://app.example/"; 200]}), "invalid_redirect_uri"),
        (json!({"redirect_uris": "https://app.example/"}), "invalid_client_metadata"),
        (json!({"client_name": "n".repeat(66_000)}), "invalid_request"),
    ] {
        let (status, body) = app.register(metadata).await;
        assert_eq!((status, &body["error"]), (400, &json!(error)));
    }
}

#[tokio::test]
async fn a_hostile_name_is_shown_as_text() {
    let gateway = Setup::new().start().await;
    let mut app = App::discover(&gateway, "/mcp", "").await;
    let name = "\"><script>x()</script>\u{202e}\u{1b}";
    app.register(json!({"client_name": name, "redirect_uris": [super::app::REDIRECT]})).await;
    let page = app.ask(&Browser::signed_in(&gateway, ALICE).await, &[]).await;
    assert!(!page.html.contains("<script>"), "{page:?}");
    assert_mentions(&page.text(), &["“\"><script>x()</script>”"]);
    assert_mentions(page.header("content-security-policy").unwrap(), &["frame-ancestors 'none'"]);
}

#[tokio::test]
async fn only_the_person_who_was_asked_can_allow_and_only_from_the_page() {
    let gateway = Setup::new().start().await;
    let app = App::registered(&gateway, "/mcp").await;
    let alice = Browser::signed_in(&gateway, ALICE).await;
    let page = app.ask(&alice, &[]).await;
    let (action, fields) = page.form("Allow");
    let fields: Vec<_> = fields.iter().map(|(name, value)| (&**name, &**value)).collect();
    for site in ["https://app.example", "http://127.0.0.1:1"] {
        assert_eq!(alice.post_from(site, action.as_str(), &fields).await.status, 403);
    }
    let bob = Browser::signed_in(&gateway, BOB).await;
    assert_eq!(bob.submit_once(&page, "Allow", &[]).await.status, 400);

    let back = alice.submit_once(&page, "Deny", &[]).await.location().unwrap();
    let said = ["from", "error", "state", "iss", "code"].map(|name| parameter(&back, name));
    let expected = [Some("mcp"), Some("access_denied"), Some(STATE), Some(&gateway.url("")), None];
    assert_eq!(said.each_ref().map(Option::as_deref), expected);
    assert_eq!(gateway.admin().get("/grants").await["grants"], json!([]));
}

#[tokio::test]
async fn a_person_can_switch_user_and_come_back_to_the_question() {
    let gateway = Setup::new().start().await;
    let app = App::registered(&gateway, "/mcp").await;
    let browser = Browser::signed_in(&gateway, ALICE).await;
    let sign_in = browser.submit(&app.ask(&browser, &[]).await, "someone else", &[]).await;
    let consent = browser.submit(&sign_in, "Sign in", &[("key", BOB)]).await;
    assert_mentions(&consent.text(), &["Notes", "bob"]);
}
