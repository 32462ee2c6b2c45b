//! A timeout fails one call, and says so.

use std::time::Duration;

use futures_util::future::join_all;
use serde_json::json;
use testkit::{ALICE, Gate, HANDSHAKE, HttpReply, Mock, Reply, Setup};

use crate::{assert_mentions, exposed, with_every_kind};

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

#[tokio::test]
async fn a_server_that_never_pauses_for_breath_still_times_out() {
    let mock = Mock::http(HANDSHAKE).on_http(|request| async move {
        let comments = std::iter::repeat(":\n".repeat(32 << 10).into());
        (request.body.method() == "tools/call").then(|| HttpReply::event_stream().chunks(comments))
    });
    let gateway = Setup::new().server_with("a", &mock, "timeout = '1s'").start().await;
    let failure = gateway.client(ALICE, HANDSHAKE).await.call(super::ECHO, "{}").await.failure();
    assert_mentions(&failure, &["1s", "may have run"]);
}
