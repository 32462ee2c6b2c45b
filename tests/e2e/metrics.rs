//! `/metrics`: who may read it, what it counts, and that its labels are bounded.

use std::time::Duration;

use testkit::{ADMIN, ALICE, Gateway, HANDSHAKE, List, Mock, Reply, STATELESS, Setup, eventually};

use crate::{assert_mentions, exposed, steering::slow_server};

const TOKEN: &str = "scrape-token-0123456789abcdef0123456789";

async fn scrape(gateway: &Gateway) -> String {
    let mut response = gateway.get("/metrics").key(ADMIN).send().await;
    assert_eq!(response.status, 200);
    response.text().await
}

fn value(text: &str, series: &str) -> Option<f64> {
    let rest =
        |line| str::strip_prefix(line, "trunkline_")?.strip_prefix(series)?.strip_prefix(' ');
    text.lines().find_map(rest).map(|number: &str| number.parse().unwrap())
}

pub async fn shows(gateway: &Gateway, series: &str, expected: u32) {
    let what = format!("{series} to be {expected}");
    eventually(&what, async || value(&scrape(gateway).await, series) == Some(expected.into()))
        .await;
}

fn calls(server: &str, tool: &str, outcome: &str) -> String {
    format!(r#"calls_total{{server="{server}",tool="{tool}",outcome="{outcome}"}}"#)
}

#[tokio::test]
async fn only_admins_and_the_token_may_scrape_and_the_token_may_do_nothing_else() {
    let gateway = Setup::new().setting(&format!("metrics_token = {TOKEN:?}")).start().await;
    for (key, status) in [(ADMIN, 200), (TOKEN, 200), (ALICE, 403), (&TOKEN[1..], 401), ("", 401)] {
        assert_eq!(gateway.get("/metrics").key(key).send().await.status, status, "{key}");
    }
    assert_eq!(gateway.get("/metrics").send().await.status, 401);
    for path in ["/mcp", "/api/servers"] {
        assert_eq!(gateway.get(path).key(TOKEN).send().await.status, 401);
    }
}

#[tokio::test]
async fn an_anonymous_caller_may_not_scrape() {
    let gateway = Setup::new().table("[auth]\nanonymous = true").start().await;
    assert_eq!(gateway.get("/metrics").send().await.status, 403);
}

#[tokio::test]
async fn a_token_that_is_empty_or_also_a_key_is_refused() {
    for token in ["", ALICE] {
        let refusal = Setup::new().setting(&format!("metrics_token = {token:?}")).refusal().await;
        assert_mentions(&refusal, &["metrics_token"]);
    }
}

#[tokio::test]
async fn each_outcome_is_counted_apart_even_with_audit_off() {
    let mock = Mock::http(STATELESS)
        .tools(["echo", "secret"])
        .tool("sad", async |_| Reply::result(r#"{"content":[],"isError":true}"#))
        .tool("broken", async |_| Reply::error(-32000, "no"))
        .tool("stuck", |_| std::future::pending::<Reply>());
    let setup = Setup::new().server("a", &mock).table("[audit]\nenabled = false");
    let rule = "[[policy.rules]]\ntools = [\"a/secret\"]\naction = \"deny\"";
    let gateway = setup.table(rule).start().await;
    let alice = gateway.client(ALICE, STATELESS).await;

    let stuck = tokio::spawn(alice.call(&exposed("a", "stuck"), "{}"));
    mock.receives("tools/call").await;
    stuck.abort();
    shows(&gateway, &calls("a", "stuck", "cancelled"), 1).await;
    for (tool, outcome) in
        [("echo", "ok"), ("sad", "tool_error"), ("broken", "failed"), ("secret", "denied")]
    {
        for _ in 0..2 {
            alice.call(&exposed("a", tool), "{}").await;
        }
        shows(&gateway, &calls("a", tool, outcome), 2).await;
    }
    shows(&gateway, &calls("a", "sad", "failed"), 0).await;
    shows(&gateway, r#"call_duration_seconds_count{server="a"}"#, 9).await;
    shows(&gateway, "calls_in_flight", 0).await;
}

#[tokio::test]
async fn waiting_on_a_person_or_a_server_is_not_time_that_the_gateway_added() {
    const WAIT: Duration = Duration::from_millis(300);
    let (mock, gate) = slow_server();
    let gateway =
        Setup::new().server("a", &mock).table("[policy]\ndefault = \"ask\"").start().await;
    let alice = gateway.client(ALICE, HANDSHAKE).await;
    let call = tokio::spawn(alice.call(&exposed("a", "slow"), "{}"));

    shows(&gateway, "approvals_waiting", 1).await;
    // The passing of time is what is tested.
    tokio::time::sleep(WAIT).await;
    let (admin, mut id) = (gateway.admin(), None);
    eventually("the call to be queued", async || {
        id = admin.get("/approvals").await["approvals"][0]["id"].as_str().map(String::from);
        id.is_some()
    })
    .await;
    admin.post(&format!("/approvals/{}/approve", id.unwrap()), "{}").await;
    mock.receives("tools/call").await;
    for (series, expected) in [
        ("approvals_waiting", 0),
        ("calls_in_flight", 1),
        (r#"server_calls_in_flight{server="a"}"#, 1),
        (r#"server_connections{server="a"}"#, 1),
        (r#"server_state{server="a",state="ready"}"#, 1),
        (r#"server_state{server="a",state="failed"}"#, 0),
    ] {
        shows(&gateway, series, expected).await;
    }
    tokio::time::sleep(WAIT).await;
    gate.open();
    call.await.unwrap();

    shows(&gateway, &calls("a", "slow", "ok"), 1).await;
    let text = scrape(&gateway).await;
    let sum = |name| value(&text, &format!(r#"call_{name}_seconds_sum{{server="a"}}"#)).unwrap();
    assert!(sum("added") > 0.0);
    assert!(sum("duration") - sum("added") >= 2.0 * WAIT.as_secs_f64(), "{text}");
    assert!(value(&text, "client_connections").unwrap() >= 1.0);
}

#[tokio::test]
async fn names_that_clients_make_up_add_no_series() {
    let gateway = Setup::new().server("a", &Mock::http(STATELESS)).start().await;
    let alice = gateway.client(ALICE, STATELESS).await;
    let before = scrape(&gateway).await.lines().count();
    for number in 0..20 {
        alice.call(&exposed("a", &format!("made_up_{number}")), "{}").await;
    }
    shows(&gateway, &calls("", "", "failed"), 20).await;
    assert_eq!(scrape(&gateway).await.lines().count(), before);
}

#[tokio::test]
async fn a_server_that_keeps_changing_its_tools_gets_a_bounded_number_of_series() {
    let names =
        |round| (0..110).map(move |number| format!("t{round}_{number}")).chain(["kept".into()]);
    let mock = Mock::stdio(HANDSHAKE).tools(names(0));
    let gateway = Setup::new().server("a", &mock).start().await;
    let alice = gateway.client(ALICE, STATELESS).await;
    for round in 0..3 {
        mock.tools(names(round)).announce(List::Tools);
        alice.sees_tool(&exposed("a", &format!("t{round}_0"))).await;
        for name in names(round) {
            alice.call(&exposed("a", &name), "{}").await;
        }
    }
    shows(&gateway, &calls("a", "kept", "ok"), 3).await;
    shows(&gateway, &calls("a", "(other)", "ok"), 3 * 110 + 1 - 200).await;
    let text = scrape(&gateway).await;
    let is_tool = |line: &&str| {
        line.contains(r#"server="a""#)
            && line.contains(r#"outcome="ok""#)
            && !line.contains(r#"tool="""#)
    };
    assert_eq!(text.lines().filter(is_tool).count(), 201);
}

#[tokio::test]
async fn open_streams_are_counted() {
    let gateway = Setup::new().server("a", &Mock::http(STATELESS)).start().await;
    let stream = gateway.client(ALICE, STATELESS).await.changes().await;
    shows(&gateway, "client_streams", 1).await;
    drop(stream);
    shows(&gateway, "client_streams", 0).await;
}
