//! The config is read again on a save or SIGHUP, and only what changed is touched.

use std::{fs, os::unix::fs::symlink};

use testkit::{ALICE, BOB, Gateway, HANDSHAKE, Mock, STATELESS, Setup, Signal, eventually};

use crate::{
    assert_mentions,
    steering::{names, processes, slow_server},
};

#[tokio::test]
async fn a_save_is_noticed_whether_written_renamed_or_linked() {
    let (setup, mock) = (Setup::new(), Mock::http(STATELESS));
    let gateway = setup.start().await;
    let with = |name| setup.clone().server(name, &mock).text();
    let config = setup.write("gateway.toml", with("written"));
    gateway.admin().sees_state("written", "ready").await;

    fs::rename(setup.write("new", with("renamed")), &config).unwrap();
    gateway.admin().sees_state("renamed", "ready").await;

    // As Kubernetes does: the file is a link through a linked folder, and that link is swapped.
    let point = |link, target| {
        symlink(target, setup.path("new")).unwrap();
        fs::rename(setup.path("new"), setup.path(link)).unwrap();
    };
    setup.write("v1/gateway.toml", with("linked"));
    setup.write("v2/gateway.toml", with("swapped"));
    point("..data", "v1");
    point("gateway.toml", "..data/gateway.toml");
    gateway.admin().sees_state("linked", "ready").await;
    point("..data", "v2");
    gateway.admin().sees_state("swapped", "ready").await;
}

#[tokio::test]
async fn sighup_reloads_and_restarts_nothing() {
    let mock = Mock::stdio(HANDSHAKE);
    let gateway = Setup::new().server("a", &mock).start().await;
    let before = gateway.admin().get("/servers").await;
    gateway.signal(Signal::HUP);
    gateway.logs(&["reloaded the config"]).await;
    assert_eq!(gateway.admin().get("/servers").await, before);
    assert_eq!(processes(&mock), (1, 1));
}

#[tokio::test]
async fn only_what_changed_is_touched_and_sessions_go_on() {
    let [kept, edited, removed, added] = [(); 4].map(|()| Mock::stdio(HANDSHAKE));
    let bare = Setup::new();
    let first = bare.clone().server("kept", &kept).server("edited", &edited);
    let gateway = first.server("removed", &removed).start().await;
    let alice = gateway.client(ALICE, HANDSHAKE).await;
    let mut changes = alice.changes().await;

    let second = bare.server("added", &added).server_with("edited", &edited, "env = { A = '1' }");
    second.server_with("kept", &kept, "# moved, and with a comment").save();
    changes.expect("notifications/tools/list_changed").await;
    for name in ["added", "edited"] {
        gateway.admin().sees_state(name, "ready").await;
    }
    removed.processes.all()[0].ended().await;
    assert_eq!(names(&gateway.admin().get("/servers").await), ["added", "edited", "kept"]);
    assert_eq!([&kept, &edited, &removed, &added].map(processes), [(1, 1), (2, 1), (1, 0), (1, 1)]);
    assert_eq!(edited.processes.all()[1].env["A"], "1");
    assert_eq!(alice.call("mcp__added__echo", "{}").await.text(), "{}");
}

#[tokio::test]
async fn a_call_to_a_server_that_is_removed_finishes() {
    let ((mock, gate), bare) = (slow_server(), Setup::new());
    let gateway = bare.clone().server("a", &mock).start().await;
    let call = tokio::spawn(gateway.client(ALICE, HANDSHAKE).await.call("mcp__a__slow", "{}"));
    mock.receives("tools/call").await;
    bare.save();
    gateway.admin().sees("no server", |status| names(status).is_empty()).await;
    gate.open();
    assert_eq!(call.await.unwrap().text(), "finished");
    mock.processes.all()[0].ended().await;
}

async fn admits(gateway: &Gateway, key: &str) -> bool {
    gateway.unconnected(key, HANDSHAKE).opening().send().await.status == 200
}

#[tokio::test]
async fn keys_come_and_go() {
    let setup = Setup::new();
    let gateway = setup.start().await;
    let (bob, new_key) = (gateway.client(BOB, HANDSHAKE).await, BOB.replace("bob", "new"));
    setup.write("gateway.toml", setup.text().replace(BOB, &new_key));
    eventually("the new key to work", async || admits(&gateway, &new_key).await).await;
    assert_eq!(bob.prepare("tools/list", "{}").send().await.status, 401);
    assert!(admits(&gateway, ALICE).await);
}

#[tokio::test]
async fn a_broken_or_missing_file_keeps_the_last_good_config_and_says_why() {
    let mock = Mock::stdio(HANDSHAKE);
    let setup = Setup::new().server("a", &mock);
    let gateway = setup.start().await;
    let says = async |cause| {
        let status = gateway.admin();
        status.sees(cause, |status| status["reload_error"].to_string().contains(cause)).await;
    };
    let path = setup.clone().setting("misspelt = 1").save();
    says("misspelt").await;
    gateway.logs(&["keeping the last good config"]).await;
    assert_mentions(&gateway.run(&["servers"]).await.stdout, &["gateway.toml:3", "misspelt"]);
    assert_eq!(gateway.admin().prepare_post("/reload", "{}").refusal().await, "422 invalid_config");
    fs::remove_file(path).unwrap();
    says("cannot read").await;
    assert_eq!(
        gateway.client(ALICE, HANDSHAKE).await.call("mcp__a__echo", "{}").await.text(),
        "{}"
    );

    setup.save();
    gateway.admin().sees("no error", |status| status["reload_error"].is_null()).await;
    assert_eq!(processes(&mock), (1, 1));
}

#[tokio::test]
async fn a_setting_that_needs_a_restart_is_named_in_a_warning() {
    let setup = Setup::new();
    let gateway = setup.start().await;
    setup.write("gateway.toml", setup.text().replace("\"state\"", "\"elsewhere\""));
    let status = gateway.admin().post("/reload", "{}").await;
    assert_mentions(&status["warnings"].to_string(), &["state_dir", "restarted"]);
    assert!(!setup.path("elsewhere").exists());
}
