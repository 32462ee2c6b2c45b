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

/// Waits for other writers, and returns the next id and the trail's weight.
pub(super) async fn lock_head(connection: &mut AnyConnection) -> Result<(i64, i64)> {
    let sql = "UPDATE audit_head SET weight = weight RETURNING next_id, weight";
    Ok(sqlx::query_as(sql).fetch_one(connection).await?)
}

impl Store {
    /// Returns about how many bytes the trail now takes. After an error, or if the future was dropped,
    /// call it again with the same batch: its rows are stored once even if that commit went through.
    pub async fn append_audit(&self, batch: &mut Batch) -> Result<u64> {
        let mut transaction = self.pool.begin().await?;
        let (first, mut weight) = lock_head(&mut transaction).await?;
        if let Some(id) = batch.tried_at {
            let stored = sqlx::query("SELECT id FROM audit_blocks WHERE id = $1 AND batch = $2");
            let stored = stored.bind(id).bind(batch.mark).fetch_optional(&mut *transaction);
            if stored.await?.is_some() {
                return Ok(weight.unsigned_abs());
            }
        }

        let (mut id, mut totals) = (first, Totals::default());
        for chunk in &batch.chunks {
            let block = chunk.pack()?;
            let Some(last_at) = block.rows.iter().map(|(_, facts)| facts.at).max() else {
                continue;
            };
            let contents = postcard::to_stdvec(&block)?;
            let added =
                (BLOCK_OVERHEAD + contents.len() + totals.count(id / SEGMENT, &block)) as i64;
            sqlx::query("INSERT INTO audit_blocks VALUES ($1, $2, $3, $4, $5)")
                .bind(id)
                .bind(batch.mark)
                .bind(last_at)
                .bind(added)
                .bind(contents)
                .execute(&mut *transaction)
                .await?;
            id += block.rows.len() as i64;
            weight += added;
        }
        totals.save(&mut transaction).await?;
        let advance = sqlx::query("UPDATE audit_head SET next_id = $1, weight = $2");
        advance.bind(id).bind(weight).execute(&mut *transaction).await?;
        batch.tried_at = Some(first);
        transaction.commit().await?;
        Ok(weight.unsigned_abs())
    }
}
