use super::*;

#[tokio::test]
async fn signing_in_leads_to_the_console_with_a_strict_policy_and_a_safe_cookie() {
    let gateway = Setup::new().start().await;
    let browser = Browser::new();
    let form = browser.get(&gateway.url("/")).await;
    let signed_in = browser.submit_once(&form, "Sign in", &[("key", ALICE)]).await;
    let cookie = signed_in.header("set-cookie").unwrap();
    assert_mentions(cookie, &["HttpOnly", "SameSite=Lax"]);
    assert!(!cookie.contains(ALICE));

    let page = browser.follow(signed_in).await;
    assert_eq!((page.url.path(), page.status), ("/console", 200));
    let policy = page.header("content-security-policy").unwrap();
    assert_mentions(
        policy,
        &["default-src 'none'", "script-src 'self';", "frame-ancestors 'none'"],
    );
    assert!(!policy.contains("unsafe"));
    let script = browser.get(&gateway.url("/assets/console/pages/tools.js")).await;
    assert_eq!(script.header("content-type"), Some("text/javascript; charset=utf-8"));
}

#[tokio::test]
async fn the_cookie_acts_only_from_the_gateways_own_pages() {
    let mock = Mock::http(HANDSHAKE);
    let gateway = gateway_with(&mock, "").await;
    let (browser, api) = (Browser::signed_in(&gateway, ALICE).await, gateway.api(""));
    let call = json!({"name": ECHO, "arguments": {}});
    for (path, body) in [("/call", call), ("/servers/a/disable", json!({"scope": "me"}))] {
        let post = || browser.own(api.prepare_post(path, &body));
        assert_eq!(post().refusal().await, "403 wrong_origin");
        // Another port of this machine passes the door, but is another site.
        for other in ["https://other.example", "http://localhost:1", "null"] {
            assert_eq!(post().header("origin", other).refusal().await, "403 wrong_origin");
        }
        post().header("origin", &gateway.url("")).json().await;
    }
    assert_eq!(mock.calls().len(), 1);
    let read = || browser.own(api.prepare_get("/keys"));
    assert_eq!(read().header("origin", "http://localhost:1").refusal().await, "403 wrong_origin");
    assert_eq!(read().json().await["keys"][0]["user"], "alice");
    assert_eq!(read().key(BOB).json().await["keys"][0]["user"], "bob");

    let at_mcp = gateway.unconnected("", STATELESS).prepare_call(ECHO, "{}");
    assert_eq!(browser.own(at_mcp).send().await.status, 401);
}

#[tokio::test]
async fn the_cookie_ends_with_its_key() {
    let gateway = Setup::new().start().await;
    let minted = gateway.api(ALICE).post("/keys", "{}").await;
    let browser = Browser::signed_in(&gateway, minted["key"].as_str().unwrap()).await;
    let read = || browser.own(gateway.get("/api/tools"));
    read().json().await;
    gateway.admin().post(&format!("/keys/{}/revoke", minted["id"].as_str().unwrap()), "{}").await;
    assert_eq!(read().refusal().await, "401 unauthorized");
    assert_eq!(browser.get(&gateway.url("/console")).await.url.path(), "/signin");
}

#[tokio::test]
async fn signing_out_ends_that_session_for_every_copy_and_for_good() {
    let gateway = Setup::new().start().await;
    let (browser, other) =
        (Browser::signed_in(&gateway, ADMIN).await, Browser::signed_in(&gateway, ADMIN).await);
    let copy = browser.copy();
    let mut events = copy.own(gateway.get("/api/events/servers")).send().await;
    assert_eq!(events.status, 200);
    browser.post_once(&gateway.url("/signout"), &[]).await;
    events.text().await;

    let assert_only_it_ended = async |gateway: &Gateway| {
        assert_eq!(copy.own(gateway.get("/api/keys")).refusal().await, "401 unauthorized");
        assert_eq!(copy.get(&gateway.url("/connect")).await.url.path(), "/signin");
        other.own(gateway.get("/api/keys")).json().await;
    };
    assert_only_it_ended(&gateway).await;
    assert_only_it_ended(&gateway.restart().await).await;
}

#[tokio::test]
async fn no_number_of_later_sign_outs_brings_a_session_back() {
    let gateway = Setup::new().start().await;
    let (bob, first) =
        (Browser::signed_in(&gateway, BOB).await, Browser::signed_in(&gateway, ALICE).await);
    let (copy, sign_out) = (first.copy(), gateway.url("/signout"));
    first.post_once(&sign_out, &[]).await;
    for _ in 0..101 {
        Browser::signed_in(&gateway, ALICE).await.post_once(&sign_out, &[]).await;
    }
    let rows = sqlx::query_scalar::<_, i64>("SELECT COUNT(*) FROM sign_outs");
    assert_eq!(rows.fetch_one(&mut crate::audit::database(&gateway).await).await.unwrap(), 100);

    let (newest, gateway) = (Browser::signed_in(&gateway, ALICE).await, gateway.restart().await);
    for (browser, status) in [(copy, 401), (bob, 200), (newest, 200)] {
        assert_eq!(browser.own(gateway.get("/api/keys")).send().await.status, status);
    }
}

#[tokio::test]
async fn the_cookie_opens_no_part_of_the_api_without_its_own_secret() {
    let gateway = Setup::new().start().await;
    let admin = Browser::signed_in(&gateway, ADMIN).await;
    let again = Browser::signed_in(&gateway, ADMIN).await;
    let reads = ["/keys", "/audit.csv", "/events/servers", "/events/approvals"];
    let requests = || {
        let api = gateway.api("");
        let mint = api.prepare_post("/keys", "{}").header("origin", &gateway.url(""));
        reads.map(|path| api.prepare_get(path)).into_iter().chain([mint])
    };
    for request in requests() {
        assert_eq!(admin.with_cookies(request).refusal().await, "401 unauthorized");
    }
    for request in requests() {
        assert_eq!(admin.with_cookies(again.own(request)).refusal().await, "401 unauthorized");
    }
    for request in requests() {
        assert_eq!(admin.own(request).without("cookie").refusal().await, "401 unauthorized");
    }
    for request in requests() {
        assert_eq!(admin.own(request).send().await.status, 200);
    }
}

#[tokio::test]
async fn the_cookie_alone_gets_the_same_page_as_a_made_up_one() {
    let gateway = Setup::new().table("[auth]\nanonymous = true").start().await;
    let browser = Browser::signed_in(&gateway, ALICE).await;
    for path in [
        "/console",
        "/connect",
        "/connect/a",
        "/oauth/authorize",
        "/oauth/callback?state=a&code=b",
        "/signin",
        "/signin/callback",
    ] {
        let mut copied = browser.with_cookies(gateway.get(path)).send().await;
        let mut made_up = gateway.get(path).header("cookie", "trunkline-session=x").send().await;
        assert_eq!(copied.header("set-cookie"), None);
        assert_eq!(copied.text().await, made_up.text().await, "{path}");
    }
}

#[tokio::test]
async fn a_console_whose_session_has_ended_does_not_become_the_anonymous_user() {
    let gateway = Setup::new().table("[auth]\nanonymous = true").start().await;
    let browser = Browser::signed_in(&gateway, ALICE).await;
    let lapsed = |path| browser.own(gateway.get(path)).without("cookie");
    assert_eq!(lapsed("/api/tools").refusal().await, "401 unauthorized");
    assert_mentions(&lapsed("/console").send().await.text().await, &[r#"data-secret="""#]);
}

#[tokio::test]
async fn a_form_that_is_too_large_is_told_so() {
    let gateway = Setup::new().start().await;
    let key = "k".repeat(64 << 10);
    let page = Browser::new().post_once(&gateway.url("/signin"), &[("key", &key)]).await;
    assert_eq!(page.status, 413);
    assert_mentions(&page.text(), &["64 KiB"]);
}
