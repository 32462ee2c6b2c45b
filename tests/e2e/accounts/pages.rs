use super::*;

#[tokio::test]
async fn the_pages_show_each_state_and_never_a_secret() {
    let mock = Mock::http(HANDSHAKE);
    let gateway = setup_for(&mock).server("open", &Mock::http(HANDSHAKE)).start().await;
    let browser = Browser::signed_in(&gateway, ALICE).await;
    let list = async || browser.get(&gateway.url("/connect")).await.text();
    assert_mentions(&list().await, &["a not connected", "Signed in as alice"]);
    assert!(!list().await.contains("open"));

    for bad in [" ", "two\nlines"] {
        let page = enter(&gateway, ALICE, "a", bad).await;
        assert_eq!(page.status, 400);
        assert_mentions(&page.text(), &["Nothing was saved", "TOKEN"]);
    }
    mock.go_down();
    assert_mentions(&enter(&gateway, ALICE, "a", ALICES).await.text(), &["not working"]);
    mock.come_up();
    let page = enter(&gateway, ALICE, "a", &format!(" {ALICES}\n")).await;
    assert!(!page.html.contains(ALICES));
    assert_eq!(mock.receives("initialize").await.header("x-token"), Some(ALICES));
    assert_mentions(&list().await, &["a connected"]);
    assert_mentions(&browser.submit(&page, "Disconnect", &[]).await.text(), &["a not connected"]);

    let rows = gateway.run(&["audit", "--json"]).await.stdout;
    assert_mentions(&rows, &[r#""/connect/a""#, "/connect/a/disconnect", "alice", "bad_request"]);
}

#[tokio::test]
async fn a_form_from_another_site_or_a_stranger_changes_nothing() {
    let gateway = setup_for(&Mock::http(HANDSHAKE)).start().await;
    let (url, typed) = (gateway.url("/connect/a"), [("TOKEN", BOBS)]);
    let alice = Browser::signed_in(&gateway, ALICE).await;
    assert_eq!(alice.post_from("http://localhost:1", &url, &typed).await.status, 403);
    assert_eq!(Browser::new().post_once(&url, &typed).await.location().unwrap().path(), "/signin");
    let copied = testkit::Request::form(&url, &typed).header("origin", &gateway.url(""));
    let answer = alice.with_cookies(copied).send().await;
    assert_mentions(answer.header("location").unwrap(), &["/signin"]);
    assert_eq!(account(&gateway, ALICE).await["state"], "not_connected");
}

#[tokio::test]
async fn the_anonymous_user_connects_without_signing_in() {
    let mock = telling(&Mock::http(HANDSHAKE));
    let gateway = setup_for(&mock).table("[auth]\nanonymous = true").start().await;
    let accounts = gateway.get("/api/accounts").json().await;
    let browser = Browser::new();
    let page = browser.get(accounts["accounts"][0]["link"].as_str().unwrap()).await;
    browser.submit(&page, "Save", &[("TOKEN", BOBS)]).await;
    let call = gateway.unconnected("", STATELESS).prepare_call("mcp__a__token", "{}");
    assert_eq!(call.without("authorization").send().await.reply().await.text(), BOBS);
    assert_eq!(tools(&gateway, ALICE).await, [CONNECT]);
}

#[tokio::test]
async fn servers_at_one_url_keep_each_others_secrets() {
    let mock = Mock::http(HANDSHAKE);
    let other = r#"headers = { X-Other = "${secret:OTHER}" }"#;
    let gateway = setup_for(&mock).server_with("b", &mock, other).start().await;
    connect(&gateway, ALICE, ALICES).await;
    let browser = Browser::signed_in(&gateway, ALICE).await;
    browser.post_once(&gateway.url("/connect/b"), &[("OTHER", BOBS)]).await;
    assert_eq!(tools(&gateway, ALICE).await, [ECHO, "mcp__b__echo"]);
}

#[tokio::test]
async fn a_form_works_only_for_the_person_it_was_shown_to() {
    let gateway = setup_for(&Mock::http(HANDSHAKE)).table("[auth]\nanonymous = true").start().await;
    let alices = enter(&gateway, ALICE, "a", ALICES).await;
    // As after her session has ended, and after Bob has signed in from another tab.
    for browser in [Browser::new(), Browser::signed_in(&gateway, BOB).await] {
        for button in ["Save", "Disconnect"] {
            assert_eq!(browser.submit(&alices, button, &[("TOKEN", ALICES)]).await.status, 403);
        }
    }
    assert_eq!(account(&gateway, BOB).await["state"], "not_connected");
    assert_eq!(gateway.get("/api/accounts").json().await["accounts"][0]["state"], "not_connected");
}
