//! How an app finds where to sign in.

use testkit::{ALICE, Browser, Request, Setup};

use super::{
    LEAN,
    app::{App, answer},
};

#[tokio::test]
async fn every_endpoint_has_metadata_whether_or_not_its_profile_exists() {
    let gateway = Setup::new().table(LEAN).start().await;
    for path in ["/mcp", "/mcp/", "/mcp/lean", "/mcp/absent", "/sse", "/sse/lean"] {
        let app = App::discover(&gateway, path, "").await;
        assert_eq!(app.server["code_challenge_methods_supported"][0], "S256");
    }
    assert_eq!(gateway.get("/.well-known/oauth-protected-resource/api").send().await.status, 404);
}

#[tokio::test]
async fn a_public_url_with_a_path_is_in_every_link() {
    let gateway = Setup::new().setting("public_url = 'https://example.com/gw'").start().await;
    let refusal = gateway.get("/mcp").key("wrong").send().await;
    let path = "/.well-known/oauth-protected-resource/gw/mcp";
    let challenge = format!(
        r#"Bearer error="invalid_token", resource_metadata="https://example.com/gw{path}""#
    );
    assert_eq!(refusal.header("www-authenticate").unwrap(), challenge);
    let metadata = gateway.get(path).json().await;
    assert_eq!(metadata["resource"], "https://example.com/gw/mcp");
    assert_eq!(metadata["authorization_servers"][0], "https://example.com/gw");
    let server = gateway.get("/.well-known/oauth-authorization-server/gw").json().await;
    assert_eq!(server["token_endpoint"], "https://example.com/gw/oauth/token");
}

#[tokio::test]
async fn pages_of_any_origin_may_call_but_only_by_our_host() {
    let gateway = Setup::new().start().await;
    let metadata = "/.well-known/oauth-authorization-server";
    for (method, path, status) in
        [("OPTIONS", "/oauth/register", 204), ("POST", "/oauth/token", 400), ("GET", metadata, 200)]
    {
        let request = Request::new(method, &gateway.url(path));
        let response = request.clone().header("origin", "https://app.example").send().await;
        let allowed = response.header("access-control-allow-origin");
        assert_eq!((response.status, allowed), (status, Some("*")), "{path}");
        assert_eq!(answer(request.header("host", "other.example")).await.0, 403);
    }
}

#[tokio::test]
async fn switching_the_server_off_ends_its_routes_and_tokens() {
    let gateway = Setup::new().start().await;
    let app = App::registered(&gateway, "/mcp").await;
    let tokens = app.sign_in(&gateway, ALICE).await;
    assert_eq!(app.status(&tokens).await, 200);

    gateway.setup.clone().table("[auth.oauth]\nenabled = false").save();
    gateway.admin().post("/reload", "{}").await;
    assert_eq!(app.status(&tokens).await, 401);
    assert_eq!(gateway.get("/mcp").send().await.header("www-authenticate"), Some("Bearer"));
    for name in ["oauth-authorization-server", "oauth-protected-resource/mcp"] {
        assert_eq!(gateway.get(&format!("/.well-known/{name}")).send().await.status, 404);
    }
    assert_eq!(Request::form(&gateway.url("/oauth/token"), &[]).send().await.status, 404);
    assert_eq!(app.ask(&Browser::signed_in(&gateway, ALICE).await, &[]).await.status, 400);
}
