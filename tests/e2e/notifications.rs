//! Progress, log lines and changes.

use std::sync::Arc;

use serde_json::{Value, json};
use testkit::{
    ALICE, BOB, Client, ERAS, HANDSHAKE, List, Message, Mock, STATELESS, Setup, mock::Received,
};
use tokio::sync::Barrier;

use crate::{exposed, with_every_kind};

const LOG: &str = "notifications/message";

/// What a call says before its reply.
async fn said(client: &Client, params: Value) -> Vec<Message> {
    let mut messages = client.prepare("tools/call", params).send().await.rest().await;
    messages.pop().unwrap().text();
    messages
}

#[tokio::test]
async fn two_users_with_one_progress_token_each_get_their_own() {
    let script = |mock: &Mock| {
        let both = Arc::new(Barrier::new(2));
        mock.tool("work", move |call| {
            let both = both.clone();
            async move {
                both.wait().await;
                (1..=2).for_each(|done| {
                    call.progress(done, call.arguments()["total"].as_u64().unwrap())
                });
                call.echo()
            }
        })
    };
    let (gateway, mocks) = with_every_kind(script, Setup::new(), "share = \"everyone\"").await;
    for (era, token) in ERAS.into_iter().flat_map(|era| [(era, json!("t")), (era, json!(u64::MAX))])
    {
        for (name, _) in &mocks {
            let work = async |key, total: u64| {
                let (tool, meta) = (exposed(name, "work"), json!({"progressToken": token}));
                let params = json!({"name": tool, "arguments": {"total": total}, "_meta": meta});
                let heard = said(&gateway.client(key, era).await, params).await;
                let heard: Vec<_> = heard.iter().map(|it| it["params"].clone()).collect();
                let step = |done| json!({"progressToken": token, "progress": done, "total": total});
                assert_eq!(heard, [1, 2].map(step), "{era} with {name}");
            };
            tokio::join!(work(ALICE, 10), work(BOB, 20));
        }
    }
}

#[tokio::test]
async fn a_client_gets_the_log_lines_that_it_asked_for() {
    let script = |mock: &Mock| {
        mock.tool("talk", |call| async move {
            ["debug", "error"].into_iter().for_each(|level| call.log(level, "line"));
            call.echo()
        })
    };
    let (gateway, mocks) = with_every_kind(script, Setup::new(), "").await;
    for era in ERAS {
        let client = gateway.client(ALICE, era).await;
        let unasked = if era == STATELESS { 0 } else { 1 };
        for (level, lines) in
            [(None, unasked), (Some("debug"), 2), (Some("error"), 1), (Some("alert"), 0)]
        {
            let mut meta = json!({});
            match level {
                Some(level) if era == STATELESS => {
                    meta["io.modelcontextprotocol/logLevel"] = level.into()
                }
                Some(level) => {
                    drop(client.request("logging/setLevel", json!({"level": level})).await)
                }
                None => {}
            }
            for (name, mock) in &mocks {
                let heard =
                    said(&client, json!({"name": exposed(name, "talk"), "_meta": meta})).await;
                assert_eq!(heard.len(), lines, "{era} with {name} at {level:?}");
                if mock.revision == STATELESS && level.is_some() {
                    let call = mock.calls().pop().unwrap();
                    assert_eq!(
                        call["params"]["_meta"]["io.modelcontextprotocol/logLevel"],
                        json!(level)
                    );
                } else if level == Some("debug") {
                    assert_eq!(
                        mock.requests("logging/setLevel").pop().unwrap()["params"]["level"],
                        "debug"
                    );
                }
            }
        }
    }
}

#[tokio::test]
async fn a_line_outside_any_call_reaches_the_connections_own_user_or_nobody() {
    for (share, is_heard) in [("user", true), ("everyone", false)] {
        let mock = Mock::stdio(HANDSHAKE).add(List::Resources, r#"{"uri":"n://a","name":"a"}"#);
        let gateway =
            Setup::new().server_with("a", &mock, &format!("share = {share:?}")).start().await;
        let alice = gateway.client(ALICE, HANDSHAKE).await;
        alice.request("resources/subscribe", r#"{"uri":"n://a"}"#).await.result();
        let mut stream = alice.changes().await;
        mock.notify(LOG, r#"{"level":"error","data":"private"}"#);
        mock.notify("notifications/resources/updated", r#"{"uri":"n://a"}"#);
        assert_eq!(stream.next().await.unwrap().method() == LOG, is_heard, "{share}");
    }
}

#[tokio::test]
async fn a_list_change_reaches_streams_and_the_listens_that_opted_in() {
    let prompts = |mock: &Mock| mock.list(List::Prompts, [r#"{"name":"old"}"#]);
    let (gateway, mocks) = with_every_kind(prompts, Setup::new(), "").await;
    let stateless = gateway.client(ALICE, STATELESS).await;
    let mut stream = gateway.client(ALICE, HANDSHAKE).await.changes().await;
    let mut all = stateless.changes().await;
    let mut prompts_only = stateless.listen(json!({"promptsListChanged": true})).await;
    for (name, mock) in &mocks {
        mock.listened_to().await;
        mock.tools(["new"]).announce(List::Tools);
        stream.expect("notifications/tools/list_changed").await;
        all.expect("notifications/tools/list_changed").await;
        assert!(stateless.tool_names().await.contains(&exposed(name, "new")));

        mock.list(List::Prompts, [r#"{"name":"new"}"#]).announce(List::Prompts);
        let change = prompts_only.next().await.unwrap();
        assert_eq!(change.method(), "notifications/prompts/list_changed");
        assert!(change["params"]["_meta"]["io.modelcontextprotocol/subscriptionId"].is_number());
        assert_eq!(
            mock.requests("subscriptions/listen").len(),
            usize::from(mock.revision == STATELESS)
        );
    }
}

#[tokio::test]
async fn a_servers_ping_is_answered_by_the_gateway() {
    let mock = Mock::http(HANDSHAKE).tool("ping", |call| async move {
        call.send_request("ping", "{}").await.result();
        call.echo()
    });
    let gateway = Setup::new().server("a", &mock).start().await;
    let client = gateway.client(ALICE, STATELESS).await;
    assert!(said(&client, json!({"name": "mcp__a__ping"})).await.is_empty());
}

#[tokio::test]
async fn a_subscription_outlasts_another_subscriber_and_a_reconnect() {
    const UPDATED: &str = "notifications/resources/updated";
    let uri = json!({"uri": "n://a"});
    for era in ERAS {
        let mock = Mock::stdio(era).add(List::Resources, r#"{"uri":"n://a","name":"a"}"#);
        let gateway = Setup::new().server("a", &mock).start().await;
        let session = gateway.client(ALICE, HANDSHAKE).await;
        session.request("resources/subscribe", &uri).await.result();
        let stateless = gateway.client(ALICE, STATELESS).await;
        let mut listen = stateless.listen(json!({"resourceSubscriptions": ["n://a"]})).await;
        session.request("resources/unsubscribe", &uri).await.result();
        mock.notify(UPDATED, &uri);
        assert_eq!(listen.expect(UPDATED).await["params"]["uri"], uri["uri"]);

        let first = mock.connections.all().pop().unwrap();
        mock.end_connections();
        let is_renewal =
            |request: &Received| request.connection != first && request.raw().contains("n://a");
        mock.received.first("a renewed subscription", is_renewal).await;
        assert!(mock.requests("resources/unsubscribe").is_empty());
    }
}
