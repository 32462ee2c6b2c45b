//! Deciding through the API and the command, and the webhook.

use futures_util::future::join_all;
use testkit::{ADMIN, BOB, ERAS, HttpReply, STATELESS};

use super::*;

#[tokio::test]
async fn the_caller_or_an_admin_decides_and_others_see_nothing() {
    let (gateway, mock) = asking("").await;
    for (earlier, (era, key)) in ERAS.into_iter().zip([ALICE, ADMIN]).enumerate() {
        let (call, path) = queued(&gateway, &gateway.client(ALICE, era).await, r#"{"n":1}"#).await;
        let bob = gateway.api(BOB);
        assert_eq!(bob.get("/approvals").await, json!({"approvals": []}));
        assert_eq!(bob.prepare_get(&path).refusal().await, "404 not_waiting");
        for action in ["approve", "deny"] {
            let request = bob.prepare_post(&format!("{path}/{action}"), "{}");
            assert_eq!(request.refusal().await, "404 not_waiting");
        }
        assert_eq!(mock.calls().len(), earlier);
        approve(&gateway, key, &path).await;
        assert_eq!(call.await.unwrap().text(), r#"{"n":1}"#);
    }
}

#[tokio::test]
async fn with_approvers_the_caller_never_approves() {
    let (gateway, mock) = asking(r#"approvers = ["admin", "group:eng"]"#).await;
    let able_admin = gateway.unconnected(ADMIN, STATELESS).capable_of(json!({"elicitation": {}}));
    let (call, path) = queued(&gateway, &able_admin, "{}").await;
    let own = gateway.admin().prepare_post(&format!("{path}/approve"), "{}");
    assert_eq!(own.refusal().await, "403 not_approver");
    assert!(mock.calls().is_empty());
    approve(&gateway, ALICE, &path).await;
    assert_eq!(call.await.unwrap().text(), "{}");
}

#[tokio::test]
async fn of_racing_verdicts_one_counts() {
    let (gateway, mock) = asking("").await;
    let (call, path) = queued(&gateway, &gateway.client(ALICE, STATELESS).await, "{}").await;
    let actions = ["approve", "deny"].repeat(5);
    let post = |action| gateway.admin().prepare_post(&format!("{path}/{action}"), "{}").send();
    let answers = join_all(actions.iter().map(post)).await;
    let won: Vec<_> = actions.iter().zip(answers).filter(|(_, it)| it.status == 200).collect();
    assert_eq!(won.len(), 1);
    call.await.unwrap();
    assert_eq!(mock.calls().len(), usize::from(*won[0].0 == "approve"));
}

#[tokio::test]
async fn the_command_lists_shows_denies_and_approves() {
    let (gateway, mock) = asking(r#"message = "Mind production""#).await;
    let client = gateway.client(ALICE, HANDSHAKE).await;
    let (call, path) = queued(&gateway, &client, r#"{"text":"\u001b[2J"}"#).await;
    let id = path.rsplit('/').next().unwrap();
    assert_mentions(&gateway.run(&["approvals"]).await.stdout, &[id, "alice", "a/echo"]);
    let shown = gateway.run(&["approvals", "show", id]).await.stdout;
    assert_mentions(&shown, &["Mind production", r#""text": "\u001b[2J""#]);
    gateway.run(&["approvals", "deny", id, "--reason", "Not on a Friday"]).await;
    assert_not_run(&call.await.unwrap(), &mock, "admin declined the call: Not on a Friday");
    assert_mentions(&gateway.run(&["approvals", "approve", id]).await.stderr, &["no call"]);

    let (call, path) = queued(&gateway, &client, "{}").await;
    gateway.run(&["approvals", "approve", path.rsplit('/').next().unwrap()]).await;
    assert_eq!(call.await.unwrap().text(), "{}");
}

#[tokio::test]
async fn a_follower_sees_calls_come_and_go() {
    let (gateway, _mock) = asking("").await;
    let mut stream = gateway.admin().prepare_get("/events/approvals").send().await;
    assert_eq!(stream.next().await.unwrap()["approvals"], json!([]));
    let (_call, path) = queued(&gateway, &gateway.client(ALICE, STATELESS).await, "{}").await;
    assert_eq!(stream.next().await.unwrap()["approvals"][0]["name"], "echo");
    approve(&gateway, ADMIN, &path).await;
    assert_eq!(stream.next().await.unwrap()["approvals"], json!([]));
}

#[tokio::test]
async fn the_webhook_gets_arguments_only_if_told_and_cannot_block_a_call() {
    let failing = Mock::http(STATELESS).on_http(|_| async { Some(HttpReply::status(500)) });
    let silent = Mock::http(STATELESS).on_http(|_| std::future::pending());
    for (hook, with_arguments) in [(failing, false), (silent, true)] {
        let more = if with_arguments { "include_arguments = true" } else { "" };
        let url = hook.url();
        let table =
            format!("[approvals.webhook]\nurl = \"{url}\"\nheaders.X-Token = \"t0ken\"\n{more}");
        let (gateway, _mock) = asking(&table).await;
        let client = gateway.client(ALICE, STATELESS).await;
        let (call, path) = queued(&gateway, &client, r#"{"text":"private"}"#).await;
        let post = hook.http_requests.first("the announcement", |_| true).await;
        assert_eq!(post.header("x-token"), Some("t0ken"));
        assert!(path.ends_with(post.body["id"].as_str().unwrap()));
        let link = gateway.url(&format!("/console{path}"));
        assert!(post.body["link"] == link && post.body["text"].as_str().unwrap().ends_with(&link));
        assert_eq!(post.body.raw().contains("private"), with_arguments);
        if !with_arguments {
            gateway.logs(&["webhook failed", "500"]).await;
        }
        approve(&gateway, ADMIN, &path).await;
        assert_eq!(call.await.unwrap().text(), r#"{"text":"private"}"#);
    }
}
