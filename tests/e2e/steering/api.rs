//! Who may use the API, and what it refuses.

use serde_json::json;
use testkit::{ALICE, BOB, HANDSHAKE, Mock, Setup};

use super::crashing_server;

#[tokio::test]
async fn every_path_checks_host_origin_and_key() {
    let gateway = Setup::new().start().await;
    let admin = gateway.admin();
    let gets = ["/servers", "/events/servers", "/nothing", "/reload"].map(|p| admin.prepare_get(p));
    for request in gets.into_iter().chain([admin.prepare_post("/reload", "{}")]) {
        let with = |name, value| request.clone().header(name, value).refusal();
        assert_eq!(with("host", "other.test").await, "403 wrong_host");
        assert_eq!(with("origin", "https://other.test").await, "403 wrong_origin");
        assert_eq!(with("authorization", "Bearer wrong").await, "401 unauthorized");
        let response = request.without("authorization").send().await;
        assert_eq!((response.status, response.header("www-authenticate")), (401, Some("Bearer")));
        assert_eq!(response.header("cache-control"), Some("no-store"));
    }
}

#[tokio::test]
async fn a_bad_request_is_refused_and_changes_nothing() {
    let gateway = Setup::new().server("a", &Mock::stdio(HANDSHAKE)).start().await;
    let admin = gateway.admin();
    let disable = |body: &str| admin.prepare_post("/servers/a/disable", body);
    for (request, refusal) in [
        (disable(""), "400 bad_request"),
        (disable(r#"{"scop":"me"}"#), "400 bad_request"),
        (disable(r#"{"scope":"mine"}"#), "400 bad_request"),
        (disable(r#"{"scope":{"user":""}}"#), "400 bad_request"),
        (disable(r#"{"scope":{"profile":"none"}}"#), "404 unknown_profile"),
        (disable(r#"{"scope":"me","save":true}"#), "400 not_savable"),
        (disable("{}").header("content-type", "text/plain"), "415 not_json"),
        (disable(&format!("{{}}{}", " ".repeat(64 << 10))), "413 too_large"),
        (admin.prepare_post("/servers/a/approve", r#"{"digest":""}"#), "409 needs_no_approval"),
        (admin.prepare_get("/servers/a/disable"), "405 wrong_method"),
        (admin.prepare_get("/servers/%ff"), "400 bad_request"),
        (admin.prepare_get("/servers/b/logs"), "404 unknown_server"),
        (admin.prepare_get("/nothing"), "404 not_found"),
    ] {
        assert_eq!(request.refusal().await, refusal);
    }
    assert_eq!(admin.server("a").await["vetoes"], json!([]));
}

#[tokio::test]
async fn a_user_or_an_anonymous_caller_may_switch_only_for_themselves() {
    let setup = Setup::new().table("[auth]\nanonymous = true\n[profiles.lean]");
    let gateway = setup.server("a", &Mock::stdio(HANDSHAKE)).start().await;
    let alice = gateway.api(ALICE);
    let mut requests = vec![
        alice.prepare_get("/servers/a/logs"),
        alice.prepare_post("/servers/a/restart", "{}"),
        alice.prepare_post("/servers/a/approve", r#"{"digest":""}"#),
        alice.prepare_post("/reload", "{}"),
    ];
    for scope in [json!("global"), json!({"profile": "lean"}), json!({"user": "bob"})] {
        let paths = ["/servers/a/enable", "/servers/a/disable"];
        requests.extend(paths.map(|path| alice.prepare_post(path, json!({"scope": scope}))));
    }
    for request in requests {
        assert_eq!(request.clone().refusal().await, "403 not_admin");
        assert_eq!(request.without("authorization").refusal().await, "403 not_admin");
    }
    let off = alice.steer("disable", "a", r#"{"scope":"me"}"#).await;
    assert_eq!((&off["vetoes"], &off["tools"]), (&json!([{"user": "alice"}]), &json!([])));
    let on = alice.steer("enable", "a", r#"{"scope":{"user":"alice"}}"#).await;
    assert_eq!((&on["vetoes"], &on["tools"]), (&json!([]), &json!(["mcp__a__echo"])));
}

#[tokio::test]
async fn a_user_sees_no_stderr_paths_errors_or_vetoes_of_others() {
    let setup = Setup::new().server("a", &crashing_server("private words"));
    let gateway = setup.clone().server("gone", &Mock::stdio(HANDSHAKE)).start().await;
    let (admin, alice) = (gateway.admin(), gateway.api(ALICE));
    for name in ["a", "gone"] {
        gateway.api(BOB).steer("disable", name, r#"{"scope":"me"}"#).await;
    }
    setup.save();
    admin.post("/reload", "{}").await;
    setup.write("gateway.toml", "misspelt = 1");
    let whole = admin.sees("the error", |status| status["reload_error"].is_string()).await;

    let streamed = alice.prepare_get("/events/servers").send().await.next().await.unwrap();
    let seen = json!([alice.get("/servers").await, alice.server("a").await, *streamed]);
    assert_eq!(seen[1]["state"], "failed");
    for private in ["private words", "gateway.toml", "misspelt", "bob", "gone"] {
        assert!(whole.to_string().contains(private), "{private} in {whole}");
        assert!(!seen.to_string().contains(private), "{private} in {seen}");
    }
}
