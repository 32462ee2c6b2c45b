//! What codes and tokens are good for, and for how long.

use testkit::{ADMIN, ALICE, Browser, HANDSHAKE, Request, Setup, SseClient, eventually};

use super::{
    LEAN,
    app::{App, VERIFIER, status_at, text},
};
use crate::audit::database;

#[tokio::test]
async fn a_token_works_only_at_its_endpoint() {
    let gateway = Setup::new().table(LEAN).start().await;
    for (own, other) in [("/mcp", "/mcp/lean"), ("/mcp/lean", "/mcp"), ("/mcp", "/sse")] {
        let app = App::registered(&gateway, own).await;
        let tokens = app.sign_in(&gateway, ADMIN).await;
        let token = &tokens["access_token"];
        // Before it is cached, and after.
        for (path, status) in [(other, 401), (own, 200), (other, 401)] {
            assert_eq!(status_at(&gateway.url(path), token).await, status, "{own} at {path}");
        }
        let api = gateway.api(text(token)).prepare_get("/keys");
        assert_eq!(api.refusal().await, "401 unauthorized");
        assert_eq!(status_at(&app.resource, &tokens["refresh_token"]).await, 401);
    }
}

#[tokio::test]
async fn a_token_for_sse_also_posts_its_messages() {
    let gateway = Setup::new().start().await;
    let app = App::registered(&gateway, "/sse").await;
    let tokens = app.sign_in(&gateway, ALICE).await;
    let mut client = SseClient::open(&app.resource, text(&tokens["access_token"])).await;
    assert_eq!(client.post(r#"{"jsonrpc":"2.0","id":7,"method":"ping"}"#).await.status, 202);
    assert_eq!(client.stream.reply().await["id"], 7);
}

#[tokio::test]
async fn a_code_needs_its_verifier_app_redirect_and_resource() {
    let gateway = Setup::new().table(LEAN).start().await;
    let (app, other) =
        (App::registered(&gateway, "/mcp").await, App::registered(&gateway, "/mcp").await);
    let code = app.code(&Browser::signed_in(&gateway, ALICE).await).await;
    for (name, value, error) in [
        ("code_verifier", &*VERIFIER.to_lowercase(), "invalid_grant"),
        ("code_verifier", "", "invalid_grant"),
        ("code", &code[..code.len() - 4], "invalid_grant"),
        ("client_id", &other.id, "invalid_grant"),
        ("redirect_uri", "https://app.example/", "invalid_grant"),
        ("resource", &gateway.url("/mcp/lean"), "invalid_target"),
        ("grant_type", "client_credentials", "unsupported_grant_type"),
    ] {
        assert_eq!(app.redeem(&code, &[(name, value)]).await["error"], error, "{name}");
    }
    assert_eq!(app.status(&app.redeem(&code, &[]).await).await, 200);
}

#[tokio::test]
async fn a_code_lapses_in_minutes_and_an_idle_grant_in_a_month() {
    let gateway = Setup::new().start().await;
    let app = App::registered(&gateway, "/mcp").await;
    let code = app.code(&Browser::signed_in(&gateway, ALICE).await).await;
    let tokens = app.sign_in(&gateway, ALICE).await;
    let mut database = database(&gateway).await;
    let mut age_by = async |minutes: i64| {
        let query = sqlx::query("UPDATE grants SET expires_at = expires_at - $1 * 60000");
        query.bind(minutes).execute(&mut database).await.unwrap();
    };
    age_by(2).await;
    assert_eq!(app.redeem(&code, &[]).await["error"], "invalid_grant");
    let tokens = app.refresh(&tokens).await;
    age_by(30 * 24 * 60).await;
    assert_eq!(app.refresh(&tokens).await["error"], "invalid_grant");
}

#[tokio::test]
async fn a_replayed_code_revokes_what_it_gave_even_with_a_grace() {
    for table in ["", super::grace::GRACE] {
        let gateway = Setup::new().table(table).start().await;
        let app = App::registered(&gateway, "/mcp").await;
        let code = app.code(&Browser::signed_in(&gateway, ALICE).await).await;
        let tokens = app.redeem(&code, &[]).await;
        assert_eq!(app.status(&tokens).await, 200);
        assert_eq!(app.redeem(&code, &[]).await["error"], "invalid_grant");
        assert_eq!(app.status(&tokens).await, 401);
        assert_eq!(app.refresh(&tokens).await["error"], "invalid_grant");
    }
}

#[tokio::test]
async fn a_reused_refresh_token_revokes_its_successor() {
    let gateway = Setup::new().start().await;
    let app = App::registered(&gateway, "/mcp").await;
    let first = app.sign_in(&gateway, ALICE).await;
    let second = app.refresh(&first).await;
    assert_eq!(app.status(&second).await, 200);
    assert_eq!(app.refresh(&first).await["error"], "invalid_grant");
    assert_eq!(app.status(&second).await, 401);
    assert_eq!(app.refresh(&second).await["error"], "invalid_grant");
}

#[tokio::test]
async fn of_refreshes_that_race_only_one_wins() {
    let gateway = Setup::new().start().await;
    let app = App::registered(&gateway, "/mcp").await;
    let tokens = app.sign_in(&gateway, ALICE).await;
    let answers = futures_util::future::join_all((0..8).map(|_| app.refresh(&tokens))).await;
    assert_eq!(answers.iter().filter(|answer| answer["error"].is_null()).count(), 1);
}

#[tokio::test]
async fn a_session_and_its_stream_outlive_a_token_but_not_its_grant() {
    let setup = Setup::new().table("[auth.oauth]\naccess_token_life = '3s'");
    let gateway = setup.start().await;
    let app = App::registered(&gateway, "/mcp").await;
    let first = app.sign_in(&gateway, ALICE).await;
    let client = gateway.client(text(&first["access_token"]), HANDSHAKE).await;
    let mut stream = client.changes().await;
    eventually("the token to expire", async || app.status(&first).await == 401).await;

    let second = app.refresh(&first).await;
    let ping = client.prepare("ping", "{}").key(text(&second["access_token"]));
    assert_eq!(ping.send().await.status, 200);
    let mock = testkit::Mock::http(HANDSHAKE);
    setup.server("a", &mock).save();
    gateway.admin().post("/reload", "{}").await;
    stream.expect("notifications/tools/list_changed").await;

    for token in ["unknown", text(&second["refresh_token"])] {
        let revoke = Request::form(text(&app.server["revocation_endpoint"]), &[("token", token)]);
        assert_eq!(revoke.send().await.status, 200);
    }
    stream.rest().await;
    assert_eq!(app.refresh(&second).await["error"], "invalid_grant");
}
