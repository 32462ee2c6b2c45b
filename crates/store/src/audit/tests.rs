use std::{task::Poll, time::Duration};

use super::*;
use crate::{Store, StoreError, tests::Database};

fn row<'a>(user: &'a str, tool: &'a str, at: i64) -> Row<'a> {
    let label = Label { user, tool, server: "git", ..Label::default() };
    Row { label, facts: Facts { at, micros: 1500, ..Facts::default() } }
}

fn batch(rows: &[Row<'_>], per_block: usize) -> Batch {
    let pack = |rows: &[Row<'_>]| {
        let mut chunk = Chunk::default();
        rows.iter().for_each(|row| _ = chunk.push(row));
        chunk
    };
    let mut batch = Batch::default();
    batch.refill(rows.chunks(per_block).map(pack).collect());
    batch
}

async fn ids(store: &Store, filter: &Filter, from: fn(i64) -> Cursor, start: i64) -> Vec<i64> {
    let (mut ids, mut next) = (Vec::new(), Some(start));
    while let Some(id) = next {
        let page = store.audit_rows(filter, from(id), 333, |id, _| id).await.unwrap();
        ids.extend(page.rows);
        next = page.next;
    }
    ids
}

async fn counted(store: &Store) -> i64 {
    let activity = store.audit_activity(&Filter::default(), 60 * MINUTE).await.unwrap();
    activity.slices.iter().map(|slice| slice.sums.calls).sum()
}

async fn merge(store: &Store) {
    while store.merge_audit(u64::MAX).await.unwrap() {}
}

/// The rows of each block, once the trail's weight is seen to be theirs.
async fn blocks(store: &Store) -> Vec<i64> {
    let blocks = sqlx::query_as("SELECT row_count, weight FROM audit_blocks ORDER BY id");
    let blocks: Vec<(i64, i64)> = blocks.fetch_all(&store.pool).await.unwrap();
    let weight = sqlx::query_scalar("SELECT weight FROM audit_head").fetch_one(&store.pool);
    let weight: i64 = weight.await.unwrap();
    assert_eq!(weight, blocks.iter().map(|block| block.1).sum::<i64>());
    blocks.iter().map(|block| block.0).collect()
}

fn each_minute(count: i64) -> Vec<Row<'static>> {
    (0..count).map(|minute| row("alice", "log", minute * MINUTE)).collect()
}

#[tokio::test]
async fn paging_either_way_agrees_with_a_plain_search() {
    for database in Database::both() {
        let store = database.open().await.unwrap();
        let mut random = fastrand::Rng::with_seed(5);
        let mut rows = Vec::new();
        for per_block in [1, 1024, 7, 700, 3] {
            let mut next = |at| {
                let user = if random.u32(..900) == 0 { "rare" } else { "alice" };
                let tool = ["log", "push", "nul\0", "nul\u{fffd}"][random.usize(..4)];
                // Replicas' clocks differ, so times are only roughly in order.
                let mut row = row(user, tool, at * 100 + random.i64(0..90_000));
                if random.u32(..400) == 0 {
                    (row.label.kind, row.label.outcome) =
                        (Kind::ALL[at as usize % 2], Outcome::Failed);
                }
                row
            };
            let more: Vec<_> = (rows.len() as i64..).take(1100).map(&mut next).collect();
            store.append_audit(&batch(&more, per_block)).await.unwrap();
            rows.extend(more);
        }
        assert_eq!(counted(&store).await, 5500);

        for filter in [
            Filter::default(),
            Filter { user: Some("rare".into()), ..Filter::default() },
            Filter { tool: Some("nul\0".into()), since: Some(200_500), ..Filter::default() },
            Filter { outcome: Some(Outcome::Failed), kind: Some(Kind::Call), ..Filter::default() },
            Filter { since: Some(130_001), until: Some(310_007), ..Filter::default() },
        ] {
            let is_wanted = |Row { label, facts }: &Row<'_>| {
                filter.user.as_ref().is_none_or(|user| user == label.user)
                    && filter.tool.as_ref().is_none_or(|tool| tool == label.tool)
                    && filter.kind.is_none_or(|kind| kind == label.kind)
                    && filter.outcome.is_none_or(|outcome| outcome == label.outcome)
                    && filter.since.is_none_or(|since| facts.at >= since)
                    && filter.until.is_none_or(|until| facts.at < until)
            };
            let wanted = (1..).zip(&rows).filter(|(_, row)| is_wanted(row)).map(|(id, _)| id);
            let mut wanted: Vec<i64> = wanted.collect();
            assert!(!wanted.is_empty());
            assert_eq!(ids(&store, &filter, Cursor::After, 0).await, wanted, "{filter:?}");
            wanted.reverse();
            assert_eq!(ids(&store, &filter, Cursor::Before, i64::MAX).await, wanted, "{filter:?}");
            // The next filter meets blocks that are merged further.
            store.merge_audit(u64::MAX).await.unwrap();
        }
    }
}

#[tokio::test]
async fn a_batch_that_is_written_again_is_stored_once() {
    for database in Database::both() {
        let store = database.open().await.unwrap();
        let first = batch(&[row("alice", "log", 1)], 1);
        store.append_audit(&first).await.unwrap();
        store.append_audit(&batch(&[row("bob", "log", 2)], 1)).await.unwrap();
        merge(&store).await;
        assert_eq!(blocks(&store).await, [2]);
        store.append_audit(&first).await.unwrap();
        store.append_audit(&batch(&[row("bob", "log", 3)], 1)).await.unwrap();
        assert_eq!(ids(&store, &Filter::default(), Cursor::After, 0).await, [1, 2, 3]);
        assert_eq!(counted(&store).await, 3);
    }
}

#[tokio::test]
async fn writers_at_once_leave_no_gap_and_count_every_row() {
    for database in Database::both() {
        let store = database.open().await.unwrap();
        let write = async |user| {
            let rows: Vec<_> = (0..1100).map(|minute| row(user, "log", minute * MINUTE)).collect();
            store.append_audit(&batch(&rows, 1024)).await.unwrap()
        };
        let weights = tokio::join!(write("ann"), write("bob"));
        assert_eq!(weights.0.max(weights.1), 2 * weights.0.min(weights.1));
        let all = ids(&store, &Filter::default(), Cursor::After, 0).await;
        assert_eq!(all, Vec::from_iter(1..=2200));
        let bobs = Filter { user: Some("bob".into()), ..Filter::default() };
        assert_eq!(ids(&store, &bobs, Cursor::After, 0).await.len(), 1100);
        assert_eq!(counted(&store).await, 2200);
    }
}

#[tokio::test]
async fn a_batch_that_failed_half_way_leaves_nothing_and_can_be_retried() {
    for database in Database::both() {
        let store = database.open().await.unwrap();
        let run = async |sql| sqlx::raw_sql(sql).execute(&store.pool).await.unwrap();
        let rows = batch(&[row("alice", "log", 1)], 1);
        run("ALTER TABLE audit_blocks RENAME TO away").await;
        store.append_audit(&rows).await.unwrap_err();
        run("ALTER TABLE away RENAME TO audit_blocks").await;
        store.append_audit(&rows).await.unwrap();
        assert_eq!(ids(&store, &Filter::default(), Cursor::After, 0).await, [1]);
    }
}

#[tokio::test]
async fn the_oldest_rows_go_by_age_and_by_size() {
    for database in Database::both() {
        let store = database.open().await.unwrap();
        let weight = store.append_audit(&batch(&each_minute(3000), 2)).await.unwrap();
        let left = async || ids(&store, &Filter::default(), Cursor::After, 0).await;

        while store.prune_audit(1500 * MINUTE, weight).await.unwrap() {}
        assert_eq!(left().await, (1501..=3000).collect::<Vec<_>>());
        assert_eq!(counted(&store).await, 1500);

        while store.prune_audit(0, weight / 10).await.unwrap() {}
        let left = left().await;
        assert!((290..=300).contains(&left.len()) && left.last() == Some(&3000), "{left:?}");
    }
}

#[tokio::test]
async fn the_trails_clock_catches_up_gradually_and_is_never_ahead() {
    for database in Database::both() {
        let store = database.open().await.unwrap();
        store.append_audit(&batch(&[row("alice", "log", 100 * MINUTE)], 1)).await.unwrap();
        // In minutes: what the gateway's clock says, how long it has run, and the trail's clock then.
        for (now, ran, expected) in [
            (100, 0, 100),
            (101, 1, 101),
            // A wrong clock, which is then set right.
            (1_000_000, 0, 101),
            (1_000_001, 1, 111),
            (103, 1, 103),
            // A long time off.
            (1003, 50, 603),
            (1053, 50, 1053),
            // A clock that is behind, and then set right.
            (0, 1, 0),
            (1055, 1, 100),
        ] {
            let clock = store.advance_audit_clock(now * MINUTE, Duration::from_mins(ran));
            assert_eq!(clock.await.unwrap(), expected * MINUTE, "at {now}");
        }
    }
}

#[tokio::test]
async fn a_trail_from_before_its_clock_goes_on_from_its_last_row() {
    for database in Database::both() {
        let store = database.open().await.unwrap();
        store.append_audit(&batch(&each_minute(10), 4)).await.unwrap();
        let again = concat!(
            "ALTER TABLE audit_head DROP COLUMN clock;",
            include_str!("../migrations/011_audit_clock.sql")
        );
        sqlx::raw_sql(again).execute(&store.pool).await.unwrap();
        assert_eq!(store.advance_audit_clock(i64::MAX, Duration::ZERO).await.unwrap(), 9 * MINUTE);
    }
}

#[tokio::test]
async fn merging_fills_blocks_and_changes_no_row() {
    for database in Database::both() {
        let store = database.open().await.unwrap();
        let names = Vec::from_iter((0..2500).map(|n| format!("é{n}")));
        let odd = |n: usize| {
            let name = |of: usize| names[n % of + of].as_str();
            let (kind, outcome) = (Kind::ALL[n % 2], Outcome::ALL[n % 5]);
            let [user, app, profile, method, server] = [3, 7, 17, 37, 77].map(name);
            let [tool, target, decision, rule, detail] = [200, 401, 11, 13, 19].map(name);
            let named = Label { kind, outcome, user, server, tool, ..Label::default() };
            let label = Label { app, profile, method, target, decision, rule, detail, ..named };
            let (at, micros) = (n as i64 * 7919 % 1000, u64::MAX >> (n % 64));
            let (request_bytes, result_bytes) = (n as u64, 1 << (n % 40));
            let (arguments, result) = (name(1000), name(2));
            Row {
                label,
                facts: Facts { at, micros, request_bytes, result_bytes, arguments, result },
            }
        };
        let rows = Vec::from_iter((0..2500).map(odd));
        let check = |id, row: &Row<'_>| assert_eq!(*row, rows[id as usize - 1]);
        let mut stored = 0;
        for (upto, per_block, expected) in [
            (10, 1, &[10][..]),
            (1030, 2, &[1024, 6]),
            (2054, 1024, &[1024, 6, 1024]),
            (2500, 9, &[1024, 6, 1024, 446]),
        ] {
            store.append_audit(&batch(&rows[stored..upto], per_block)).await.unwrap();
            stored = upto;
            merge(&store).await;
            assert_eq!(blocks(&store).await, expected);
            let page = store.audit_rows(&Filter::default(), Cursor::After(0), 9999, check).await;
            assert_eq!(page.unwrap().rows.len(), upto);
        }
    }
}

#[tokio::test]
async fn merging_goes_on_past_a_run_that_ends_with_the_blocks_in_view() {
    let database = Database::Sqlite(tempfile::tempdir().unwrap());
    let store = database.open().await.unwrap();
    store.append_audit(&batch(&each_minute(1024), 1024)).await.unwrap();
    store.append_audit(&batch(&each_minute(1030), 1)).await.unwrap();
    merge(&store).await;
    assert_eq!(blocks(&store).await, [1024, 1024, 6]);
}

#[tokio::test]
async fn a_reader_misses_and_repeats_nothing_if_blocks_are_merged_under_it() {
    for database in Database::both() {
        for (cursor, per_block) in [(Cursor::After(0), 5), (Cursor::Before(i64::MAX), 5)]
            .into_iter()
            // These are too heavy to bring their contents along.
            .chain([(Cursor::After(0), 200), (Cursor::Before(i64::MAX), 200)])
        {
            let store = database.open().await.unwrap();
            while store.prune_audit(i64::MAX, 0).await.unwrap() {}
            store.append_audit(&batch(&each_minute(1000), per_block)).await.unwrap();
            let (all, has_begun) = (Filter::default(), std::cell::Cell::new(false));
            let mut reading = std::pin::pin!(store.audit_rows(&all, cursor, 9999, |_, row| {
                has_begun.set(true);
                row.facts.at / MINUTE
            }));
            // It is held after its first block, where it yields.
            std::future::poll_fn(|context| {
                assert!(reading.as_mut().poll(context).is_pending());
                if has_begun.get() { Poll::Ready(()) } else { Poll::Pending }
            })
            .await;
            merge(&store).await;
            assert_eq!(blocks(&store).await, [1000]);
            let mut minutes = reading.await.unwrap().rows;
            if cursor != Cursor::After(0) {
                minutes.reverse();
            }
            assert_eq!(minutes, Vec::from_iter(0..1000), "{cursor:?} {per_block}");
        }
    }
}

#[tokio::test]
async fn replicas_that_write_merge_prune_and_follow_at_once_lose_no_row() {
    for database in Database::both() {
        let store = database.open().await.unwrap();
        store.append_audit(&batch(&each_minute(60), 1)).await.unwrap();
        let replica = async || {
            for minute in 1..=30 {
                store.append_audit(&batch(&[row("bob", "log", 99 * MINUTE); 2], 1)).await.unwrap();
                store.merge_audit(u64::MAX).await.unwrap();
                store.prune_audit(minute * MINUTE, u64::MAX).await.unwrap();
            }
        };
        let follower = async {
            let mut seen = vec![30];
            while let Some(&last @ ..240) = seen.last() {
                seen.extend(ids(&store, &Filter::default(), Cursor::After, last).await);
            }
            seen
        };
        let (seen, ..) = tokio::join!(follower, replica(), replica(), replica());
        assert_eq!(seen, Vec::from_iter(30..=240));
        merge(&store).await;
        store.prune_audit(30 * MINUTE, u64::MAX).await.unwrap();
        assert_eq!(blocks(&store).await, [210]);
        let left = ids(&store, &Filter::default(), Cursor::After, 0).await;
        assert_eq!(left, Vec::from_iter(31..=240));
    }
}

#[tokio::test]
async fn a_damaged_block_holds_up_only_the_merge_of_its_own_run() {
    for database in Database::both() {
        let store = database.open().await.unwrap();
        store.append_audit(&batch(&each_minute(2000), 250)).await.unwrap();
        let damage = sqlx::query("UPDATE audit_blocks SET outline = $1 WHERE id = 1");
        damage.bind(vec![255_u8]).execute(&store.pool).await.unwrap();
        assert!(matches!(store.merge_audit(u64::MAX).await, Err(StoreError::DamagedAudit(1))));
        merge(&store).await;
        assert_eq!(blocks(&store).await, [250, 250, 250, 250, 1000]);
    }
}

#[tokio::test]
async fn a_flood_of_made_up_names_does_not_hide_a_busy_tool() {
    let database = Database::Sqlite(tempfile::tempdir().unwrap());
    let store = database.open().await.unwrap();
    let names = Vec::from_iter((0..60_000).map(|n| n.to_string()));
    let tools = names.chunks(1000).flat_map(|some| some.iter().map(String::as_str).chain(["log"]));
    let rows = Vec::from_iter(tools.map(|tool| row("alice", tool, 1)));
    store.append_audit(&batch(&rows, 1024)).await.unwrap();
    let Activity { tools, users, .. } = store.audit_activity(&Filter::default(), 1).await.unwrap();
    assert_eq!((&*tools[0].1, tools[0].2.calls, tools.len()), ("log", 60, 20));
    assert_eq!(users[0].1.calls, 60_060);
}
