//! One row for each call and admin action, on every way out; and finding them again.

mod reading;
mod refusals;
mod retention;
mod summing;

use serde_json::{Value, json};
use sqlx::{Connection, SqliteConnection, sqlite::SqliteConnectOptions};
use testkit::{
    ALICE, BOB, Client, ERAS, Gateway, HANDSHAKE, List, Mock, Reply, STATELESS, Setup, eventually,
};

use crate::resources::library;

const ECHO: &str = "mcp__a__echo";

/// Oldest first.
pub async fn rows(gateway: &Gateway, filters: &str) -> Vec<Value> {
    let page = gateway.admin().get(&format!("/audit?after=0&limit=1000&{filters}")).await;
    page["rows"].as_array().unwrap().clone()
}

/// Of each row, the members that `names` lists, as words.
pub fn words(rows: &[Value], names: &str) -> Vec<String> {
    let words = |row: &Value| {
        let words = names.split(' ').map(|name| row[name].as_str().unwrap_or("-"));
        words.collect::<Vec<_>>().join(" ")
    };
    rows.iter().map(words).collect()
}

fn server() -> Mock {
    library("a", HANDSHAKE, &["file:///one"])
        .capabilities(json!({"tools": {}, "prompts": {}, "resources": {}}))
        .add(List::Prompts, json!({"name": "review"}))
        .tool("wrong", |_| async { Reply::result(json!({"content": [], "isError": true})) })
        .tool("broken", |_| async { Reply::error(-32000, "private words") })
        .tool("hidden", |call| async move { call.echo() })
        .tool("hang", |call| {
            call.progress(0, 1);
            call.hang()
        })
        .tool("ask", |call| async move {
            let form =
                json!({"message": "?", "requestedSchema": {"type": "object", "properties": {}}});
            Reply::from(call.ask("q", "elicitation/create", form).await.map(Reply::text))
        })
}

async fn behind(tables: &str) -> (Gateway, Mock) {
    let mock = server();
    (Setup::new().server("a", &mock).table(tables).start().await, mock)
}

/// Returns once the server has the call.
async fn hang(client: &Client) -> testkit::Response {
    let params = json!({"name": "mcp__a__hang", "_meta": {"progressToken": 1}});
    let mut call = client.prepare("tools/call", params).send().await;
    call.expect("notifications/progress").await;
    call
}

async fn able_to_answer(gateway: &Gateway) -> Client {
    gateway.unconnected(ALICE, STATELESS).capable_of(json!({"elicitation": {}})).connect().await
}

#[tokio::test]
async fn each_kind_of_call_and_of_end_leaves_one_row() {
    let rules = r#"
        [[policy.rules]]
        name = "no peeking"
        tools = ["a/hidden"]
        action = "deny"
        [[policy.rules]]
        name = "small"
        tools = ["a/echo"]
        when = "args.n > 1"
        action = "deny""#;
    for era in ERAS {
        let (gateway, mock) = behind(rules).await;
        let alice = gateway.client(ALICE, era).await;
        alice.call(ECHO, r#"{"n":1,"text":"private words"}"#).await;
        alice.call(ECHO, r#"{"n":2}"#).await;
        for tool in ["mcp__a__wrong", "mcp__a__broken", "mcp__a__hidden", &"x".repeat(3000)] {
            alice.call(tool, "{}").await;
        }
        alice.request("prompts/get", json!({"name": "mcp__a__review"})).await;
        alice.request("resources/read", json!({"uri": "file:///one"})).await;

        let rows = rows(&gateway, "").await;
        assert_eq!(
            words(&rows, "user method server tool target decision rule outcome"),
            [
                "alice tools/call a echo - allow - ok",
                "alice tools/call a echo - deny small denied",
                "alice tools/call a wrong - allow - tool_error",
                "alice tools/call a broken - allow - failed",
                "alice tools/call a hidden - deny no peeking denied",
                &format!("alice tools/call - {} - - - failed", "x".repeat(256)),
                "alice prompts/get a - mcp__a__review allow - ok",
                "alice resources/read a - file:///one allow - ok",
            ]
        );
        assert_eq!(mock.calls().len(), 3);
        assert!(rows[0]["app"].is_string() && rows[0]["duration_ms"].as_f64() > Some(0.0));
        assert!(["request_bytes", "result_bytes"].iter().all(|it| rows[0][it].as_u64() > Some(30)));
        assert!(!json!(rows).to_string().contains("private words"));
    }
}

#[tokio::test]
async fn a_parked_call_has_one_row_and_an_abandoned_one_is_cancelled() {
    let (gateway, _mock) = behind("").await;
    let alice = able_to_answer(&gateway).await;
    let accept = |_: &Value| json!({"action": "accept", "content": {}});
    alice.request_answering("tools/call", json!({"name": "mcp__a__ask"}), accept).await;
    drop(hang(&alice).await);
    eventually("its row", async || rows(&gateway, "").await.len() > 1).await;
    assert_eq!(words(&rows(&gateway, "").await, "tool outcome"), ["ask ok", "hang cancelled"]);
}

#[tokio::test]
async fn a_stop_keeps_every_row_even_of_calls_that_it_cuts_short() {
    let (gateway, _mock) = behind("[limits]\nshutdown_grace = '50ms'").await;
    let alice = able_to_answer(&gateway).await;
    assert_eq!(alice.call("mcp__a__ask", "{}").await.result()["resultType"], "input_required");
    let _in_flight = hang(&gateway.client(BOB, HANDSHAKE).await).await;
    futures_util::future::join_all((0..40).map(|_| alice.call(ECHO, "{}"))).await;

    let gateway = gateway.restart().await;
    assert_eq!(rows(&gateway, "tool=echo&outcome=ok").await.len(), 40);
    for tool in ["ask", "hang"] {
        let ends = words(&rows(&gateway, &format!("tool={tool}")).await, "outcome");
        assert!(ends == ["cancelled"] || ends == ["failed"], "{tool}: {ends:?}");
    }
}

pub async fn database(gateway: &Gateway) -> SqliteConnection {
    let file = SqliteConnectOptions::new().filename(gateway.setup.path("state/trunkline.db"));
    SqliteConnection::connect_with(&file).await.unwrap()
}

#[tokio::test]
async fn rows_are_stored_unasked_and_outlive_a_kill() {
    let (gateway, _mock) = behind("").await;
    gateway.client(ALICE, STATELESS).await.call(ECHO, "{}").await;
    let mut database = database(&gateway).await;
    eventually("the row to be stored", async || {
        let block = sqlx::query("SELECT id FROM audit_blocks").fetch_optional(&mut database);
        block.await.unwrap().is_some()
    })
    .await;
    gateway.signal(rustix::process::Signal::KILL);
    gateway.exited().await;
    assert_eq!(words(&rows(&gateway.setup.start().await, "").await, "tool"), ["echo"]);
}

#[tokio::test]
async fn small_blocks_are_merged_unasked_and_their_rows_stay_as_they_were() {
    let (gateway, _mock) = behind("").await;
    let mut stored = Vec::new();
    for user in [ALICE, BOB, ALICE] {
        gateway.client(user, STATELESS).await.call(ECHO, "{}").await;
        // Reading stores what waits, so that each row is a block of its own.
        stored = rows(&gateway, "").await;
    }
    // A gateway tidies when it starts, and then each minute.
    let gateway = gateway.restart().await;
    let mut database = database(&gateway).await;
    eventually("one block", async || {
        let blocks = sqlx::query_scalar::<_, i64>("SELECT row_count FROM audit_blocks");
        blocks.fetch_all(&mut database).await.unwrap() == [3]
    })
    .await;
    assert_eq!(rows(&gateway, "").await, stored);
}

#[tokio::test]
async fn while_the_database_fails_rows_are_kept_and_a_full_queue_holds_calls_back() {
    let (gateway, mock) = behind("[audit]\nqueue = '1KB'\narguments = true").await;
    let alice = gateway.client(ALICE, STATELESS).await;
    let mut database = database(&gateway).await;
    let mut run = async |sql| sqlx::raw_sql(sql).execute(&mut database).await.unwrap();
    run("ALTER TABLE audit_writers RENAME TO away").await;
    alice.call(ECHO, json!({"text": "fills the queue ".repeat(100)})).await;

    // Its stream opens only after it has waited for some time.
    let mut held = alice.prepare_call(ECHO, "{}").send().await;
    gateway.logs(&["cannot write the audit trail"]).await;
    assert_eq!(mock.calls().len(), 1);
    run("ALTER TABLE away RENAME TO audit_writers").await;
    assert_eq!(held.reply().await.text(), "{}");
    assert_eq!(words(&rows(&gateway, "").await, "outcome"), ["ok", "ok"]);
}

#[tokio::test]
async fn calls_that_wait_for_a_full_queue_count_as_in_flight() {
    let (gateway, mock) =
        behind("[audit]\nqueue = '1KB'\narguments = true\n[limits]\ncalls_per_user = 1").await;
    let alice = gateway.client(ALICE, STATELESS).await;
    let mut database = database(&gateway).await;
    sqlx::raw_sql("ALTER TABLE audit_writers RENAME TO away").execute(&mut database).await.unwrap();
    alice.call(ECHO, json!({"text": "fills the queue ".repeat(100)})).await;

    let _waiting = alice.prepare_call(ECHO, "{}").send().await;
    crate::assert_mentions(&alice.call(ECHO, "{}").await.failure(), &["limits.calls_per_user"]);
    assert_eq!(alice.call("nothing", "{}").await.error_code(), -32602);
    assert_eq!(mock.calls().len(), 1);
}

#[tokio::test]
async fn arguments_and_results_are_kept_on_request_cut_and_without_secrets() {
    let (gateway, _mock) = behind("[audit]\narguments = true\nresults = true").await;
    let alice = gateway.client(ALICE, HANDSHAKE).await;
    alice.call(ECHO, json!({"n": 1, "key": BOB})).await;
    alice.call(ECHO, json!({"text": "é".repeat(50_000)})).await;
    alice.call(BOB, "{}").await;

    let rows = rows(&gateway, "").await;
    assert_eq!(rows[0]["arguments"], json!({"n": 1, "key": "[redacted]"}));
    assert!(rows[0]["result"]["content"][0]["text"].as_str().unwrap().contains("[redacted]"));
    assert!((65_530..=65_536).contains(&rows[1]["arguments"].as_str().unwrap().len()));
    assert!(!json!(rows).to_string().contains(BOB));
}

#[tokio::test]
async fn admin_actions_are_recorded_and_so_are_refused_ones() {
    let (gateway, _mock) = behind("").await;
    gateway.admin().steer("disable", "a", r#"{"scope":{"user":"bob"}}"#).await;
    gateway.api(BOB).prepare_post("/servers/a/restart", "{}").refusal().await;
    gateway.api("no key").prepare_post("/reload", "{}").refusal().await;
    gateway.admin().prepare_post("/reload", r#"{"password":"hunter2"}"#).refusal().await;
    gateway.admin().get("/servers").await;

    let rows = rows(&gateway, "kind=admin").await;
    assert_eq!(
        words(&rows, "user method target server outcome detail"),
        [
            "admin POST /api/servers/a/disable a ok -",
            "bob POST /api/servers/a/restart a denied not_admin",
            "- POST /api/reload - denied unauthorized",
            "admin POST /api/reload - failed bad_request",
        ]
    );
    assert_eq!(rows[0]["arguments"], json!({"scope": {"user": "bob"}}));
    assert_eq!(rows[3]["arguments"], json!({"password": "..."}));
}

#[tokio::test]
async fn the_reload_that_switches_the_trail_off_is_its_last_row() {
    let (gateway, _mock) = behind("").await;
    gateway.setup.clone().table("[audit]\nenabled = false").save();
    eventually("the reload", async || !rows(&gateway, "").await.is_empty()).await;
    gateway.client(ALICE, STATELESS).await.call(ECHO, "{}").await.result();
    gateway.admin().post("/reload", "{}").await;
    assert_eq!(words(&rows(&gateway, "").await, "kind method outcome"), ["admin reload ok"]);
}
