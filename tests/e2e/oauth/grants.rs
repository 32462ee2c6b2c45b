//! A person's connected apps, and what ends them.

use serde_json::json;
use testkit::{ALICE, BOB, ERAS, Gateway, Setup};

use super::app::{App, text};
use crate::audit;

async fn users(gateway: &Gateway, key: &str) -> Vec<String> {
    let list = gateway.api(key).get("/grants").await;
    audit::words(list["grants"].as_array().unwrap(), "user app endpoint returns_to")
}

#[tokio::test]
async fn a_person_lists_and_revokes_only_their_own_apps() {
    let gateway = Setup::new().start().await;
    let app = App::registered(&gateway, "/mcp").await;
    let (alice, bob) = (app.sign_in(&gateway, ALICE).await, app.sign_in(&gateway, BOB).await);
    let mut stream = gateway.client(text(&alice["access_token"]), ERAS[0]).await.changes().await;
    assert_eq!(users(&gateway, BOB).await, ["bob Notes /mcp app.example"]);
    let all = gateway.admin().get("/grants").await;
    let revoke = |at: usize| format!("/grants/{}/revoke", text(&all["grants"][at]["id"]));
    assert_eq!(
        gateway.api(BOB).prepare_post(&revoke(0), "{}").refusal().await,
        "404 unknown_grant"
    );

    gateway.api(ALICE).post(&revoke(0), "{}").await;
    stream.rest().await;
    assert_eq!((app.status(&alice).await, app.status(&bob).await), (401, 200));
    gateway.admin().post(&revoke(1), "{}").await;
    assert_eq!(app.status(&bob).await, 401);
    let mut rows = audit::words(&audit::rows(&gateway, "").await, "method user detail");
    rows.retain(|row| row.starts_with("REVOKE"));
    assert_eq!(rows, ["REVOKE alice by_person", "REVOKE bob by_person"]);
}

#[tokio::test]
async fn the_end_of_a_key_ends_its_grants_and_their_streams() {
    let gateway = Setup::new().start().await;
    let app = App::registered(&gateway, "/mcp").await;
    for (era, expires) in ERAS.into_iter().zip([None, Some("4s")]) {
        let key = gateway.api(ALICE).post("/keys", json!({"expires": expires})).await;
        let tokens = app.sign_in(&gateway, text(&key["key"])).await;
        let mut stream = gateway.client(text(&tokens["access_token"]), era).await.changes().await;
        if expires.is_none() {
            gateway.admin().post(&format!("/keys/{}/revoke", text(&key["id"])), "{}").await;
        }
        stream.rest().await;
        assert_eq!(app.status(&tokens).await, 401);
        assert_eq!(app.refresh(&tokens).await["error"], "invalid_grant");
    }
    assert_eq!(gateway.admin().get("/grants").await["grants"][0]["active"], false);
}

#[tokio::test]
async fn registrations_and_tokens_survive_a_restart() {
    let gateway = Setup::new().start().await;
    let app = App::registered(&gateway, "/mcp").await;
    let tokens = app.sign_in(&gateway, ALICE).await;
    let gateway = gateway.restart().await;
    let app = App::discover(&gateway, "/mcp", &app.id).await;
    for tokens in [app.sign_in(&gateway, BOB).await, app.refresh(&tokens).await, tokens] {
        assert_eq!(app.status(&tokens).await, 200);
    }
}

#[tokio::test]
async fn one_app_too_many_ends_the_least_recently_refreshed() {
    let gateway = Setup::new().table("[auth.oauth]\ngrants_per_user = 2").start().await;
    let app = App::registered(&gateway, "/mcp").await;
    let bobs = app.sign_in(&gateway, BOB).await;
    let (first, second) = (app.sign_in(&gateway, ALICE).await, app.sign_in(&gateway, ALICE).await);
    assert_eq!(app.status(&second).await, 200);
    let (first, third) = (app.refresh(&first).await, app.sign_in(&gateway, ALICE).await);
    for (tokens, status) in [(bobs, 200), (first, 200), (second, 401), (third, 200)] {
        assert_eq!(app.status(&tokens).await, status);
    }
}

#[tokio::test]
async fn a_grant_does_not_follow_its_key_to_another_user() {
    let gateway = Setup::new().start().await;
    let app = App::registered(&gateway, "/mcp").await;
    let tokens = app.sign_in(&gateway, BOB).await;
    assert_eq!(app.status(&tokens).await, 200);
    gateway.setup.write("gateway.toml", gateway.setup.text().replace("\"bob\"", "\"carol\""));
    gateway.admin().post("/reload", "{}").await;
    assert_eq!(app.status(&tokens).await, 401);
}

#[tokio::test]
async fn the_cookie_that_an_app_on_the_gateways_host_is_sent_lets_it_allow_no_other() {
    let gateway = Setup::new().start().await;
    let app = App::registered(&gateway, "/mcp").await;
    let browser = testkit::Browser::signed_in(&gateway, ALICE).await;
    let consent = app.ask(&browser, &[]).await;
    let asking = testkit::Request::new("GET", consent.url.as_str());
    assert!(!browser.with_cookies(asking).send().await.text().await.contains("question"));

    let (action, fields) = consent.form("Allow");
    let fields: Vec<_> = fields.iter().map(|(name, value)| (&**name, &**value)).collect();
    let allow = testkit::Request::form(action.as_str(), &fields).header("origin", &gateway.url(""));
    let answer = browser.with_cookies(allow).send().await;
    assert!(answer.header("location").unwrap().starts_with(&gateway.url("/signin")));
    assert_eq!(gateway.admin().get("/grants").await["grants"], json!([]));
    app.allow(&browser, &consent).await;
}

#[tokio::test]
async fn the_api_says_that_an_access_token_is_no_key() {
    let gateway = Setup::new().start().await;
    let tokens = App::registered(&gateway, "/mcp").await.sign_in(&gateway, ALICE).await;
    for token in [text(&tokens["access_token"]), "eyJhbGciOiJSUzI1NiJ9.e30.c2ln"] {
        let mut refusal = gateway.api(token).prepare_post("/keys", "{}").send().await;
        assert_eq!(refusal.status, 401);
        crate::assert_mentions(&refusal.text().await, &["only at an MCP endpoint"]);
    }
}

#[tokio::test]
async fn the_gateways_own_tokens_are_redacted_like_its_keys() {
    let setup = Setup::new().server("a", &testkit::Mock::http(ERAS[0]));
    let gateway = setup.table("[audit]\narguments = true").start().await;
    let tokens = App::registered(&gateway, "/mcp").await.sign_in(&gateway, ALICE).await;
    let pasted = format!("{} {}", text(&tokens["access_token"]), text(&tokens["refresh_token"]));
    let client = gateway.client(ALICE, ERAS[0]).await;
    client.call("mcp__a__echo", json!({"note": pasted})).await.result();
    let rows = json!(audit::rows(&gateway, "").await).to_string();
    assert!(rows.contains("[redacted] [redacted]") && !rows.contains("tlr_"), "{rows}");
}
