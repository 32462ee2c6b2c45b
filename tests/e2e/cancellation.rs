//! A handshake client cancels by notification, a stateless one by hanging up.

use serde_json::json;
use testkit::{
    ALICE, BOB, Client, ERAS, Gate, HANDSHAKE, Journal, Mock, Request, STATELESS, Setup,
};

use crate::{exposed, with_every_kind};

/// `work` reports progress, then records whether it was cancelled or the gate opened.
fn working(mock: &Mock, gate: &Gate, ends: &Journal<&'static str>) -> Mock {
    let (gate, ends) = (gate.clone(), ends.clone());
    mock.tool("work", move |call| {
        let (opened, ends) = (gate.opened(), ends.clone());
        async move {
            call.progress(0, 1);
            ends.record(tokio::select! {
                biased;
                () = call.cancelled() => "cancelled",
                () = opened => "finished",
            });
            call.echo()
        }
    })
}

fn work(client: &Client, server: &str) -> Request {
    let params = json!({"name": exposed(server, "work"), "_meta": {"progressToken": 1}});
    client.post(client.envelope(r#""job""#, "tools/call", params))
}

async fn cancel(client: &Client) {
    assert_eq!(
        client.notify("notifications/cancelled", r#"{"requestId":"job"}"#).await.status,
        202
    );
}

#[tokio::test]
async fn cancelling_reaches_the_server_in_every_pairing() {
    let (gate, ends) = (Gate::new(), Journal::default());
    let (gateway, mocks) =
        with_every_kind(|mock| working(mock, &gate, &ends), Setup::new(), "").await;
    for era in ERAS {
        let client = gateway.client(ALICE, era).await;
        for (name, _) in &mocks {
            let before = ends.all().len();
            let mut call = work(&client, name).send().await;
            call.expect("notifications/progress").await;
            if era == HANDSHAKE {
                cancel(&client).await;
                assert!(call.rest().await.is_empty(), "a cancelled request gets no response");
            }
            drop(call);
            assert_eq!(ends.nth(before, name, |_| true).await, "cancelled");
            assert_eq!(client.call(&exposed(name, "echo"), "{}").await.text(), "{}");
        }
    }
}

#[tokio::test]
async fn a_stateless_client_cancels_by_leaving_before_any_reply() {
    let mock = Mock::stdio(HANDSHAKE).tool("hang", |call| call.hang());
    let gateway = Setup::new().server("a", &mock).start().await;
    let call = tokio::spawn(gateway.client(ALICE, STATELESS).await.call("mcp__a__hang", "{}"));
    let received = mock.receives("tools/call").await;
    call.abort();
    assert_eq!(
        mock.receives("notifications/cancelled").await["params"]["requestId"],
        received["id"]
    );
}

#[tokio::test]
async fn neither_a_disconnect_nor_another_session_cancels_a_sessions_call() {
    let (gate, ends) = (Gate::new(), Journal::default());
    let (gateway, mocks) =
        with_every_kind(|mock| working(mock, &gate, &ends), Setup::new(), "").await;
    let alice = gateway.client(ALICE, HANDSHAKE).await;
    for (name, _) in &mocks {
        work(&alice, name).send().await.expect("notifications/progress").await;
        for key in [ALICE, BOB] {
            cancel(&gateway.client(key, HANDSHAKE).await).await;
        }
        alice.call(&exposed(name, "echo"), "{}").await.text();
    }
    gate.open();
    ends.nth(mocks.len() - 1, "every call to end", |_| true).await;
    assert_eq!(ends.all(), vec!["finished"; mocks.len()]);
}

#[tokio::test]
async fn deleting_a_session_cancels_its_calls() {
    let ends = Journal::default();
    let mock = working(&Mock::http(STATELESS), &Gate::new(), &ends);
    let gateway = Setup::new().server("a", &mock).start().await;
    let alice = gateway.client(ALICE, HANDSHAKE).await;
    let _call = work(&alice, "a").send().await;
    alice.http("DELETE").send().await;
    assert_eq!(ends.first("the call to end", |_| true).await, "cancelled");
}
