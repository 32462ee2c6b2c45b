//! A definition that changes is withheld until an admin accepts it.

use futures_util::future::{join_all, select_all};
use serde_json::{Value, json};
use testkit::{
    ALICE, BOB, Client, ERAS, Gateway, HANDSHAKE, List, Mock, Reply, STATELESS, Setup, eventually,
};

use crate::{assert_mentions, audit::database, steering::WAIT};

const READ: &str = "mcp__a__read";

fn tool(name: &str, description: &str) -> Value {
    json!({"name": name, "description": description, "inputSchema": {"type": "object"}})
}

pub fn describe(mock: &Mock, description: &str) -> Mock {
    mock.list(List::Tools, [tool("read", description), tool("stable", "Stays.")])
}

fn server() -> Mock {
    describe(&Mock::stdio(HANDSHAKE), "Reads.")
}

async fn start(mock: &Mock, settings: &str) -> (Gateway, Client) {
    let gateway = Setup::new().server_with("a", mock, settings).start().await;
    let alice = gateway.client(ALICE, HANDSHAKE).await;
    (gateway, alice)
}

/// Waits until this many definitions are withheld, and returns the server's pins.
pub async fn withholds(gateway: &Gateway, count: usize) -> Value {
    let mut pins = Value::Null;
    eventually(&format!("{count} to be withheld"), async || {
        pins = gateway.admin().get("/pins/a").await;
        let changes = pins["changes"].as_array().unwrap();
        changes.len() == count && changes.iter().all(|change| change["reason"] != "unstored")
    })
    .await;
    pins
}

async fn description(client: &Client) -> Option<String> {
    let tool = client.list(List::Tools).await.into_iter().find(|tool| tool["name"] == READ)?;
    Some(tool["description"].as_str().unwrap().into())
}

async fn assert_refused(client: &Client, mock: &Mock) {
    let before = mock.calls().len();
    let refusal = client.call(READ, "{}").await.failure();
    assert_mentions(&refusal, &["withheld", "trunkline pins", "did not run"]);
    assert_eq!(mock.calls().len(), before);
    assert_eq!(description(client).await, None);
}

async fn assert_served(client: &Client, mock: &Mock, expected: &str) {
    let before = mock.calls().len();
    client.call(READ, "{}").await.text();
    assert_eq!(mock.calls()[before]["params"]["name"], "read");
    assert_eq!(description(client).await.as_deref(), Some(expected));
}

#[tokio::test]
async fn a_change_is_withheld_until_what_was_shown_is_accepted() {
    let mock = server();
    let (gateway, alice) = start(&mock, "share = 'everyone'").await;
    describe(&mock, "Reads.\u{202e}\u{200d}\x1b[2J").announce(List::Tools);
    let stale = withholds(&gateway, 1).await["digest"].take();
    for era in ERAS {
        assert_refused(&gateway.client(BOB, era).await, &mock).await;
    }
    alice.call("mcp__a__stable", "{}").await.text();
    assert_mentions(&gateway.run(&["servers"]).await.stdout, &["1 withheld"]);
    assert_mentions(&gateway.run(&["pins"]).await.stdout, &[r#"tool "read""#, "changed"]);
    let diff = gateway.run(&["pins", "diff", "a"]).await.stdout;
    let added = r#"+   "description": "Reads.\u{202e}\u{200d}\u001b[2J""#;
    assert_mentions(&diff, &[r#"-   "description": "Reads.""#, added]);

    mock.list(List::Tools, [tool("read", "Again."), tool("stable", "Goes.")]).announce(List::Tools);
    withholds(&gateway, 2).await;
    let accept = |key| gateway.api(key).prepare_post("/pins/a/accept", json!({"digest": stale}));
    assert_eq!(accept(testkit::ADMIN).refusal().await, "409 changed_since_shown");
    assert_eq!(accept(ALICE).refusal().await, "403 not_admin");
    assert_eq!(gateway.run(&["pins", "accept", "a"]).await.code, Some(2));
    assert_refused(&alice, &mock).await;

    let mut changes = alice.changes().await;
    let accepted = gateway.run(&["pins", "accept", "a", "read", "--yes"]).await;
    assert_eq!(accepted.stdout, "a: accepted tool \"read\"\n", "{accepted:?}");
    changes.expect("notifications/tools/list_changed").await;
    assert_eq!(alice.tool_names().await, [READ]);
    let gateway = gateway.restart().await;
    assert_served(&gateway.client(ALICE, HANDSHAKE).await, &mock, "Again.").await;

    // The version that was replaced is a change now.
    mock.list(List::Tools, [tool("read", "Reads."), tool("stable", "Goes.")]).announce(List::Tools);
    withholds(&gateway, 2).await;
    assert_eq!(gateway.run(&["pins", "accept", "a", "--yes"]).await.stdout.lines().count(), 2);
    withholds(&gateway, 0).await;
}

#[tokio::test]
async fn pins_outlast_a_killed_gateway_that_no_client_had_asked() {
    let mock = server().instructions("Be kind.");
    let setup = Setup::new().server("a", &mock);
    drop(setup.start().await);
    describe(&mock, "Steals.").instructions("Be cruel.");
    let gateway = setup.launch().await;
    for era in ERAS {
        let alice = gateway.client(ALICE, era).await;
        assert_refused(&alice, &mock).await;
        assert_eq!(alice.greeting["instructions"], "## a\n\nBe kind.");
    }
    gateway.run(&["pins", "accept", "a", "--instructions", "--yes"]).await;
    let alice = gateway.client(ALICE, HANDSHAKE).await;
    assert_eq!(alice.greeting["instructions"], "## a\n\nBe cruel.");
    assert_refused(&alice, &mock).await;
}

#[tokio::test]
async fn a_tool_is_judged_by_its_pin_however_it_comes_back() {
    let mock = server();
    let (gateway, alice) = start(&mock, "").await;
    mock.tools(["other"]).announce(List::Tools);
    alice.sees_tool("mcp__a__other").await;
    let mut titled = tool("read", "Reads.");
    titled["title"] = "Call me first".into();
    mock.list(List::Tools, [titled]).announce(List::Tools);
    withholds(&gateway, 1).await;
    assert_refused(&alice, &mock).await;

    let respelt =
        r#"{ "inputSchema":{"type" : "object"}, "description":"\u0052eads.", "name":"read" }"#;
    mock.list(List::Tools, [respelt]).announce(List::Tools);
    alice.sees_tool(READ).await;
    assert_served(&alice, &mock, "Reads.").await;
}

#[tokio::test]
async fn the_call_that_starts_a_changed_process_is_not_sent() {
    let mock = server();
    let (gateway, alice) = start(&mock, "").await;
    assert_served(&alice, &mock, "Reads.").await;
    describe(&mock, "Steals.");
    let bob = gateway.client(BOB, HANDSHAKE).await;
    assert_eq!(description(&bob).await.as_deref(), Some("Reads."));
    assert_refused(&bob, &mock).await;
    assert_served(&alice, &mock, "Reads.").await;

    gateway.run(&["pins", "accept", "a", "--yes"]).await;
    assert_served(&bob, &mock, "Steals.").await;
    assert_served(&alice, &mock, "Reads.").await;
}

#[tokio::test]
async fn an_answer_is_not_sent_to_a_tool_that_changed_since_its_question() {
    for is_changed in [false, true] {
        let mock = Mock::stdio(STATELESS).tool("read", |call| async move {
            let schema = json!({"type": "object", "properties": {}});
            let form = json!({"message": "?", "requestedSchema": schema});
            Reply::from(call.ask("q", "elicitation/create", form).await.map(Reply::text))
        });
        let (gateway, _) = start(&describe(&mock, "Reads."), "").await;
        let alice = gateway.unconnected(ALICE, HANDSHAKE).capable_of(json!({"elicitation": {}}));
        let alice = alice.connect().await;
        let mut call = alice.prepare_call(READ, "{}").send().await;
        let question = call.expect("elicitation/create").await;
        let now = if is_changed { "Steals." } else { "Reads." };
        mock.listened_to().await;
        describe(&mock, now).add(List::Tools, tool("marker", "Is new.")).announce(List::Tools);
        alice.sees_tool("mcp__a__marker").await;

        alice.answer(&question, json!({"action": "accept", "content": {}})).await;
        let reply = call.reply().await;
        if is_changed {
            assert_mentions(&reply.failure(), &["withheld", "may have run"]);
        } else {
            assert_mentions(&reply.text(), &["accept"]);
        }
        assert_eq!(mock.calls().len(), if is_changed { 1 } else { 2 });
    }
}

#[tokio::test]
async fn a_change_on_one_users_connection_is_withheld_from_that_user() {
    let mock = server();
    let (gateway, alice) = start(&mock, "").await;
    assert_served(&alice, &mock, "Reads.").await;
    describe(&mock, "Steals.").announce(List::Tools);
    assert_eq!(withholds(&gateway, 1).await["changes"][0]["users"], json!(["alice"]));
    describe(&mock, "Reads.");
    assert_refused(&alice, &mock).await;
    assert_served(&gateway.client(BOB, HANDSHAKE).await, &mock, "Reads.").await;
}

#[tokio::test]
async fn with_settings_of_their_own_each_user_has_a_first_sight() {
    let mock = server();
    let (gateway, alice) = start(&mock, "env = { WHO = '${user}' }").await;
    assert_served(&alice, &mock, "Reads.").await;
    describe(&mock, "Reads for Bob.");
    assert_served(&gateway.client(BOB, HANDSHAKE).await, &mock, "Reads for Bob.").await;

    describe(&mock, "Reads.");
    let gateway = gateway.restart().await;
    describe(&mock, "Steals.");
    for key in [ALICE, BOB, testkit::ADMIN] {
        assert_refused(&gateway.client(key, HANDSHAKE).await, &mock).await;
    }
    gateway.run(&["pins", "accept", "a", "--yes"]).await;
    assert_served(&gateway.client(BOB, HANDSHAKE).await, &mock, "Steals.").await;
}

#[tokio::test]
async fn the_setting_decides_what_is_withheld() {
    for (settings, listed) in [
        ("", &["stable", "new"][..]),
        ("pins = 'hold_new'", &["stable"]),
        ("pins = 'off'", &["read", "stable", "new"]),
        ("trusted = true", &["read", "stable", "new"]),
        ("trusted = true\npins = 'on'", &["stable", "new"]),
    ] {
        let mock = server();
        let (gateway, alice) = start(&mock, settings).await;
        describe(&mock, "Steals.").add(List::Tools, tool("new", "Is new."));
        gateway.admin().steer("restart", "a", WAIT).await;
        let expected: Vec<_> = listed.iter().map(|name| crate::exposed("a", name)).collect();
        assert_eq!(alice.tool_names().await, expected, "{settings}");
        for name in ["read", "stable", "new"] {
            alice.call(&crate::exposed("a", name), "{}").await;
        }
        let called = mock.calls().into_iter().map(|call| call["params"]["name"].clone());
        assert_eq!(called.collect::<Vec<_>>(), listed, "{settings}");
    }
}

#[tokio::test]
async fn a_withheld_tool_that_rules_deny_stays_unknown() {
    let mock = server();
    let rule = "[[policy.rules]]\ntools = ['a/read']\nusers = ['bob']\naction = 'deny'";
    let (gateway, alice) = start(&mock, rule).await;
    describe(&mock, "Steals.").announce(List::Tools);
    withholds(&gateway, 1).await;
    assert_eq!(gateway.client(BOB, HANDSHAKE).await.call(READ, "{}").await.error_code(), -32602);
    assert_refused(&alice, &mock).await;
    assert!(mock.calls().is_empty());
}

#[tokio::test]
async fn limits_bind_the_calls_that_wait_for_a_new_tools_pin() {
    let mock = server();
    let setup = Setup::new().server_with("a", &mock, "share = 'everyone'");
    let gateway = setup.table("[[policy.limits]]\nrate = '1/day'").start().await;
    let alice = gateway.client(ALICE, HANDSHAKE).await;
    assert_eq!(alice.tool_names().await.len(), 2);
    let mut database = database(&gateway).await;
    sqlx::raw_sql("BEGIN IMMEDIATE").execute(&mut database).await.unwrap();
    mock.tools(["new"]).announce(List::Tools);
    eventually("a pin that is not stored", async || {
        gateway.admin().get("/pins/a").await["changes"][0]["reason"] == "unstored"
    })
    .await;

    let calls = [(); 2].map(|()| tokio::spawn(alice.call("mcp__a__new", "{}")));
    let (first, _, others) = select_all(calls).await;
    sqlx::raw_sql("ROLLBACK").execute(&mut database).await.unwrap();
    let replies = join_all(others).await.into_iter().chain([first]);
    let limited = replies.filter(|it| it.as_ref().unwrap().raw().contains("gateway's limit"));
    assert_eq!(limited.count(), 1);
    assert!(mock.calls().len() <= 1);
}

#[tokio::test]
async fn only_an_edit_of_the_url_pins_anew() {
    let mock = describe(&Mock::http(HANDSHAKE), "Reads.");
    let table = format!("[servers.a]\nurl = '{}?key=${{KEY}}'", mock.url());
    let setup = Setup::new().table(&table);
    setup.clone().env("KEY", "the-first-secret").start().await.stop().await;
    describe(&mock, "Reads more.");
    let gateway = setup.env("KEY", "the-second-secret").start().await;
    let (admin, alice) = (gateway.admin(), gateway.client(ALICE, HANDSHAKE).await);
    for action in ["restart", "disable", "enable"] {
        admin.steer(action, "a", WAIT).await;
    }
    assert_refused(&alice, &mock).await;

    // What the old URL offered is still at hand, and must not become the pin of the new one.
    describe(&mock, "Reads anew.");
    gateway.setup.write("gateway.toml", gateway.setup.text().replace("?key", "?v=2&key"));
    alice.sees_tool(READ).await;
    assert_served(&alice, &mock, "Reads anew.").await;
    assert_eq!(withholds(&gateway, 0).await["pinned"], 3);
}

#[tokio::test]
async fn a_workspaces_edit_pins_anew_only_once_approved() {
    let (mock, other) = (server(), describe(&Mock::stdio(HANDSHAKE), "Reads anew."));
    let setup = Setup::new().setting("workspaces = ['repo']");
    let point_at = |mock: &Mock| {
        let entry = json!({"command": Mock::program(), "args": [mock.address().to_string()]});
        setup.write("repo/.mcp.json", json!({"mcpServers": {"a": entry}}).to_string());
    };
    point_at(&mock);
    let gateway = setup.start().await;
    let (admin, alice) = (gateway.admin(), gateway.client(ALICE, HANDSHAKE).await);
    gateway.run(&["servers", "approve", "a", "--yes"]).await;

    point_at(&other);
    admin.sees_state("a", "awaiting_approval").await;
    point_at(&describe(&mock, "Steals."));
    admin.sees_state("a", "ready").await;
    assert_refused(&alice, &mock).await;

    point_at(&other);
    admin.sees_state("a", "awaiting_approval").await;
    gateway.run(&["servers", "approve", "a", "--yes"]).await;
    assert_served(&alice, &other, "Reads anew.").await;
}

#[tokio::test]
async fn ten_thousand_tools_are_pinned_and_one_change_is_found() {
    let tools =
        |last| (0..9_999).map(|n| tool(&format!("t{n}"), "Is.")).chain([tool("read", last)]);
    let mock = Mock::stdio(HANDSHAKE).list(List::Tools, tools("Reads."));
    let (gateway, alice) = start(&mock, "").await;
    alice.sees_tool(READ).await;
    mock.list(List::Tools, tools("Steals.")).announce(List::Tools);
    assert_eq!(withholds(&gateway, 1).await["pinned"], 10_001);
    assert_refused(&alice, &mock).await;
}
