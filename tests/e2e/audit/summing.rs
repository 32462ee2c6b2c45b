//! The sums for charts, and the export.

use futures_util::future::join_all;
use testkit::{ADMIN, Postgres};

use super::*;

/// Of each entry: its name, then its calls, tool errors, denials and failures.
fn counts(entries: &Value) -> Vec<String> {
    let line = |it: &Value| {
        let figures = ["calls", "tool_errors", "denied", "failed"].map(|name| it[name].to_string());
        format!("{} {}", it["name"].as_str().unwrap_or("-"), figures.join(" "))
    };
    entries.as_array().unwrap().iter().map(line).collect()
}

#[tokio::test]
async fn calls_are_summed_by_time_server_tool_and_user_in_either_database() {
    let postgres = Postgres::start();
    for database in [String::new(), postgres.toml()] {
        let mock = server();
        let rule = "[[policy.rules]]\ntools = ['a/hidden']\naction = 'deny'";
        let gateway = Setup::new().setting(&database).server("a", &mock).table(rule).start().await;
        let alice = gateway.client(ALICE, HANDSHAKE).await;
        for tool in ["echo", "echo", "wrong", "broken", "hidden"] {
            alice.call(&format!("mcp__a__{tool}"), "{}").await;
        }
        gateway.client(BOB, HANDSHAKE).await.call("nothing", "{}").await;
        gateway.admin().post("/reload", "{}").await;

        let all = gateway.admin().get("/activity").await;
        assert_eq!(counts(&json!([all["total"]])), ["- 6 1 1 2"]);
        assert_eq!(counts(&all["servers"]), ["a 5 1 1 1"]);
        assert_eq!(counts(&all["users"]), ["alice 5 1 1 1", "bob 1 0 0 1"]);
        assert_eq!(
            counts(&all["tools"]),
            [
                "echo 2 0 0 0",
                "nothing 1 0 0 1",
                "broken 1 0 0 1",
                "hidden 1 0 1 0",
                "wrong 1 1 0 0"
            ]
        );
        let steps = all["steps"].as_array().unwrap();
        assert_eq!((steps.len(), &all["step_seconds"]), (97, &json!(900)));
        assert_eq!(steps.iter().map(|it| it["calls"].as_i64().unwrap()).sum::<i64>(), 6);
        assert!(all["total"]["p95_under_ms"].as_f64() > all["total"]["mean_ms"].as_f64());

        for (key, query, calls) in [
            (ADMIN, "user=alice&server=a&tool=echo&since=5m", 2),
            (ADMIN, "until=2020-01-01", 0),
            (BOB, "", 1),
        ] {
            let some = gateway.api(key).get(&format!("/activity?{query}")).await;
            assert_eq!(some["total"]["calls"], calls, "{query}");
        }
    }
}

#[tokio::test]
async fn the_sums_are_bounded_whatever_is_asked_or_was_called() {
    let (gateway, _mock) = behind("").await;
    let alice = gateway.client(ALICE, STATELESS).await;
    for n in 0..25 {
        alice.call(&format!("made_up_{n}"), "{}").await;
    }
    let all = gateway.admin().get("/activity?since=1970-01-01&until=9999-01-01").await;
    assert_eq!(all["total"]["calls"], 25);
    assert_eq!(counts(&all["tools"]).len(), 20);
    assert!(counts(&all["steps"]).len() <= 100);

    let refusal = |query| gateway.api(BOB).prepare_get(&format!("/activity?{query}")).refusal();
    assert_eq!(refusal("user=alice").await, "403 not_admin");
    for bad in ["since=1h&until=2h", "since=soon", "step=1"] {
        assert_eq!(refusal(bad).await, "400 bad_request", "{bad}");
    }
}

#[tokio::test]
async fn the_export_holds_every_row_as_the_command_writes_it_and_a_users_only_their_own() {
    let (gateway, _mock) = behind("").await;
    let alice = gateway.client(ALICE, STATELESS).await;
    // More than one page.
    for _ in 0..35 {
        join_all((0..30).map(|_| alice.call("nothing", "{}"))).await;
    }
    gateway.client(BOB, STATELESS).await.call("=1+1", "{}").await;

    let mut all = gateway.admin().prepare_get("/audit.csv").send().await;
    assert_eq!(all.headers["content-type"], "text/csv; charset=utf-8");
    let all = all.text().await;
    assert_eq!(all.lines().count(), 1052);
    assert_eq!(all, gateway.run(&["audit", "--all", "--csv"]).await.stdout);

    let own = gateway.api(BOB).prepare_get("/audit.csv").send().await.text().await;
    assert!(own.lines().count() == 2 && own.contains(r#","'=1+1","#), "{own}");
    let refusal = |query| gateway.api(BOB).prepare_get(&format!("/audit.csv?{query}")).refusal();
    assert_eq!(refusal("user=alice").await, "403 not_admin");
    assert_eq!(refusal("limit=5").await, "400 bad_request");
}
