//! Deleting old rows, and merging small blocks. Any replica may do either at any time.

use std::ops::Range;

use super::{
    block::{MAX_BYTES, MAX_ROWS, Outline, Packed},
    write::{insert, lock_head},
};
use crate::{Result, Store, StoreError::DamagedAudit};

/// Keeps each transaction short, since writers wait for it.
const BLOCKS_AT_ONCE: usize = 512;
/// A trail that is too large loses whole blocks, so no merge makes one of more than this part of it.
const PARTS: u64 = 100;
/// A block of this many rows is not worth adding to another, so a busy gateway merges little.
const ENOUGH_ROWS: i64 = 256;

/// A block's id, rows, weight, outline and contents.
type Whole = (i64, i64, i64, Vec<u8>, Vec<u8>);

impl Store {
    /// Deletes some of the oldest rows, if they ended before `before` or the trail takes more than
    /// `max_bytes`. Returns whether more may be due.
    pub async fn prune_audit(&self, before: i64, max_bytes: u64) -> Result<bool> {
        let sql = "SELECT first_at, (SELECT weight FROM audit_head) FROM audit_blocks ORDER BY id LIMIT 1";
        let first: Option<(i64, i64)> = sqlx::query_as(sql).fetch_optional(&self.pool).await?;
        if first.is_none_or(|(at, weight)| at >= before && weight.unsigned_abs() <= max_bytes) {
            return Ok(false);
        }
        let gone = sqlx::query("DELETE FROM audit_writers WHERE written_at < $1").bind(before);
        gone.execute(&self.pool).await?;

        let mut transaction = self.pool.begin().await?;
        let (next_id, mut weight) = lock_head(&mut transaction, 0, 0).await?;
        let sql = "SELECT id, first_at, last_at, weight FROM audit_blocks ORDER BY id LIMIT $1";
        let oldest = sqlx::query_as(sql).bind(BLOCKS_AT_ONCE as i64 + 1);
        let oldest: Vec<(i64, i64, i64, i64)> = oldest.fetch_all(&mut *transaction).await?;
        let mut due = 0;
        for (_, _, last_at, its_weight) in oldest.iter().take(BLOCKS_AT_ONCE) {
            if *last_at >= before && weight.unsigned_abs() <= max_bytes {
                break;
            }
            weight -= its_weight;
            due += 1;
        }
        let (kept, kept_at) = oldest.get(due).map_or((next_id, before), |block| (block.0, block.1));
        for (sql, value) in [
            ("DELETE FROM audit_blocks WHERE id < $1", kept),
            ("UPDATE audit_head SET weight = $1", weight),
        ] {
            sqlx::query(sql).bind(value).execute(&mut *transaction).await?;
        }
        transaction.commit().await?;
        // On a quiet gateway one block spans a long time.
        if kept_at < before {
            self.repack(kept..kept + 1, before).await?;
        }
        Ok(due == BLOCKS_AT_ONCE)
    }

    /// Makes one block of the next run of small ones. Returns whether more may be due.
    pub async fn merge_audit(&self, max_bytes: u64) -> Result<bool> {
        let sql = "SELECT id, row_count, weight FROM audit_blocks
                   WHERE id >= (SELECT merged_to FROM audit_head) ORDER BY id LIMIT $1";
        let blocks = sqlx::query_as(sql).bind(MAX_ROWS as i64 + 1);
        let blocks: Vec<(i64, i64, i64)> = blocks.fetch_all(&self.pool).await?;
        let max_weight = (max_bytes / PARTS).min(MAX_BYTES as u64).cast_signed();
        let fitting = |blocks: &[(i64, i64, i64)]| {
            let (mut rows, mut weight) = (0, 0);
            let fit = blocks.iter().take_while(|(id, its_rows, its_weight)| {
                let joins = rows == 0 || (*id == blocks[0].0 + rows && *its_rows < ENOUGH_ROWS);
                (rows, weight) = (rows + its_rows, weight + its_weight);
                joins && rows <= MAX_ROWS as i64 && weight <= max_weight
            });
            fit.count()
        };
        let run =
            (0..blocks.len()).map(|at| at..at + fitting(&blocks[at..])).find(|it| it.len() > 1);
        // The last run stays open, for rows that are yet to come.
        let open = match &run {
            Some(run) if run.end < blocks.len() => run.end,
            Some(run) => run.start,
            None => blocks.len().saturating_sub(1),
        };
        // First, so that a damaged block holds up only its own run.
        if open > 0 {
            let advance = sqlx::query("UPDATE audit_head SET merged_to = $1 WHERE merged_to < $1");
            advance.bind(blocks[open].0).execute(&self.pool).await?;
        }
        if let Some(run) = &run {
            self.repack(blocks[run.start].0..blocks[run.end - 1].0 + 1, i64::MIN).await?;
        }
        Ok(blocks.len() > MAX_ROWS || run.is_some_and(|run| run.end < blocks.len()))
    }

    /// Replaces the blocks that begin at `ids` with one, less its first rows if they ended before `before`.
    async fn repack(&self, ids: Range<i64>, before: i64) -> Result<()> {
        let sql = "SELECT id, row_count, weight, outline, contents FROM audit_blocks
                   WHERE id >= $1 AND id < $2 ORDER BY id";
        let old = sqlx::query_as(sql).bind(ids.start).bind(ids.end);
        let old: Vec<Whole> = old.fetch_all(&self.pool).await?;
        let mut rows = Vec::new();
        for (id, _, _, outline, contents) in &old {
            let its_rows = Outline::open(outline).and_then(|it| it.rows(&it.lines()?, contents));
            rows.extend(its_rows.ok_or(DamagedAudit(*id))?);
        }
        let due = rows.iter().take_while(|row| row.facts.at < before).count();
        let Some(new) = Packed::of(&rows[due..])? else { return Ok(()) };
        let added = new.weight - old.iter().map(|block| block.2).sum::<i64>();

        let mut transaction = self.pool.begin().await?;
        lock_head(&mut transaction, 0, added).await?;
        let sql = "DELETE FROM audit_blocks WHERE id >= $1 AND id < $2 RETURNING id, row_count";
        let deleted = sqlx::query_as(sql).bind(ids.start).bind(ids.end);
        let mut deleted: Vec<(i64, i64)> = deleted.fetch_all(&mut *transaction).await?;
        deleted.sort_unstable();
        // Another replica changed them meanwhile.
        if !deleted.into_iter().eq(old.iter().map(|block| (block.0, block.1))) {
            return Ok(transaction.rollback().await?);
        }
        insert(&mut transaction, old[0].0 + due as i64, new).await?;
        Ok(transaction.commit().await?)
    }
}
