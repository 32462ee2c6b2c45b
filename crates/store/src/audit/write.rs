//! Adding rows, exactly once.

use sqlx::AnyConnection;

use super::{Chunk, SEGMENT, totals::Totals};
use crate::{Result, Store};

/// What a block's other columns and its index entry take.
const BLOCK_OVERHEAD: usize = 64;

/// Rows that are written in one transaction.
pub struct Batch {
    chunks: Vec<Chunk>,
    mark: i64,
    /// The first id of the last attempt that got as far as its commit.
    tried_at: Option<i64>,
}

impl Batch {
    pub fn new(chunks: Vec<Chunk>) -> Self {
        Self { chunks, mark: fastrand::i64(..), tried_at: None }
    }

    pub fn chunks(&self) -> &[Chunk] {
        &self.chunks
    }
}

/// A block with all that can be worked out before its id is known.
struct Packed {
    rows: i64,
    last_at: i64,
    weight: i64,
    contents: Vec<u8>,
    totals: Totals,
}

impl Packed {
    /// `None` if the chunk is empty.
    fn of(chunk: &Chunk) -> Result<Option<Self>> {
        let block = chunk.pack()?;
        let Some(last_at) = block.rows.iter().map(|(_, facts)| facts.at).max() else {
            return Ok(None);
        };
        let (contents, totals) = (postcard::to_stdvec(&block)?, Totals::of(&block));
        let weight = (BLOCK_OVERHEAD + contents.len() + totals.weight()) as i64;
        Ok(Some(Self { rows: block.rows.len() as i64, last_at, weight, contents, totals }))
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

impl Store {
    /// Returns about how many bytes the trail now takes. After an error, or if the future was dropped,
    /// call it again with the same batch: its rows are stored once even if that commit went through.
    pub async fn append_audit(&self, batch: &mut Batch) -> Result<u64> {
        // Every replica waits for the lock, so nothing is done under it that can be done before.
        let blocks = batch.chunks.iter().filter_map(|chunk| Packed::of(chunk).transpose());
        let blocks = blocks.collect::<Result<Vec<_>>>()?;
        let rows = blocks.iter().map(|block| block.rows).sum();
        let added = blocks.iter().map(|block| block.weight).sum();

        let mut transaction = self.pool.begin().await?;
        let (first, weight) = lock_head(&mut transaction, rows, added).await?;
        if let Some(id) = batch.tried_at {
            let stored = sqlx::query("SELECT id FROM audit_blocks WHERE id = $1 AND batch = $2");
            let stored = stored.bind(id).bind(batch.mark).fetch_optional(&mut *transaction);
            if stored.await?.is_some() {
                transaction.rollback().await?;
                return Ok(weight.unsigned_abs());
            }
        }
        let mut id = first;
        for block in blocks {
            sqlx::query("INSERT INTO audit_blocks VALUES ($1, $2, $3, $4, $5)")
                .bind(id)
                .bind(batch.mark)
                .bind(block.last_at)
                .bind(block.weight)
                .bind(block.contents)
                .execute(&mut *transaction)
                .await?;
            block.totals.save(id / SEGMENT, self.is_shared(), &mut transaction).await?;
            id += block.rows;
        }
        batch.tried_at = Some(first);
        transaction.commit().await?;
        Ok((weight + added).unsigned_abs())
    }
}
