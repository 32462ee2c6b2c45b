use testkit::Transport;

use super::*;

#[tokio::test]
async fn each_person_calls_with_their_own_token_before_and_after_a_restart() {
    for server in
        [Mock::http(STATELESS), Mock::http(HANDSHAKE), Mock::new(Transport::Sse, HANDSHAKE)]
    {
        let authority = Authority::new();
        let gateway = Setup::new().server("a", &authority.guard(&server)).start().await;
        connect(&gateway, &authority, ALICE, "ann").await;
        assert_eq!(tools(&gateway, BOB).await, ["mcp__a__connect"]);
        connect(&gateway, &authority, BOB, "ben").await;
        let both = async |gateway| {
            [call(gateway, ALICE, WHOAMI).await.text(), call(gateway, BOB, WHOAMI).await.text()]
        };
        assert_eq!(both(&gateway).await, ["ann", "ben"]);
        gateway.stop().await;
        let restarted = gateway.setup.start().await;
        assert_eq!(both(&restarted).await, ["ann", "ben"]);

        assert_eq!(authority.state().registrations, 1);
        let sent = format!("{:?}", server.http_requests.all());
        assert!(!sent.contains(ALICE) && !gateway.log().contains("minted-"));
    }
}

#[tokio::test]
async fn a_server_that_asks_only_when_a_tool_is_called_is_noticed_and_remembered() {
    let authority = Authority::new();
    let server =
        authority.guard_only(&Mock::http(HANDSHAKE), |it| it.body.method() == "tools/call");
    let gateway = Setup::new().server("a", &server).start().await;
    assert_mentions(&call(&gateway, ALICE, WHOAMI).await.failure(), &["/connect/a?for="]);
    let gateway = gateway.restart().await;
    assert_eq!(tools(&gateway, ALICE).await, ["mcp__a__connect"]);
    connect(&gateway, &authority, ALICE, "ann").await;
    assert_eq!(call(&gateway, ALICE, WHOAMI).await.text(), "ann");
}

#[tokio::test]
async fn a_401_is_only_a_failure_with_a_header_without_metadata_or_with_oauth_off() {
    let (guarded, keyed) = (Authority::new().guard(&Mock::http(HANDSHAKE)), Mock::http(HANDSHAKE));
    keyed.on_http(|_| async { Some(HttpReply::status(401).header("www-authenticate", "Bearer")) });
    let setup = Setup::new()
        .server_with("a", &guarded, "headers = { Authorization = 'Bearer wrong' }")
        .server_with("b", &guarded, "oauth.grant = 'none'")
        .server("c", &keyed);
    let gateway = setup.start().await;
    for name in ["a", "b", "c"] {
        assert_mentions(
            &gateway.admin().sees_state(name, "failed").await.to_string(),
            &["HTTP 401"],
        );
    }
    assert!(tools(&gateway, ALICE).await.is_empty());
}

#[tokio::test]
async fn a_callback_works_once_and_only_for_the_person_who_began() {
    let authority = Authority::new();
    let gateway = Setup::new().server("a", &authority.guard(&Mock::http(STATELESS))).start().await;
    let (alice, bob) =
        (Browser::signed_in(&gateway, ALICE).await, Browser::signed_in(&gateway, BOB).await);
    let there = alice.post_once(&gateway.url("/connect/a/oauth"), &[]).await.location().unwrap();
    let back = bob.get_once(there.as_str()).await.location().unwrap();

    assert_mentions(&bob.get(back.as_str()).await.text(), &["somebody else began it"]);
    assert_eq!(Browser::new().get(back.as_str()).await.url.path(), "/signin");
    let elsewhere = back.as_str().replace("iss=http", "iss=https");
    assert_mentions(&alice.get(&elsewhere).await.text(), &["expected the authorization server"]);
    assert!(authority.state().grants.is_empty());

    assert_mentions(&alice.get(back.as_str()).await.text(), &["Connected."]);
    assert_mentions(&alice.get(back.as_str()).await.text(), &["invalid_grant"]);
    assert_eq!(tools(&gateway, BOB).await, ["mcp__a__connect"]);
}

#[tokio::test]
async fn unfit_metadata_is_refused_with_its_cause() {
    let authority = Authority::new();
    let gateway = Setup::new().server("a", &authority.guard(&Mock::http(STATELESS))).start().await;
    for (metadata, cause) in [
        (json!({"code_challenge_methods_supported": null}), "PKCE"),
        (json!({"authorization_endpoint": "javascript:1"}), "not an https URL"),
        (json!({"registration_endpoint": null}), "oauth.client_id"),
    ] {
        authority.state().metadata = metadata;
        assert_mentions(&sign_in(&gateway, ALICE).await.text(), &[cause]);
    }
    assert!(authority.state().sign_ins.is_empty());
}

#[tokio::test]
async fn the_operators_secret_does_not_follow_a_server_to_another_issuer() {
    let (first, second, server) = (Authority::new(), Authority::new(), Mock::http(STATELESS));
    let client = "oauth = { client_id = 'ours', client_secret = 'our-secret' }";
    let gateway = Setup::new().server_with("a", &first.guard(&server), client).start().await;
    connect(&gateway, &first, ALICE, "ann").await;
    second.guard(&server);
    assert_mentions(&sign_in(&gateway, BOB).await.text(), &["first used at", "oauth.issuer"]);
    assert!(second.state().sign_ins.is_empty());
}

#[tokio::test]
async fn a_gateway_with_an_https_url_is_its_own_client_id() {
    let authority = Authority::new();
    authority.state().metadata = json!({"client_id_metadata_document_supported": true});
    let setup = Setup::new().server("a", &authority.guard(&Mock::http(STATELESS)));
    let gateway = setup.setting("public_url = 'https://gateway.test'").start().await;
    let document = gateway.get("/oauth/client.json").json().await;
    assert_eq!(document["client_id"], "https://gateway.test/oauth/client.json");

    let browser = Browser::new();
    let post = async |path, form| {
        browser.post_from("https://gateway.test", &gateway.url(path), form).await
    };
    post("/signin", &[("key", ALICE)]).await;
    browser.get_once(post("/connect/a/oauth", &[]).await.location().unwrap().as_str()).await;
    let asked = authority.state().sign_ins[0].clone();
    assert_eq!(document["client_id"], asked["client_id"]);
    assert_eq!(document["redirect_uris"], json!([asked["redirect_uri"]]));
}

#[tokio::test]
async fn check_says_that_a_server_needs_sign_in() {
    let server = Authority::new().guard(&Mock::http(STATELESS));
    let setup = Setup::new().server("a", &server);
    setup.save();
    let output = setup.run(&["check"]).await;
    assert_mentions(&output.stdout, &["OAuth", "/connect"]);
    assert!(!output.stdout.contains("401"));
}
