//! A full disk, a locked or damaged database, and no descriptors: each is named, and loses nothing.

use std::fs;

use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};
use serde_json::json;
use testkit::{ALICE, BOB, Gateway, HANDSHAKE, Mock, STATELESS, Setup, Signal, eventually};
use tokio::net::TcpStream;

use crate::{
    assert_mentions,
    audit::{database, rows, words},
};

const ECHO: &str = "mcp__a__echo";
const DATABASE: &str = "state/trunkline.db";

/// A gateway that has stored a key, which is returned, and a call of Alice's.
async fn in_use() -> (Gateway, String) {
    let gateway = Setup::new().server("a", &Mock::stdio(HANDSHAKE)).start().await;
    let minted = gateway.admin().post("/keys", json!({"user": "carol"})).await;
    echo(&gateway, ALICE).await;
    assert_eq!(callers(&gateway).await, ["alice"]);
    (gateway, minted["key"].as_str().unwrap().into())
}

async fn echo(gateway: &Gateway, key: &str) {
    assert_eq!(gateway.unconnected(key, STATELESS).call(ECHO, "{}").await.text(), "{}");
}

async fn callers(gateway: &Gateway) -> Vec<String> {
    words(&rows(gateway, "kind=call&outcome=ok").await, "user")
}

/// Lowers a soft limit, which needs no privilege, and returns what puts it back.
fn limit(gateway: &Gateway, resource: Resource, to: u64) -> impl FnOnce() + use<> {
    let pid = Pid::from_raw(gateway.pid().cast_signed());
    let old = prlimit(pid, resource, Rlimit { current: Some(to), ..getrlimit(resource) }).unwrap();
    move || assert!(prlimit(pid, resource, old).is_ok())
}

/// While no write succeeds calls go on, and changes are refused. Afterwards nothing is missing.
async fn rides_out(gateway: Gateway, key: &str, cause: &str, mend: impl AsyncFnOnce()) {
    echo(&gateway, key).await;
    let refused = gateway.run(&["keys", "add", "dave"]).await;
    assert_eq!(refused.code, Some(1));
    assert_mentions(&refused.stderr, &[cause]);
    gateway.logs(&["cannot write the audit trail", cause]).await;

    mend().await;
    gateway.logs(&["the audit trail is being written again"]).await;
    gateway.admin().post("/keys", json!({"user": "erin"})).await;
    let gateway = gateway.restart().await;
    assert_eq!(callers(&gateway).await, ["alice", "carol"]);
    let keys = gateway.admin().get("/keys").await;
    assert_eq!(words(&keys["keys"].as_array().unwrap()[3..], "user"), ["carol", "erin"]);
}

#[tokio::test]
async fn a_full_disk_is_named_and_outlived() {
    let (gateway, key) = in_use().await;
    let free = limit(&gateway, Resource::Fsize, 0);
    rides_out(gateway, &key, "disk is full", async || free()).await;
}

#[tokio::test]
async fn a_locked_database_is_named_and_outlived() {
    let (gateway, key) = in_use().await;
    let mut other = database(&gateway).await;
    sqlx::raw_sql("BEGIN IMMEDIATE").execute(&mut other).await.unwrap();
    rides_out(gateway, &key, "another program has locked", async move || drop(other)).await;
}

#[tokio::test]
async fn a_stop_on_a_full_disk_says_what_it_could_not_store_and_keeps_the_rest() {
    let (gateway, key) = in_use().await;
    let _never_freed = limit(&gateway, Resource::Fsize, 0);
    echo(&gateway, BOB).await;
    gateway.signal(Signal::TERM);
    assert_eq!(gateway.exited().await.code(), Some(1));
    gateway.logs(&["the last audit rows could not be written"]).await;
    gateway.logs(&["error: ", "disk is full"]).await;

    let gateway = gateway.setup.start().await;
    echo(&gateway, &key).await;
    assert_eq!(callers(&gateway).await, ["alice", "carol"]);
}

#[tokio::test]
async fn a_save_to_a_full_disk_leaves_the_config_whole() {
    for is_edited_in_place in [false, true] {
        let (gateway, _) = in_use().await;
        let (path, text) = (gateway.setup.path("gateway.toml"), gateway.setup.text());
        if is_edited_in_place {
            fs::hard_link(&path, gateway.setup.path("second-name")).unwrap();
        }
        let _never_freed = limit(&gateway, Resource::Fsize, text.len() as u64 + 1);
        let refused = gateway.run(&["servers", "disable", "a", "--save"]).await;
        assert_mentions(&refused.stderr, &["gateway.toml", "File too large"]);
        assert_eq!(fs::read_to_string(path).unwrap(), text);
    }
}

#[tokio::test]
async fn a_damaged_database_is_refused_untouched_and_its_backup_serves() {
    let (gateway, key) = in_use().await;
    gateway.stop().await;
    let setup = &gateway.setup;
    let backup = fs::read(setup.path(DATABASE)).unwrap();
    let overwritten = |from| [&backup[..from], &vec![b'x'; backup.len() - from]].concat();
    let cut = |length| backup[..length].to_vec();
    for damaged in [overwritten(0), overwritten(4096), cut(backup.len() / 2), cut(1), cut(0)] {
        let path = setup.write(DATABASE, &damaged);
        assert_mentions(&setup.refusal().await, &["trunkline.db", "is damaged", "backup"]);
        assert!(fs::read(path).unwrap() == damaged);
    }
    setup.write(DATABASE, backup);
    let gateway = setup.start().await;
    echo(&gateway, &key).await;
    assert_eq!(callers(&gateway).await, ["alice", "carol"]);
}

#[tokio::test]
async fn an_emptied_database_is_not_backed_up_and_keeps_its_log() {
    let (gateway, _) = in_use().await;
    gateway.signal(Signal::KILL);
    gateway.exited().await;
    let setup = &gateway.setup;
    let log = || fs::read(setup.path("state/trunkline.db-wal")).unwrap();
    let before = log();
    setup.write(DATABASE, "");
    assert_mentions(&setup.run(&["state", "backup", "copy.db"]).await.stderr, &["is empty"]);
    assert_mentions(&setup.refusal().await, &["is empty", "trunkline.db.used"]);
    assert!(log() == before);

    fs::remove_file(setup.path("state/trunkline.db.used")).unwrap();
    assert_eq!(callers(&setup.start().await).await, [""; 0]);
}

#[tokio::test]
async fn a_database_that_lost_the_log_with_all_its_tables_is_refused() {
    let (gateway, _) = in_use().await;
    gateway.signal(Signal::KILL);
    gateway.exited().await;
    fs::remove_file(gateway.setup.path("state/trunkline.db-wal")).unwrap();
    assert_mentions(&gateway.setup.refusal().await, &["is empty"]);
}

#[tokio::test]
async fn an_empty_file_that_never_was_a_database_is_a_new_one_and_so_is_none() {
    let setup = Setup::new().server("a", &Mock::stdio(HANDSHAKE));
    setup.write(DATABASE, "");
    setup.save();
    assert_mentions(&setup.run(&["check"]).await.stdout, &["ready"]);
    setup.start().await.stop().await;
    fs::remove_file(setup.path(DATABASE)).unwrap();
    echo(&setup.start().await, ALICE).await;
}

#[tokio::test]
async fn damaged_rows_spoil_only_the_searches_that_reach_them() {
    let (gateway, key) = in_use().await;
    let newest = gateway.admin().get("/audit").await["newest"].take();
    let damage = "UPDATE audit_blocks SET contents = x'ff' WHERE id = 1;
                  UPDATE keys SET created_at = 9223372036854775807";
    sqlx::raw_sql(damage).execute(&mut database(&gateway).await).await.unwrap();
    let gateway = gateway.restart().await;
    echo(&gateway, &key).await;

    assert_mentions(&gateway.run(&["audit"]).await.stderr, &["audit trail are damaged"]);
    let latest = gateway.admin().get("/audit?limit=1").await;
    assert_eq!(latest["rows"][0]["user"], "carol");
    assert!(latest["newest"].as_i64() > newest.as_i64());
    assert_mentions(&gateway.admin().get("/keys").await.to_string(), &["9999-12-31"]);
}

#[tokio::test]
async fn without_descriptors_what_is_open_works_on_and_the_rest_recovers() {
    let (gateway, _) = in_use().await;
    let connect = || TcpStream::connect(gateway.url("").replace("http://", ""));
    let (first, second) = (connect().await.unwrap(), connect().await.unwrap());
    // Connections are accepted in order, so this shows that those two are.
    gateway.ready().await;
    let free = limit(&gateway, Resource::Nofile, 3);

    let call = |key| gateway.unconnected(key, STATELESS).prepare_call(ECHO, "{}");
    assert_eq!(call(ALICE).send_over(first).await.unwrap().reply().await.text(), "{}");
    let needs_a_process = call(BOB).send_over(second).await.unwrap().reply().await;
    assert_mentions(&needs_a_process.failure(), &["Too many open files"]);
    let waiting = tokio::spawn(call(ALICE).send());
    gateway.logs(&["cannot accept a connection", "Too many open files"]).await;

    free();
    assert_eq!(waiting.await.unwrap().reply().await.text(), "{}");
    let is_served = async || call(BOB).send().await.reply().await.result()["isError"] != true;
    eventually("Bob's process", is_served).await;
    assert_eq!(callers(&gateway.restart().await).await, ["alice", "alice", "alice", "bob"]);
}
