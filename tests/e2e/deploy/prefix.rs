//! A `public_url` with a path, behind a proxy that leaves that path on requests or takes it off.

use serde_json::json;
use testkit::{ADMIN, ALICE, Browser, Client, ERAS, Gateway, HANDSHAKE, Mock, Request, Setup};

use crate::{
    assert_mentions,
    oauth::app::{App, text},
};

async fn under(prefix: &str) -> Gateway {
    let setup = Setup::new().server("a", &Mock::http(HANDSHAKE));
    let gateway = setup.table("[profiles.lean]\ntools = ['*/*']").start().await;
    gateway.setup.clone().setting(&format!("public_url = '{}'", gateway.url(prefix))).save();
    gateway.logs(&["reloaded the config"]).await;
    gateway
}

#[tokio::test]
async fn mcp_the_api_and_commands_answer_with_the_prefix_and_without() {
    // Some of these are also the start of the gateway's own paths.
    for prefix in ["/team/gw/", "/m", "/mcp", "/api"] {
        let gateway = under(prefix).await;
        for root in [gateway.url(prefix.trim_end_matches('/')), gateway.url("")] {
            for (path, era) in ["/mcp", "/mcp/lean"].into_iter().zip(ERAS) {
                let client = Client::new(&format!("{root}{path}"), ALICE, era).connect().await;
                assert_eq!(client.call("mcp__a__echo", "{}").await.text(), "{}", "{root}{path}");
            }
            let url = format!("{root}/mcp");
            let shell = Setup::new().env("TRUNKLINE_URL", url).env("TRUNKLINE_KEY", ADMIN);
            for command in [&["health"][..], &["servers"], &["audit", "--limit", "1"], &["tools"]] {
                let output = shell.run(command).await;
                assert_eq!(output.code, Some(0), "{root} {command:?} {output:?}");
            }
        }
    }
}

#[tokio::test]
async fn the_message_url_of_sse_has_the_prefix() {
    let gateway = under("/gw").await;
    for path in ["/gw/sse", "/sse"] {
        let request = gateway.get(path).key(ALICE).header("accept", "text/event-stream");
        let mut stream = request.send().await;
        let endpoint = stream.next_event().await.unwrap().data;
        assert!(endpoint.starts_with("/gw/message?sessionId="), "{endpoint}");
        let post = Request::new("POST", &gateway.url(&endpoint)).key(ALICE);
        let ping = json!({"jsonrpc": "2.0", "id": 1, "method": "ping"}).to_string();
        post.header("content-type", "application/json").body(ping).send().await;
        assert_eq!(*stream.reply().await.result(), json!({}));
    }
}

#[tokio::test]
async fn an_app_and_its_person_sign_in_without_leaving_the_prefix() {
    let gateway = under("/gw").await;
    let (app, browser) = (App::registered(&gateway, "/gw/mcp").await, Browser::new());
    let sign_in = app.ask(&browser, &[]).await;
    assert_eq!(sign_in.url.path(), "/gw/signin");
    assert_mentions(&sign_in.html, &["\"/gw/assets/base.css\""]);
    assert_eq!(gateway.get("/gw/assets/base.css").send().await.status, 200);
    let consent = browser.submit(&sign_in, "Sign in", &[("key", ALICE)]).await;
    assert_eq!(consent.url.path(), "/gw/oauth/authorize");
    let tokens = app.redeem(&app.allow(&browser, &consent).await, &[]).await;

    for path in ["/gw/mcp", "/mcp"] {
        let client = Client::new(&gateway.url(path), text(&tokens["access_token"]), HANDSHAKE);
        assert_eq!(client.connect().await.call("mcp__a__echo", "{}").await.text(), "{}");
    }
}
