//! Tokens that do not come from each person's sign-in.

use super::*;

#[tokio::test]
async fn only_an_admin_connects_and_removes_the_account_that_everyone_shares() {
    let authority = Authority::new();
    let server = authority.guard(&Mock::http(HANDSHAKE));
    let gateway = Setup::new().server_with("a", &server, "oauth.grant = 'shared'").start().await;
    let post = async |key, path| {
        Browser::signed_in(&gateway, key).await.post_once(&gateway.url(path), &[]).await.status
    };
    assert_eq!(post(ALICE, "/connect/a/oauth").await, 403);
    connect(&gateway, &authority, ADMIN, "team").await;
    assert_eq!(post(ALICE, "/connect/a/disconnect").await, 403);
    for key in [ALICE, BOB] {
        assert_eq!(call(&gateway, key, WHOAMI).await.text(), "team");
    }
    gateway.admin().post("/accounts/a/disconnect", "{}").await;
    assert_mentions(&call(&gateway, BOB, WHOAMI).await.failure(), &["needs an account"]);
}

#[tokio::test]
async fn client_credentials_need_nobody_and_step_up_by_themselves() {
    let authority = Authority::new();
    let server = authority.guard(&Mock::http(STATELESS));
    let oauth =
        "oauth = { grant = 'client_credentials', client_id = 'ours', client_secret = 'a secret' }";
    let gateway = Setup::new().server_with("a", &server, oauth).start().await;
    for key in [ALICE, BOB] {
        assert_eq!(call(&gateway, key, WRITE).await.text(), "written");
    }
    let grants = authority.grants("client_credentials");
    assert_eq!(grants.iter().map(|it| &it["scope"]).collect::<Vec<_>>(), ["read", "read write"]);
    assert_eq!(grants[0]["authorization"], "Basic b3VyczphK3NlY3JldA==");
}

fn exchanging(authority: &Authority, server: &Mock) -> Setup {
    let issuer = authority.issuer();
    let oauth =
        format!("oauth = {{ grant = 'token_exchange', client_id = 'ours', issuer = '{issuer}' }}");
    Setup::new().server_with("a", &authority.guard(server), &oauth)
}

#[tokio::test]
async fn the_callers_token_is_exchanged_once_and_never_reaches_the_server() {
    let (authority, team, server) =
        (Authority::new(), testkit::Issuer::default(), Mock::http(STATELESS));
    let gateway = exchanging(&authority, &server)
        .table(&team.toml("domains = ['example.com']"))
        .start()
        .await;
    for person in ["ann", "ben"] {
        let email = format!("{person}@example.com");
        let token = team.token(&json!({"sub": person, "email": email, "email_verified": true, "aud": gateway.url("/mcp")}));
        authority.state().person = person.into();
        for _ in 0..2 {
            assert_eq!(call(&gateway, &token, WHOAMI).await.text(), person);
        }
        assert_eq!(authority.grants("token-exchange").last().unwrap()["subject_token"], token);
        assert!(!format!("{:?}", server.http_requests.all()).contains(&token));
    }
    assert_eq!(authority.grants("token-exchange").len(), 2);
}

#[tokio::test]
async fn a_key_is_never_exchanged_and_its_holder_is_told_why() {
    let authority = Authority::new();
    let gateway = exchanging(&authority, &Mock::http(STATELESS)).start().await;
    let failure = call(&gateway, ALICE, "mcp__a__connect").await.failure();
    assert_mentions(&failure, &["alice has none to exchange"]);
    assert!(authority.state().grants.is_empty());
}

#[tokio::test]
async fn settings_that_cannot_work_are_refused() {
    for (settings, cause) in [
        ("oauth = { grant = 'token_exchange', client_id = 'x' }", "oauth.issuer"),
        ("oauth = { grant = 'client_credentials', client_id = 'x' }", "oauth.client_secret"),
        ("oauth = {}\nshare = 'everyone'", "a token for each user"),
        ("oauth = {}\nheaders = { authorization = 'x' }", "`Authorization` header"),
    ] {
        let setup = Setup::new().server_with("a", &Mock::http(STATELESS), settings);
        assert_mentions(&setup.refusal().await, &[cause]);
    }
}
