//! Apps that sign in with only the URL.

pub mod app;
mod consent;
mod documents;
mod grace;
mod grants;
mod metadata;
mod tokens;

use testkit::{ALICE, Browser, ERAS, HANDSHAKE, Mock, Setup};

use self::app::{App, text};
use crate::{assert_mentions, audit};

const LEAN: &str = "[profiles.lean]\ntools = ['*/*']";

#[tokio::test]
async fn an_app_with_only_the_url_signs_in_and_calls_as_the_person() {
    let gateway = Setup::new().server("a", &Mock::http(HANDSHAKE)).start().await;
    let (app, browser) = (App::registered(&gateway, "/mcp").await, Browser::new());
    let sign_in = app.ask(&browser, &[]).await;
    let consent = browser.submit(&sign_in, "Sign in", &[("key", ALICE)]).await;
    assert_mentions(&consent.text(), &["Notes", "alice", "app.example", &gateway.url("/mcp")]);
    let tokens = app.redeem(&app.allow(&browser, &consent).await, &[]).await;
    assert_eq!((text(&tokens["token_type"]), &tokens["expires_in"]), ("Bearer", &900.into()));

    for era in ERAS {
        let client = gateway.client(text(&tokens["access_token"]), era).await;
        assert_eq!(client.call("mcp__a__echo", "{}").await.text(), "{}");
    }
    let rows = audit::rows(&gateway, "").await;
    let expected = ["GRANT alice", "tools/call alice", "tools/call alice"];
    assert_eq!(audit::words(&rows, "method user"), expected);
    assert!(!gateway.log().contains(text(&tokens["access_token"])));
}
