//! Adding rows, exactly once.

use sqlx::AnyConnection;

use super::{
    Row,
    block::{MAX_BYTES, MAX_ROWS, Packed},
};
use crate::{Result, Store, now_ms};

/// Rows that will become one block, one after another.
#[derive(Default)]
pub struct Chunk {
    bytes: Vec<u8>,
    rows: usize,
}

impl Chunk {
    /// Returns the bytes that it added.
    pub fn push(&mut self, row: &Row<'_>) -> usize {
        let before = self.bytes.len();
        postcard::to_io(&(&row.label, &row.facts), &mut self.bytes).expect("a Vec takes any write");
        self.rows += 1;
        self.bytes.len() - before
    }

    pub fn is_full(&self) -> bool {
        self.rows >= MAX_ROWS || self.bytes.len() >= MAX_BYTES
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn bytes(&self) -> usize {
        self.bytes.len()
    }

    fn pack(&self) -> Result<Option<Packed>> {
        let (mut rows, mut rest) = (Vec::with_capacity(self.rows), &self.bytes[..]);
        while !rest.is_empty() {
            let ((label, facts), after) = postcard::take_from_bytes(rest)?;
            rows.push(Row { label, facts });
            rest = after;
        }
        Packed::of(&rows)
    }
}

/// The rows that a writer stores in one transaction. It keeps one batch, and refills it.
pub struct Batch {
    chunks: Vec<Chunk>,
    writer: i64,
    number: i64,
}

impl Default for Batch {
    fn default() -> Self {
        Self { chunks: Vec::new(), writer: fastrand::i64(..), number: 0 }
    }
}

impl Batch {
    /// Drops the rows that it held, so they must have been stored.
    pub fn refill(&mut self, chunks: Vec<Chunk>) {
        (self.chunks, self.number) = (chunks, self.number + 1);
    }

    pub fn chunks(&self) -> &[Chunk] {
        &self.chunks
    }
}

/// Waits for other writers, and adds to the trail's count and weight. Returns the next id and the
/// weight as they were before.
pub(super) async fn lock_head(
    connection: &mut AnyConnection,
    rows: i64,
    weight: i64,
) -> Result<(i64, i64)> {
    let sql = "UPDATE audit_head SET next_id = next_id + $1, weight = weight + $2
               RETURNING next_id - $1, weight - $2";
    Ok(sqlx::query_as(sql).bind(rows).bind(weight).fetch_one(connection).await?)
}

pub(super) async fn insert(connection: &mut AnyConnection, id: i64, block: Packed) -> Result<()> {
    let insert = sqlx::query("INSERT INTO audit_blocks VALUES ($1, $2, $3, $4, $5, $6, $7)");
    let numbers = [id, block.row_count, block.first_at, block.last_at, block.weight];
    let insert = numbers.into_iter().fold(insert, |insert, number| insert.bind(number));
    insert.bind(block.outline).bind(block.contents).execute(connection).await?;
    Ok(())
}

impl Store {
    /// Returns about how many bytes the trail now takes. After an error, or if the future was dropped,
    /// call it again with the same batch: its rows are stored once even if that commit went through.
    pub async fn append_audit(&self, batch: &Batch) -> Result<u64> {
        // Every replica waits for the lock, so nothing is done under it that can be done before.
        let blocks = batch.chunks.iter().filter_map(|chunk| chunk.pack().transpose());
        let mut blocks = blocks.collect::<Result<Vec<_>>>()?;

        let mut transaction = self.pool.begin().await?;
        let sql = "INSERT INTO audit_writers VALUES ($1, $2, $3) ON CONFLICT (id)
                   DO UPDATE SET batch = $2, written_at = $3 WHERE audit_writers.batch < $2";
        let mark = sqlx::query(sql).bind(batch.writer).bind(batch.number).bind(now_ms());
        if mark.execute(&mut *transaction).await?.rows_affected() == 0 {
            blocks.clear();
        }
        let rows = blocks.iter().map(|block| block.row_count).sum();
        let added = blocks.iter().map(|block| block.weight).sum();
        let (mut next_id, weight) = lock_head(&mut transaction, rows, added).await?;
        for block in blocks {
            let id = next_id;
            next_id += block.row_count;
            insert(&mut transaction, id, block).await?;
        }
        transaction.commit().await?;
        Ok((weight + added).unsigned_abs())
    }
}
