//! Signing in to the pages through the provider.

use serde_json::{Value, json};
use testkit::{Browser, Issuer, Page, Request, eventually};

use super::{BY_DOMAIN, Team, ann};
use crate::assert_mentions;

impl Team {
    /// The URL with which the provider sends this browser back.
    async fn callback(&self, browser: &Browser) -> String {
        let form = browser.get(&self.gateway.url("/signin?next=/health")).await;
        let onward = browser.submit_once(&form, "Continue with", &[]).await;
        browser.get_once(onward.location().unwrap().as_str()).await.location().unwrap().into()
    }

    pub(super) async fn sign_in(
        &self,
        browser: &Browser,
        id_token: Value,
        userinfo: Value,
    ) -> Page {
        self.issuer.signs_in(id_token, userinfo);
        browser.get_once(&self.callback(browser).await).await
    }

    async fn knows(&self, browser: &Browser) -> bool {
        browser.get(&self.gateway.url("/connect")).await.url.path() != "/signin"
    }
}

#[tokio::test]
async fn a_thousand_groups_from_userinfo_count_and_leave_the_cookie_small() {
    let (team, browser) = (Team::start("groups = ['team-999']").await, Browser::new());
    let groups: Vec<_> = (0..1000).map(|n| format!("team-{n}")).collect();
    let page = team.sign_in(&browser, json!({"sub": "1"}), ann(json!({"groups": groups}))).await;
    assert_eq!(page.location().unwrap().as_str(), team.gateway.url("/health"));
    assert!(page.headers.get_all("set-cookie").iter().all(|cookie| cookie.len() < 500));
    assert!(team.knows(&browser).await);
    team.reload("groups = ['other']").await;
    assert!(!team.knows(&browser).await);
}

#[tokio::test]
async fn of_those_who_signed_in_only_an_admin_manages_keys() {
    let team = Team::start(&format!("{BY_DOMAIN}\nadmins = ['ann@example.com']")).await;
    let browser = Browser::new();
    team.sign_in(&browser, ann(json!({"groups": []})), json!(null)).await;
    let send = |method, path: &str, body: &str| {
        browser
            .own(Request::new(method, &team.gateway.url(&format!("/api/keys{path}"))))
            .header("origin", &team.gateway.url(""))
            .header("content-type", "application/json")
            .body(body.to_owned())
    };

    let minted = send("POST", "", r#"{"user":"carol"}"#).json().await;
    team.gateway.api(minted["key"].as_str().unwrap()).get("/servers").await;
    assert_mentions(&send("GET", "", "").json().await.to_string(), &["carol", "alice"]);
    let revoke = format!("/{}/revoke", minted["id"].as_str().unwrap());
    assert_eq!(send("POST", &revoke, "{}").json().await["state"], "revoked");

    team.reload(BY_DOMAIN).await;
    for (method, path) in [("GET", ""), ("POST", ""), ("POST", &revoke)] {
        assert_eq!(send(method, path, "{}").refusal().await, "403 needs_key");
    }
}

#[tokio::test]
async fn a_sign_in_counts_only_for_max_age() {
    let (team, browser) = (Team::start(BY_DOMAIN).await, Browser::new());
    team.sign_in(&browser, ann(json!({"groups": []})), json!(null)).await;
    assert!(team.knows(&browser).await);
    team.reload(&format!("{BY_DOMAIN}\nmax_age = '1s'")).await;
    eventually("the sign-in to lapse", async || !team.knows(&browser).await).await;
}

#[tokio::test]
async fn an_id_token_that_is_not_for_this_sign_in_is_refused() {
    let (team, browser) = (Team::start(BY_DOMAIN).await, Browser::new());
    for (changes, why) in [
        (json!({"nonce": "other"}), "another sign-in"),
        (json!({"nonce": null}), "another sign-in"),
        (json!({"aud": ["gateway", "other"], "azp": "other"}), "another sign-in"),
        (json!({"aud": "other"}), "another audience"),
        (json!({"iss": "https://other.example"}), "another issuer"),
        (json!({"exp": Issuer::now() - 1}), "expired"),
        (json!({"sub": "2"}), "another person"),
        (json!({"email": "eve@other.example"}), "not among"),
    ] {
        let page = team.sign_in(&browser, ann(changes), ann(json!({}))).await;
        assert_eq!(page.status, 403);
        assert_mentions(&page.text(), &[why]);
    }
    assert!(!team.knows(&browser).await);
}

#[tokio::test]
async fn a_callback_works_once_unchanged_and_in_the_browser_that_began() {
    let (team, browser) = (Team::start(BY_DOMAIN).await, Browser::new());
    team.issuer.signs_in(ann(json!({})), ann(json!({})));
    let callback = team.callback(&browser).await;
    assert_mentions(&Browser::new().get(&callback).await.text(), &["another browser"]);
    for (from, to, why) in [
        ("state=", "state=x", "not the one"),
        ("iss=", "iss=x", "not from the team's provider"),
        ("iss=", "other=", "not from the team's provider"),
        ("code=c", "error=access_denied", "access_denied"),
    ] {
        assert_mentions(&browser.get(&callback.replace(from, to)).await.text(), &[why]);
    }
    assert_eq!(browser.get_once(&callback).await.status, 200);
    assert_eq!(browser.get_once(&callback).await.status, 403);
}
