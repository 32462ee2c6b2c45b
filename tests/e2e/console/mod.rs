//! What the console's own pages ask of the API, and the cookie that they ask with.

mod call;
mod cookie;
mod tools;

use serde_json::{Value, json};
use testkit::{
    ADMIN, ALICE, BOB, Browser, Gateway, HANDSHAKE, List, Mock, Request, STATELESS, Setup,
    eventually,
};

use crate::assert_mentions;

const ECHO: &str = "mcp__a__echo";

/// The server `a`, with a profile `lean` for everyone and one `bobs` for Bob.
async fn gateway_with(mock: &Mock, more: &str) -> Gateway {
    let profiles = "[profiles.lean]\ntools = ['a/echo']\n[profiles.bobs]\nusers = ['bob']";
    Setup::new().server("a", mock).table(profiles).table(more).start().await
}

#[tokio::test]
async fn the_set_up_is_that_of_the_command_line_for_the_chosen_profile() {
    let gateway = gateway_with(&Mock::http(HANDSHAKE), "").await;
    let (setup, url) =
        (gateway.api(ALICE).get("/setup?profile=lean").await, gateway.url("/mcp/lean"));
    assert_eq!(setup["url"], url);
    let apps = setup["apps"].as_array().unwrap();
    let printed = gateway.run(&["connect", "cursor", "--url", &url]).await.stdout;
    let cursor = apps.iter().find(|app| app["name"] == "Cursor").unwrap();
    assert_eq!(cursor["by_key"]["config"], printed.trim_end());
    for app in apps {
        let config = app["by_sign_in"]["config"].as_str().unwrap();
        assert!(config.contains(&url) && !config.contains("KEY"), "{config}");
    }
    gateway.logs(&["console", &gateway.url("/console")]).await;
}

#[tokio::test]
async fn signing_in_is_not_suggested_where_it_is_off() {
    let gateway = Setup::new().table("[auth.oauth]\nenabled = false").start().await;
    assert_eq!(gateway.api(ALICE).get("/setup").await["apps"][0]["by_sign_in"], Value::Null);
}
