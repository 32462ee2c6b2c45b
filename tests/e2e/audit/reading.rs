//! The API and the command.

use testkit::{ADMIN, within};
use tokio::io::{AsyncBufReadExt, BufReader};

use super::*;
use crate::assert_mentions;

/// Rows 1 to 3 are Alice's, and 4 is Bob's.
async fn used() -> (Gateway, Mock) {
    let (gateway, mock) = behind("").await;
    for (key, tool) in [(ALICE, ECHO), (ALICE, "mcp__a__wrong"), (ALICE, ECHO), (BOB, ECHO)] {
        gateway.client(key, HANDSHAKE).await.call(tool, "{}").await;
    }
    (gateway, mock)
}

#[tokio::test]
async fn rows_are_filtered_and_paged_and_a_user_sees_only_their_own() {
    let (gateway, _mock) = used().await;
    for (key, query, ids, next) in [
        (ADMIN, "limit=3", json!([4, 3, 2]), json!(2)),
        (ADMIN, "before=2", json!([1]), Value::Null),
        (ADMIN, "after=1&limit=2", json!([2, 3]), json!(3)),
        (ADMIN, "user=alice&server=a&tool=echo&since=1h", json!([3, 1]), Value::Null),
        (ADMIN, "outcome=tool_error&since=2020-01-01", json!([2]), Value::Null),
        (ADMIN, "until=2020-01-01T00:00:00Z", json!([]), Value::Null),
        (BOB, "", json!([4]), Value::Null),
    ] {
        let page = gateway.api(key).get(&format!("/audit?{query}")).await;
        let found: Value =
            page["rows"].as_array().unwrap().iter().map(|it| it["id"].clone()).collect();
        assert_eq!((found, &page["next"]), (ids, &next), "{query}");
    }
    let refusal = |query| gateway.api(BOB).prepare_get(&format!("/audit?{query}")).refusal();
    assert_eq!(refusal("user=alice").await, "403 not_admin");
    for bad in [
        "usr=bob",
        "user=bob&user=alice",
        "limit=many",
        "limit=0",
        "outcome=fine",
        "since=soon",
        "before=1&after=1",
        "wait=true",
    ] {
        assert_eq!(refusal(bad).await, "400 bad_request", "{bad}");
    }
}

#[tokio::test]
async fn the_command_prints_lines_json_and_csv_in_which_text_stays_text() {
    let (gateway, _mock) = used().await;
    gateway.client(BOB, HANDSHAKE).await.call("=1+1\u{202e}", "{}").await;

    let json = gateway.run(&["audit", "--json", "--limit", "2", "--user", "alice"]).await.stdout;
    let rows: Vec<Value> = json.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(words(&rows, "tool"), ["wrong", "echo"]);

    let table = gateway.run(&["audit"]).await.stdout;
    assert_mentions(&table, &["OUTCOME", "a/wrong", "tool_error", r"=1+1\u{202e}"]);

    let csv = gateway.run(&["audit", "--all", "--csv"]).await.stdout;
    assert_eq!(csv.lines().map(|line| line.split(',').count()).collect::<Vec<_>>(), [19; 6]);
    assert_mentions(&csv, &[r#","'=1+1\u{202e}","#]);
}

#[tokio::test]
async fn following_prints_each_new_row_once_until_the_gateway_stops() {
    let (gateway, _mock) = used().await;
    let url = gateway.url("");
    let args = ["audit", "-f", "-n", "1", "--json", "--url", &url, "--key", BOB];
    let mut follower = tokio::process::Command::from(gateway.setup.command(&args));
    let mut follower = follower.kill_on_drop(true).spawn().unwrap();
    let mut output = BufReader::new(follower.stdout.take().unwrap()).lines();
    for id in [4, 6, 8] {
        let line = within("a row", output.next_line()).await.unwrap().unwrap();
        assert_eq!(serde_json::from_str::<Value>(&line).unwrap()["id"], id);
        for key in [ALICE, BOB] {
            gateway.client(key, STATELESS).await.call(ECHO, "{}").await;
        }
    }
    gateway.stop().await;
    assert_eq!(within("its end", follower.wait()).await.unwrap().code(), Some(1));
}
