//! The three scopes of a veto, and saving one to a file.

use std::fs;

use serde_json::{Value, json};
use testkit::{ALICE, BOB, Client, ERAS, Gateway, HANDSHAKE, List, Mock, STATELESS, Setup};

use super::{WAIT, processes};

const LEAN: &str = "[profiles.lean]";
const SAVE: &str = r#"{"save":true,"wait":true}"#;

fn scopes() -> [Value; 3] {
    [json!("global"), json!({"profile": "lean"}), json!({"user": "alice"})]
}

async fn switch(gateway: &Gateway, action: &str, scope: &Value) -> Value {
    gateway.admin().steer(action, "a", json!({"scope": scope, "wait": true})).await
}

/// Whether Alice and Bob are offered anything at `/mcp`, and then at `/mcp/lean`.
async fn offered(gateway: &Gateway) -> Vec<bool> {
    let mut offered = Vec::new();
    for (path, key) in [("/mcp", ALICE), ("/mcp", BOB), ("/mcp/lean", ALICE), ("/mcp/lean", BOB)] {
        let client = Client::new(&gateway.url(path), key, STATELESS);
        offered.push(!client.tool_names().await.is_empty());
    }
    offered
}

#[tokio::test]
async fn scopes_are_independent_and_any_one_vetoes() {
    let gateway = Setup::new().server("a", &Mock::stdio(HANDSHAKE)).table(LEAN).start().await;
    let (scopes, mut off) = (scopes(), [false; 3]);
    // One flip at a time, through all eight combinations.
    for flipped in [0, 1, 0, 2, 0, 1, 0, 2] {
        off[flipped] ^= true;
        let action = if off[flipped] { "disable" } else { "enable" };
        let server = switch(&gateway, action, &scopes[flipped]).await;
        let vetoes: Vec<_> = scopes.iter().zip(off).filter(|it| it.1).map(|it| it.0).collect();
        assert_eq!(server["vetoes"], json!(vetoes));
        let [global, profile, user] = off;
        assert_eq!(server["state"], if global { "disabled" } else { "ready" });
        let hidden = [global || user, global, global || profile || user, global || profile];
        assert_eq!(offered(&gateway).await, hidden.map(|hidden| !hidden), "{off:?}");
    }
}

#[tokio::test]
async fn a_veto_is_announced_and_nothing_of_the_server_can_be_called() {
    for (scope, era) in scopes().iter().flat_map(|scope| ERAS.map(|era| (scope, era))) {
        let mock = Mock::stdio(HANDSHAKE)
            .add(List::Prompts, json!({"name": "p"}))
            .add(List::Resources, json!({"name": "r", "uri": "test://r"}))
            .add(List::Templates, json!({"name": "t", "uriTemplate": "test://t/{id}"}));
        let gateway = Setup::new().server("a", &mock).table(LEAN).start().await;
        let alice = Client::new(&gateway.url("/mcp/lean"), ALICE, era).connect().await;
        let mut changes = alice.changes().await;
        let requests = [
            ("tools/call", json!({"name": "mcp__a__echo", "arguments": {}})),
            ("prompts/get", json!({"name": "mcp__a__p"})),
            ("resources/read", json!({"uri": "test://r"})),
            ("resources/read", json!({"uri": "test://t/1"})),
        ];
        for (action, is_on) in [("disable", false), ("enable", true)] {
            switch(&gateway, action, scope).await;
            for list in ["tools", "prompts", "resources"] {
                changes.expect(&format!("notifications/{list}/list_changed")).await;
            }
            for list in List::ALL {
                assert_eq!(alice.list(list).await.len(), usize::from(is_on), "{scope} {list:?}");
            }
            for (method, params) in &requests {
                let before = mock.requests(method).len();
                let reply = alice.request(method, params).await;
                assert_eq!(reply.get("result").is_some(), is_on, "{scope} {reply:?}");
                assert_eq!(mock.requests(method).len() - before, usize::from(is_on));
            }
        }
    }
}

#[tokio::test]
async fn vetoes_survive_reload_and_restart() {
    let mock = Mock::stdio(HANDSHAKE);
    let gateway = Setup::new().server("a", &mock).table(LEAN).start().await;
    for scope in &scopes() {
        switch(&gateway, "disable", scope).await;
    }
    assert_eq!(
        gateway.admin().post("/reload", "{}").await["servers"][0]["vetoes"],
        json!(scopes())
    );
    let gateway = gateway.restart().await;
    assert_eq!(gateway.admin().server("a").await["vetoes"], json!(scopes()));
    assert_eq!(processes(&mock), (1, 0));
    switch(&gateway, "enable", &json!("global")).await;
    assert_eq!(offered(&gateway).await, [false, true, false, false]);
}

#[tokio::test]
async fn a_stray_veto_is_listed_and_waits_for_its_server_or_can_be_lifted() {
    let bare = Setup::new();
    let full = bare.clone().server("a", &Mock::stdio(HANDSHAKE)).table(LEAN);
    let gateway = full.start().await;
    for scope in &scopes() {
        switch(&gateway, "disable", scope).await;
    }
    bare.save();
    let strays = scopes().map(|scope| json!({"server": "a", "scope": scope}));
    assert_eq!(gateway.admin().post("/reload", "{}").await["stray_vetoes"], json!(strays));
    for scope in &scopes()[..2] {
        assert_eq!(switch(&gateway, "enable", scope).await, Value::Null);
    }
    full.save();
    let status = gateway.admin().post("/reload", "{}").await;
    assert_eq!(status["stray_vetoes"], json!([]));
    assert_eq!(status["servers"][0]["vetoes"], json!([{"user": "alice"}]));
}

#[tokio::test]
async fn an_enable_overrules_the_file_until_the_file_agrees() {
    let (mock, bare) = (Mock::stdio(HANDSHAKE), Setup::new());
    let off = bare.clone().server_with("a", &mock, "enabled = false");
    let gateway = off.start().await;
    gateway.admin().steer("enable", "a", WAIT).await;
    let gateway = gateway.restart().await;
    assert_eq!(gateway.admin().server("a").await["desired"], "enabled");
    gateway.stop().await;

    let gateway = bare.server("a", &mock).start().await;
    off.save();
    gateway.admin().sees_state("a", "disabled").await;
}

#[tokio::test]
async fn save_writes_enabled_alone_and_leaves_the_file_in_charge() {
    let settings = "# why it is here\nenabled   = true # for now\ntimeout = '1m'";
    let setup = Setup::new().server_with("a", &Mock::stdio(HANDSHAKE), settings);
    let gateway = setup.start().await;
    let on_disk = || fs::read_to_string(setup.path("gateway.toml")).unwrap();
    let saved = gateway.run(&["servers", "disable", "a", "--save"]).await;
    assert_eq!(saved.stdout, "a: disabled; off for everyone\n", "{saved:?}");
    assert_eq!(on_disk(), setup.text().replace("= true # for", "= false # for"));

    setup.save();
    gateway.admin().sees_state("a", "ready").await;
    gateway.admin().steer("disable", "a", WAIT).await;
    assert_eq!(gateway.admin().steer("enable", "a", SAVE).await["state"], "ready");
    assert_eq!(on_disk(), setup.text());
}

#[tokio::test]
async fn save_leaves_a_broken_file_alone() {
    let setup = Setup::new().server("a", &Mock::stdio(HANDSHAKE));
    let gateway = setup.start().await;
    let broken = setup.clone().setting("misspelt = 1");
    let path = broken.save();
    let request = gateway.admin().prepare_post("/servers/a/disable", SAVE);
    assert_eq!(request.refusal().await, "422 invalid_config");
    assert_eq!(fs::read_to_string(path).unwrap(), broken.text());
    assert_eq!(gateway.admin().server("a").await["state"], "ready");
}
