//! What a gateway needs in a container and behind a proxy.

mod prefix;
mod secret_files;
mod tls;

use testkit::{Gateway, HANDSHAKE, Mock, Setup};

use crate::printed;

#[tokio::test]
async fn with_no_config_it_says_what_to_do_and_loads_one_that_appears() {
    let setup = Setup::new().without_keys().server("a", &Mock::stdio(HANDSHAKE));
    let setup = setup.env("TRUNKLINE_LISTEN", "127.0.0.1:0");
    let gateway = Gateway::spawn(setup, &["serve", "--optional-config"]).await;
    gateway.logs(&["There is no", "gateway.toml", "Write one"]).await;
    gateway.ready().await;
    assert_eq!(gateway.get("/mcp").send().await.status, 401);
    let app = gateway.client(&printed(&gateway, "App key").await, HANDSHAKE).await;
    assert!(app.tool_names().await.is_empty());

    gateway.setup.save();
    app.sees_tool("mcp__a__echo").await;
    assert_eq!(app.call("mcp__a__echo", "{}").await.text(), "{}");
}

#[tokio::test]
async fn an_optional_config_that_is_faulty_is_still_refused() {
    let setup = Setup::new().config("no_such_setting = 1");
    setup.save();
    assert_eq!(setup.run(&["serve", "--optional-config"]).await.code, Some(2));
}
