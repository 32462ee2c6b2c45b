//! Limits on the rate and concurrency of calls.

mod replicas;

use futures_util::future::join_all;
use serde_json::json;
use testkit::{ALICE, BOB, Client, ERAS, Gateway, HANDSHAKE, Mock, STATELESS, Setup, eventually};

use crate::{assert_mentions, exposed, steering::slow_server};

fn limit(settings: &str) -> String {
    format!("[[policy.limits]]\n{settings}")
}

async fn limited(mock: &Mock, settings: &str) -> Gateway {
    Setup::new().server("a", mock).table(&limit(settings)).start().await
}

async fn passes(client: &Client, server: &str, tool: &str) -> bool {
    client.call(&exposed(server, tool), "{}").await.result()["isError"] != true
}

fn two_tools() -> Mock {
    Mock::http(STATELESS).tool("other", async |call| call.echo())
}

#[tokio::test]
async fn calls_beyond_the_burst_never_reach_the_server_and_say_when_to_retry() {
    for era in ERAS {
        let mock = Mock::http(HANDSHAKE);
        let gateway = limited(&mock, "name = 'quota'\nrate = '10/day'\nburst = 3").await;
        let alice = gateway.client(ALICE, era).await;
        let passed = join_all((0..20).map(|_| passes(&alice, "a", "echo"))).await;
        assert_eq!(passed.into_iter().filter(|passed| *passed).count(), 3);
        let refusal = alice.call("mcp__a__echo", "{}").await.failure();
        assert_mentions(&refusal, &["(quota)", "10 calls in 1day", "Retry in 2h 2", "did not run"]);
        assert_eq!(mock.calls().len(), 3);
        eventually("18 denials in the audit trail", async || {
            let rows = gateway.admin().get("/audit?outcome=denied").await;
            rows.to_string().matches("(quota)").count() == 18
        })
        .await;
    }
}

#[tokio::test]
async fn a_limit_counts_what_it_matches_per_what_it_says() {
    // Alice calls a/echo, a/echo, a/other and b/echo; then Bob calls a/echo twice.
    for (settings, expected) in [
        ("", "y---y-"),
        ("per = 'all'", "y-----"),
        ("per = 'server'", "y--y--"),
        ("per = 'tool'", "y-yy--"),
        ("per = 'user+tool'", "y-yyy-"),
        ("tools = ['a/e*']", "y-yyy-"),
        ("servers = ['b']", "yyyyyy"),
        ("groups = ['eng']", "y---yy"),
        ("users = ['bob']", "yyyyy-"),
    ] {
        let mock = two_tools();
        let setup = Setup::new().server("a", &mock).server("b", &mock);
        let gateway = setup.table(&limit(&format!("rate = '1/day'\n{settings}"))).start().await;
        let alices = [("a", "echo"), ("a", "echo"), ("a", "other"), ("b", "echo")];
        let calls = alices.map(|call| (ALICE, call)).into_iter().chain([(BOB, alices[0]); 2]);
        let mut seen = String::new();
        for (key, (server, tool)) in calls {
            let client = gateway.client(key, STATELESS).await;
            seen.push(if passes(&client, server, tool).await { 'y' } else { '-' });
        }
        assert_eq!(seen, expected, "{settings}");
        assert_eq!(mock.calls().len(), expected.matches('y').count());
    }
}

#[tokio::test]
async fn a_refused_call_uses_up_no_limit() {
    let mock = two_tools();
    let setup = Setup::new().server("a", &mock).table(&limit("rate = '2/day'"));
    let setup = setup.table(&limit("tools = ['a/echo']\nrate = '1/day'"));
    let gateway =
        setup.table("[[policy.rules]]\nwhen = 'has(args.bad)'\naction = 'deny'").start().await;
    let alice = gateway.client(ALICE, STATELESS).await;
    assert!(passes(&alice, "a", "echo").await);
    assert_mentions(&alice.call("mcp__a__echo", "{}").await.failure(), &["limit 2"]);
    assert_mentions(&alice.call("mcp__a__other", r#"{"bad":1}"#).await.failure(), &["Denied"]);
    assert!(passes(&alice, "a", "other").await);
    assert_mentions(&alice.call("mcp__a__other", "{}").await.failure(), &["limit 1"]);
    // Both refuse now, and the longer wait is the one to know.
    assert_mentions(&alice.call("mcp__a__echo", "{}").await.failure(), &["limit 2"]);
    assert_eq!(mock.calls().len(), 2);
}

#[tokio::test]
async fn a_place_in_flight_is_freed_when_its_call_ends_or_is_cancelled() {
    let (mock, gate) = slow_server();
    let gateway = limited(&mock, "concurrent = 1").await;
    let alice = gateway.client(ALICE, STATELESS).await;
    let slow = tokio::spawn(alice.call("mcp__a__slow", "{}"));
    mock.receives("tools/call").await;
    gateway.admin().post("/reload", "{}").await;
    assert_mentions(&alice.call("mcp__a__echo", "{}").await.failure(), &["1 call at a time"]);
    assert_eq!(mock.calls().len(), 1);

    slow.abort();
    eventually("a free place", async || passes(&alice, "a", "echo").await).await;
    gate.open();
    assert!(passes(&alice, "a", "slow").await && passes(&alice, "a", "slow").await);
}

#[tokio::test]
async fn counts_last_through_a_reload_unless_their_limit_changes() {
    let setup = Setup::new().server("a", &Mock::http(STATELESS));
    let gateway = setup.clone().table(&limit("rate = '1/day'")).start().await;
    let alice = gateway.client(ALICE, STATELESS).await;
    assert!(passes(&alice, "a", "echo").await);
    let moved = limit("concurrent = 9\n") + &limit("name = 'new'\nrate = '1/day'");
    for (limits, is_fresh) in [(moved, false), (limit("rate = '2/day'"), true)] {
        setup.clone().table(&limits).save();
        gateway.admin().post("/reload", "{}").await;
        assert_eq!(passes(&alice, "a", "echo").await, is_fresh);
    }
}

#[tokio::test]
async fn a_retry_round_is_free_only_if_the_server_asked_for_it() {
    for (client, server) in ERAS.into_iter().flat_map(|client| ERAS.map(|it| (client, it))) {
        let mock = Mock::http(server).tool("ask", async |call| {
            let form =
                json!({"message": "?", "requestedSchema": {"type": "object", "properties": {}}});
            for key in ["first", "second"] {
                if let Err(reply) = call.ask(key, "elicitation/create", form.clone()).await {
                    return reply;
                }
            }
            call.echo()
        });
        let gateway = limited(&mock, "rate = '1/day'\nconcurrent = 1").await;
        let alice = gateway.unconnected(ALICE, client).capable_of(json!({"elicitation": {}}));
        let alice = alice.connect().await;
        let accept = json!({"action": "accept", "content": {}});
        let params = json!({"name": "mcp__a__ask"});
        let reply = alice.request_answering("tools/call", params, |_| accept.clone()).await;
        assert_eq!(reply.text(), "{}");

        let received = mock.calls().len();
        let made_up = json!({"name": "mcp__a__ask", "inputResponses": {"first": accept}});
        assert_mentions(&alice.request("tools/call", made_up).await.failure(), &["limit 1"]);
        assert_eq!(mock.calls().len(), received);
    }
}

#[tokio::test]
async fn a_limit_that_makes_no_sense_is_refused_with_its_line() {
    for (settings, why) in [
        ("users = ['bob']", "`rate`, `concurrent` or both"),
        ("rate = 60", "60/min"),
        ("concurrent = 1\nburst = 2", "needs a `rate`"),
        ("concurrent = 0", "from 1"),
        ("concurrent = 1\nper = 'key'", "user+tool"),
        ("concurrent = 1\ntools = []", "is empty"),
    ] {
        let refusal = Setup::new().table(&limit(settings)).refusal().await;
        assert_mentions(&refusal, &[why, "gateway.toml:"]);
    }
}
