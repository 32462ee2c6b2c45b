//! Which rows are deleted, and when.

use super::*;

const YEAR_PASSES: &str =
    "UPDATE audit_blocks SET first_at = first_at - 31536000000, last_at = last_at - 31536000000";
const GATEWAY_RAN: &str = "UPDATE audit_head SET clock = (SELECT MAX(last_at) FROM audit_blocks)";

/// Leaves three rows, and starts again after `steps`. A gateway prunes and then merges when it starts.
async fn assert_blocks_after(steps: [&'static str; 2], expected: &[i64]) {
    let (gateway, _mock) = behind("").await;
    for _ in 0..3 {
        gateway.client(ALICE, STATELESS).await.call(ECHO, "{}").await;
        // Reading stores what waits, so that each row is a block of its own.
        rows(&gateway, "").await;
    }
    gateway.stop().await;
    let mut database = database(&gateway).await;
    for step in steps {
        sqlx::raw_sql(step).execute(&mut database).await.unwrap();
    }
    let _gateway = gateway.setup.start().await;
    eventually(&format!("blocks of {expected:?}"), async || {
        let blocks = sqlx::query_scalar::<_, i64>("SELECT row_count FROM audit_blocks");
        blocks.fetch_all(&mut database).await.unwrap() == expected
    })
    .await;
}

#[tokio::test]
async fn rows_go_once_the_gateway_has_seen_them_grow_old() {
    assert_blocks_after([GATEWAY_RAN, YEAR_PASSES], &[]).await;
}

#[tokio::test]
async fn a_clock_that_jumps_past_max_age_deletes_nothing() {
    assert_blocks_after([YEAR_PASSES, GATEWAY_RAN], &[3]).await;
}

#[tokio::test]
async fn the_oldest_rows_go_when_the_trail_is_too_large() {
    let (gateway, _mock) = behind("[audit]\nmax_size = '25KB'\narguments = true").await;
    let alice = gateway.client(ALICE, STATELESS).await;
    for n in 0..5 {
        alice.call(ECHO, json!({"n": n.to_string(), "text": "x ".repeat(5000)})).await;
        // Reading stores what waits, so that each row is a block of its own.
        rows(&gateway, "").await;
    }
    eventually("only the last two", async || {
        rows(&gateway, "").await.iter().map(|row| &row["arguments"]["n"]).eq(&["3", "4"])
    })
    .await;
}
