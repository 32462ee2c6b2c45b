//! What one replica is told reaches the others.

use testkit::{BOB, HANDSHAKE, Issuer, List, Signal};

use super::*;
use crate::{
    approvals::{ASK, approve, queue_of, queued},
    oauth::app::{App, text},
    pins::{describe, withholds},
    steering::{WAIT, processes},
    workspaces,
};

#[tokio::test]
async fn keys_grants_and_audit_rows_reach_the_other_replica() {
    let (postgres, mock) = (Postgres::start(), Mock::http(STATELESS));
    let (one, other) = pair(&postgres, |setup| setup.server("a", &mock)).await;
    let follow = other.admin().prepare_get("/audit?after=0&wait=true&user=bob").json();
    let (followed, _) = tokio::join!(follow, status_at(&one, BOB, "/mcp"));
    assert_eq!(followed["rows"][0]["tool"], "echo");

    let (key, id) = mint(&one, ALICE, json!({})).await;
    answers(&other, &key, 200).await;
    let mut stream = other.client(&key, STATELESS).await.changes().await;
    revoke(&one, ALICE, &id).await;
    stream.text().await;
    assert_eq!(status_at(&other, &key, "/mcp").await, 401);

    let tokens = App::registered(&one, "/mcp").await.sign_in(&one, ALICE).await;
    let token = text(&tokens["access_token"]);
    let mut stream = other.client(token, STATELESS).await.changes().await;
    let grants = one.admin().get("/grants").await;
    one.admin().post(&format!("/grants/{}/revoke", text(&grants["grants"][0]["id"])), "{}").await;
    stream.text().await;
    assert_eq!(status_at(&other, token, "/mcp").await, 401);
}

#[tokio::test]
async fn approving_restarting_and_vetoing_a_server_reach_the_other_replica() {
    let (postgres, mock) = (Postgres::start(), Mock::stdio(HANDSHAKE));
    let workspace = Setup::new();
    workspaces::write(&workspace, "repo", &workspaces::entry(&mock));
    let setting = format!("workspaces = [{:?}]", workspace.path("repo"));
    let (one, other) = pair(&postgres, |setup| setup.setting(&setting)).await;
    workspaces::approve(&one).await;
    other.admin().sees_state("w", "ready").await;

    let (started, _) = processes(&mock);
    one.admin().steer("restart", "w", WAIT).await;
    eventually("both to restart", async || processes(&mock).0 >= started + 2).await;
    offers(&other, &["mcp__w__echo"]).await;
    assert_eq!(processes(&mock).0, started + 2);

    one.admin().steer("disable", "w", "{}").await;
    offers(&other, &[]).await;
}

#[tokio::test]
async fn of_two_first_sights_one_is_pinned_and_accepting_reaches_both() {
    let postgres = Postgres::start();
    let words = ["One.", "Other."];
    let mocks = words.map(|words| describe(&Mock::stdio(HANDSHAKE), words));
    // One command, which reaches a different server from each folder.
    let setups = mocks.each_ref().map(|mock| {
        let setup = replica(&postgres);
        let script = setup.path("server.sh");
        std::fs::write(&script, format!("exec {} {}", Mock::program(), mock.address())).unwrap();
        setup.table("[servers.a]\ncommand = 'sh'\nargs = ['server.sh']\ncwd = '.'\nshare = 'everyone'\nsandbox = false")
    });
    let (one, other) = tokio::join!(setups[0].start(), setups[1].start());
    let (gateways, mut loser) = ([one, other], None);
    eventually("one to withhold its own", async || {
        for (at, gateway) in gateways.iter().enumerate() {
            if gateway.admin().get("/pins/a").await["changes"][0]["reason"] == "changed" {
                loser = Some(at);
            }
        }
        loser.is_some()
    })
    .await;
    let (winner, loser) = (1 - loser.unwrap(), loser.unwrap());
    withholds(&gateways[winner], 0).await;

    describe(&mocks[winner], words[loser]).announce(List::Tools);
    withholds(&gateways[winner], 1).await;
    let digest = withholds(&gateways[loser], 1).await["digest"].take();
    gateways[loser].admin().post("/pins/a/accept", json!({"digest": digest})).await;
    withholds(&gateways[winner], 0).await;
}

#[tokio::test]
async fn a_call_waits_as_long_as_its_replica_lives_and_is_approved_at_any() {
    let (postgres, mock) = (Postgres::start(), Mock::http(STATELESS));
    let prepare = |setup: Setup| setup.server("a", &mock).table(ASK);
    let (living, dying) = pair(&postgres, prepare).await;
    let (call, path) = queued(&living, &living.client(ALICE, STATELESS).await, "{}").await;
    let doomed = dying.client(BOB, STATELESS).await.prepare_call(ECHO, "{}");
    tokio::spawn(doomed.try_send());
    queue_of(&living, 2).await;

    let late = prepare(replica(&postgres)).start().await;
    queue_of(&late, 2).await;
    dying.signal(Signal::KILL);
    assert_eq!(queue_of(&late, 1).await[0]["user"], "alice");
    approve(&late, ADMIN, &path).await;
    assert_eq!(call.await.unwrap().text(), "{}");
    assert_eq!(mock.calls().len(), 1);
}

#[tokio::test]
async fn people_have_one_name_and_one_standing_everywhere() {
    let (postgres, issuer) = (Postgres::start(), Issuer::default());
    let mock = Mock::http(STATELESS);
    let prepare = |setup: Setup| setup.server("a", &mock).table(&issuer.toml("groups = ['eng']"));
    let (one, other) = pair(&postgres, prepare).await;
    let token = |at: &Gateway, subject: &str, group: &str| {
        issuer.token(&json!({
            "aud": at.url("/mcp"), "sub": subject, "groups": [group],
            "email": "ann@example.com", "email_verified": true,
        }))
    };
    let (first, second) = (token(&one, "1", "eng"), token(&other, "2", "eng"));
    let both = tokio::join!(status_at(&one, &first, "/mcp"), status_at(&other, &second, "/mcp"));
    assert_eq!(both, (200, 200));
    audit::rows(&other, "").await;
    let mut users = audit::words(&audit::rows(&one, "").await, "user");
    users.sort();
    assert_eq!(users, ["oidc:ann@example.com", "oidc:ann@example.com~2"]);

    let mut stream = other.client(&second, STATELESS).await.changes().await;
    assert_eq!(status_at(&one, &token(&one, "2", "gone"), "/mcp").await, 403);
    stream.text().await;
}
