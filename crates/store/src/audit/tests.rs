use super::*;
use crate::{Store, tests::Database};

fn row(user: &'static str, tool: &'static str, at: i64) -> Row<'static> {
    let label = Label { user, tool, server: "git", ..Label::default() };
    Row { label, facts: Facts { at, micros: 1500, ..Facts::default() } }
}

fn batch(rows: &[Row<'_>], per_block: usize) -> Batch {
    let pack = |rows: &[Row<'_>]| {
        let mut chunk = Chunk::default();
        rows.iter().for_each(|row| _ = chunk.push(row));
        chunk
    };
    Batch::new(rows.chunks(per_block).map(pack).collect())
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
    let sql = "SELECT CAST(COALESCE(SUM(calls), 0) AS BIGINT) FROM audit_totals";
    sqlx::query_scalar(sql).fetch_one(&store.pool).await.unwrap()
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
                row(user, tool, at * 100 + random.i64(0..90_000))
            };
            let more: Vec<_> = (rows.len() as i64..).take(1100).map(&mut next).collect();
            store.append_audit(&mut batch(&more, per_block)).await.unwrap();
            rows.extend(more);
        }
        assert_eq!(counted(&store).await, 5500);

        for filter in [
            Filter::default(),
            Filter { user: Some("rare".into()), ..Filter::default() },
            Filter { tool: Some("nul\0".into()), since: Some(200_500), ..Filter::default() },
            Filter { since: Some(130_001), until: Some(310_007), ..Filter::default() },
        ] {
            let is_wanted = |Row { label, facts }: &Row<'_>| {
                filter.user.as_ref().is_none_or(|user| user == label.user)
                    && filter.tool.as_ref().is_none_or(|tool| tool == label.tool)
                    && filter.since.is_none_or(|since| facts.at >= since)
                    && filter.until.is_none_or(|until| facts.at < until)
            };
            let wanted = (1..).zip(&rows).filter(|(_, row)| is_wanted(row)).map(|(id, _)| id);
            let mut wanted: Vec<i64> = wanted.collect();
            assert!(!wanted.is_empty());
            assert_eq!(ids(&store, &filter, Cursor::After, 0).await, wanted, "{filter:?}");
            wanted.reverse();
            assert_eq!(ids(&store, &filter, Cursor::Before, i64::MAX).await, wanted, "{filter:?}");
        }
    }
}

#[tokio::test]
async fn a_batch_that_is_written_again_is_stored_once() {
    for database in Database::both() {
        let store = database.open().await.unwrap();
        let mut first = batch(&[row("alice", "log", 1)], 1);
        store.append_audit(&mut first).await.unwrap();
        store.append_audit(&mut batch(&[row("bob", "log", 2)], 1)).await.unwrap();
        store.append_audit(&mut first).await.unwrap();
        store.append_audit(&mut batch(&[row("bob", "log", 3)], 1)).await.unwrap();
        assert_eq!(ids(&store, &Filter::default(), Cursor::After, 0).await, [1, 2, 3]);
        assert_eq!(counted(&store).await, 3);
    }
}

#[tokio::test]
async fn writers_at_once_leave_no_gap_and_count_every_row() {
    for database in Database::both() {
        let store = database.open().await.unwrap();
        let write = async |user| {
            // Each row has a total of its own.
            let rows: Vec<_> = (0..1100).map(|minute| row(user, "log", minute * MINUTE)).collect();
            store.append_audit(&mut batch(&rows, 1024)).await.unwrap()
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
        let mut rows = batch(&[row("alice", "log", 1)], 1);
        run("ALTER TABLE audit_totals RENAME TO away").await;
        store.append_audit(&mut rows).await.unwrap_err();
        run("ALTER TABLE away RENAME TO audit_totals").await;
        store.append_audit(&mut rows).await.unwrap();
        assert_eq!(ids(&store, &Filter::default(), Cursor::After, 0).await, [1]);
    }
}

#[tokio::test]
async fn the_oldest_rows_go_by_age_and_by_size() {
    for database in Database::both() {
        let store = database.open().await.unwrap();
        let rows: Vec<_> = (0..3000).map(|minute| row("alice", "log", minute * MINUTE)).collect();
        let weight = store.append_audit(&mut batch(&rows, 2)).await.unwrap();
        let left = async || ids(&store, &Filter::default(), Cursor::After, 0).await;

        while store.prune_audit(1500 * MINUTE, weight).await.unwrap() {}
        assert_eq!(left().await, (1501..=3000).collect::<Vec<_>>());
        assert_eq!(counted(&store).await, 1500);

        while store.prune_audit(0, weight / 10).await.unwrap() {}
        let left = left().await;
        assert!((290..=300).contains(&left.len()) && left.last() == Some(&3000), "{left:?}");
    }
}
