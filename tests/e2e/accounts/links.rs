//! How an app sends a person to connect.

use testkit::{Client, Revision};

use super::*;

async fn showing_links(gateway: &Gateway, era: Revision) -> Client {
    gateway.unconnected(ALICE, era).capable_of(json!({"elicitation": {"url": {}}})).connect().await
}

fn link_in(text: &str) -> &str {
    text.split(' ').find(|word| word.starts_with("http")).unwrap()
}

/// Opens a link in a fresh browser, as Alice.
async fn follow(link: &str, secret: &str) -> Page {
    let browser = Browser::new();
    let page = browser.submit(&browser.get(link).await, "Sign in", &[("key", ALICE)]).await;
    browser.submit(&page, "Save", &[("TOKEN", secret)]).await
}

#[tokio::test]
async fn an_app_that_cannot_show_a_link_is_given_it_in_an_error() {
    for era in ERAS {
        let gateway = setup_for(&Mock::http(HANDSHAKE)).start().await;
        let alice = gateway.client(ALICE, era).await;
        let failure = alice.call(CONNECT, "{}").await.failure();
        assert_mentions(&follow(link_in(&failure), ALICES).await.text(), &["Connected."]);
        assert_eq!(alice.call(ECHO, "{}").await.text(), "{}");
    }
}

#[tokio::test]
async fn a_handshake_client_is_asked_and_told_when_the_server_has_accepted() {
    let mock = Mock::http(HANDSHAKE);
    refuse(&mock, BOBS);
    let gateway = setup_for(&mock).start().await;
    let alice = showing_links(&gateway, HANDSHAKE).await;
    let mut changes = alice.changes().await;
    let mut call = alice.prepare_call(CONNECT, "{}").send().await;
    let question = call.expect("elicitation/create").await;
    assert_eq!(question["params"]["mode"], "url");
    alice.answer(&question, json!({"action": "accept"})).await;

    let link = question["params"]["url"].as_str().unwrap();
    assert_mentions(&follow(link, BOBS).await.text(), &["refused"]);
    assert!(gateway.admin().server("a").await["details"]["last_error"].is_object());
    let calls = gateway.admin().get("/audit").await.to_string();
    assert!(!calls.contains("tools/call"), "the call still waits: {calls}");
    follow(link, ALICES).await;
    assert_mentions(&call.reply().await.text(), &["Connected"]);
    let done = changes.expect("notifications/elicitation/complete").await;
    assert_eq!(done["params"]["elicitationId"], question["params"]["elicitationId"]);
}

#[tokio::test]
async fn a_stateless_client_is_asked_and_calls_again() {
    let gateway = setup_for(&Mock::http(HANDSHAKE)).start().await;
    let alice = showing_links(&gateway, STATELESS).await;
    let asked = alice.call(CONNECT, "{}").await;
    let (key, question) =
        asked.result()["inputRequests"].as_object().unwrap().iter().next().unwrap();
    assert_eq!(question["params"].get("elicitationId"), None);
    follow(question["params"]["url"].as_str().unwrap(), ALICES).await;
    let again = json!({
        "name": CONNECT,
        "arguments": {},
        "inputResponses": {key: {"action": "accept"}},
        "requestState": asked.result()["requestState"],
    });
    assert_mentions(&alice.request("tools/call", again).await.text(), &["Connected"]);
}

#[tokio::test]
async fn a_person_who_declines_is_not_waited_for() {
    let gateway = setup_for(&Mock::http(HANDSHAKE)).start().await;
    for era in ERAS {
        let (alice, params) = (showing_links(&gateway, era).await, json!({"name": CONNECT}));
        let reply = alice.request_answering("tools/call", params, |_| json!({"action": "decline"}));
        assert_mentions(&reply.await.failure(), &["is not connected", "/connect/a"]);
    }
}

#[tokio::test]
async fn a_lapsed_secret_gives_the_link_and_the_call_runs_once_with_the_new_one() {
    for (server_era, era) in ERAS.into_iter().flat_map(|it| ERAS.map(|era| (it, era))) {
        let mock = telling(&Mock::http(server_era));
        let gateway = setup_for(&mock).start().await;
        connect(&gateway, ALICE, ALICES).await;
        refuse(&mock, ALICES);
        let failure = gateway.client(ALICE, era).await.call(ECHO, "{}").await.failure();
        assert_mentions(&failure, &["connected again", "/connect/a?for="]);
        assert_eq!(account(&gateway, ALICE).await["state"], "refused");

        let (alice, params) =
            (showing_links(&gateway, era).await, json!({"name": "mcp__a__token"}));
        let reply = alice.request_answering("tools/call", params, |question| {
            let link = question["params"]["url"].as_str().unwrap().to_owned();
            tokio::spawn(async move { follow(&link, BOBS).await });
            json!({"action": "accept"})
        });
        assert_eq!(reply.await.text(), BOBS);
        assert_eq!(mock.calls().len(), 1);
        assert_eq!(account(&gateway, ALICE).await["state"], "connected");
    }
}

#[tokio::test]
async fn a_secret_that_lapsed_while_the_gateway_was_down_brings_the_connect_tool_back() {
    let mock = Mock::http(HANDSHAKE);
    let gateway = setup_for(&mock).start().await;
    connect(&gateway, ALICE, ALICES).await;
    refuse(&mock, ALICES);
    let gateway = gateway.restart().await;
    let alice = gateway.client(ALICE, HANDSHAKE).await;
    assert_eq!(alice.tool_names().await, [CONNECT]);
    follow(link_in(&alice.call(CONNECT, "{}").await.failure()), BOBS).await;
    assert_eq!(alice.tool_names().await, [ECHO]);
}

#[tokio::test]
async fn another_users_link_is_refused_until_they_sign_in() {
    let gateway = setup_for(&Mock::http(HANDSHAKE)).start().await;
    let link = account(&gateway, ALICE).await["link"].as_str().unwrap().to_owned();
    let browser = Browser::signed_in(&gateway, BOB).await;
    let page = browser.get(&link).await;
    assert_eq!(page.status, 403);
    assert_mentions(&page.text(), &["not yours", "bob"]);
    assert!(!page.html.contains("TOKEN") && !page.html.contains("alice"));

    let page = browser.submit(&page, "Sign out", &[]).await;
    let page = browser.submit(&page, "Sign in", &[("key", ALICE)]).await;
    assert_mentions(&page.text(), &["Your account on a", "Signed in as alice"]);
}
