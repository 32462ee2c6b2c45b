//! `max_message` and timeouts fail one call, and say so.

use std::time::Duration;

use futures_util::future::join_all;
use serde_json::json;
use testkit::{ALICE, ERAS, Gate, HANDSHAKE, Mock, Reply, STATELESS, Setup};

use crate::{assert_mentions, exposed, with_every_kind};

fn with_big_tool(mock: &Mock) -> Mock {
    mock.tool("big", |call| async move {
        let text = "x".repeat(call.arguments()["size"].as_u64().unwrap() as usize);
        Reply::result(format!(r#"{{"content":[{{"type":"text","text":"{text}"}}]}}"#))
    })
}

#[tokio::test]
async fn messages_of_megabytes_pass_by_default() {
    let mocks = [("process", Mock::stdio(HANDSHAKE)), ("endpoint", Mock::http(HANDSHAKE))];
    let mocks = mocks.map(|(name, mock)| (name.into(), with_big_tool(&mock)));
    let gateway = Setup::new().servers(&mocks, "").start().await;
    let alice = gateway.client(ALICE, HANDSHAKE).await;
    let arguments = format!(r#"{{"size":{},"padding":"{}"}}"#, 10 << 20, "y".repeat(3 << 20));
    for (name, mock) in &mocks {
        assert_eq!(alice.call(&exposed(name, "big"), &arguments).await.text().len(), 10 << 20);
        assert!(mock.calls()[0].raw().contains(&arguments));
    }
}

#[tokio::test]
async fn a_result_past_max_message_fails_that_call_only() {
    let setup = Setup::new().setting("max_message = '64KiB'");
    let (gateway, mocks) = with_every_kind(with_big_tool, setup, "").await;
    let alice = gateway.client(ALICE, STATELESS).await;
    for (name, _) in &mocks {
        let tool = exposed(name, "big");
        let failure = alice.call(&tool, json!({"size": 200_000})).await.failure();
        assert_mentions(&failure, &[name, "max_message"]);
        assert_eq!(alice.call(&tool, json!({"size": 60_000})).await.text().len(), 60_000);
    }
}

#[tokio::test]
async fn a_request_past_max_message_reaches_no_server() {
    let mock = Mock::stdio(HANDSHAKE);
    let gateway = Setup::new().setting("max_message = '16KiB'").server("a", &mock).start().await;
    for era in ERAS {
        let alice = gateway.client(ALICE, era).await;
        let call = alice.prepare_call("mcp__a__echo", json!({"text": "x".repeat(17_000)}));
        let mut response = call.send().await;
        assert_eq!(response.status, 413);
        assert_mentions(&response.text().await, &["max_message"]);
    }
    assert!(mock.calls().is_empty());
}

#[tokio::test]
async fn a_call_that_times_out_is_cancelled_and_may_have_run() {
    let script = |mock: &Mock| {
        let cancelled = Gate::new();
        let seen = cancelled.clone();
        mock.tool("hang", move |call| {
            let cancelled = cancelled.clone();
            async move {
                call.cancelled().await;
                cancelled.open();
                Reply::Nothing
            }
        })
        .tool("await-cancel", move |_| {
            let cancelled = seen.opened();
            async {
                cancelled.await;
                Reply::text("cancelled")
            }
        })
    };
    let (gateway, mocks) = with_every_kind(script, Setup::new(), "timeout = '1s'").await;
    let alice = &gateway.client(ALICE, HANDSHAKE).await;
    join_all(mocks.iter().map(|(name, _)| async move {
        let failure = alice.call(&exposed(name, "hang"), "{}").await.failure();
        assert_mentions(&failure, &[name, "1s", "may have run"]);
        assert_eq!(alice.call(&exposed(name, "await-cancel"), "{}").await.text(), "cancelled");
    }))
    .await;
}

#[tokio::test]
async fn progress_extends_the_timeout_up_to_max_timeout() {
    let mock = Mock::stdio(HANDSHAKE).tool("work", |call| async move {
        let steps = call.arguments()["steps"].as_u64().unwrap();
        let mut pace = tokio::time::interval(Duration::from_millis(50));
        for step in 0..steps {
            pace.tick().await;
            call.progress(step, steps);
        }
        Reply::text("done")
    });
    let setup = Setup::new().server_with("roomy", &mock, "timeout = '1s'");
    let gateway =
        setup.server_with("capped", &mock, "timeout = '1s'\nmax_timeout = '1500ms'").start().await;
    let alice = gateway.client(ALICE, HANDSHAKE).await;
    let work = |server, steps: u64| {
        let params = json!({"name": exposed(server, "work"), "arguments": {"steps": steps}, "_meta": {"progressToken": server}});
        alice.request("tools/call", params)
    };
    let (roomy, capped) = tokio::join!(work("roomy", 30), work("capped", 400));
    assert_eq!(roomy.text(), "done");
    assert_mentions(&capped.failure(), &["capped", "may have run"]);
}
