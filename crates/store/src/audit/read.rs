//! Finding rows.

use sqlx::AssertSqlSafe;

use super::{Kind, Label, Outcome, Row, SEGMENT, block::Block, minute_of, storable};
use crate::{Result, Store, StoreError};

const BLOCKS_AT_ONCE: i64 = 64;
/// A page ends early once its arguments and results come to this.
const PAGE_BYTES: usize = 8 << 20;

/// A row must meet all that is set.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub user: Option<String>,
    pub server: Option<String>,
    pub tool: Option<String>,
    pub kind: Option<Kind>,
    pub outcome: Option<Outcome>,
    /// Inclusive.
    pub since: Option<i64>,
    /// Exclusive.
    pub until: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cursor {
    /// Rows with a lower id, newest first.
    Before(i64),
    /// Rows with a higher id, oldest first.
    After(i64),
}

pub struct Page<T> {
    pub rows: Vec<T>,
    /// The id to go on from, in the same direction, unless the trail has ended.
    pub next: Option<i64>,
    /// The highest id in the trail when the search began. No later row was looked at.
    pub newest: i64,
}

impl Filter {
    /// Each column of the totals, with the text that it must hold.
    pub(super) fn texts(&self) -> [(&'static str, Option<&str>); 5] {
        [
            ("owner", self.user.as_deref()),
            ("server", self.server.as_deref()),
            ("tool", self.tool.as_deref()),
            ("kind", self.kind.map(Kind::as_str)),
            ("outcome", self.outcome.map(Outcome::as_str)),
        ]
    }

    fn admits(&self, label: &Label<'_>) -> bool {
        let found =
            [label.user, label.server, label.tool, label.kind.as_str(), label.outcome.as_str()];
        let mut pairs = self.texts().into_iter().zip(found);
        pairs.all(|((_, wanted), found)| wanted.is_none_or(|wanted| wanted == found))
    }

    pub(super) fn times(&self) -> std::ops::Range<i64> {
        self.since.unwrap_or(0)..self.until.unwrap_or(i64::MAX)
    }
}

impl Store {
    /// Up to `limit` rows, each as `convert` makes it from its id and contents.
    pub async fn audit_rows<T>(
        &self,
        filter: &Filter,
        cursor: Cursor,
        limit: usize,
        convert: impl Fn(i64, &Row<'_>) -> T,
    ) -> Result<Page<T>> {
        let newest = sqlx::query_scalar("SELECT next_id - 1 FROM audit_head");
        let newest: i64 = newest.fetch_one(&self.pool).await?;
        let (forwards, ids) = match cursor {
            Cursor::Before(id) => (false, 1..id.min(newest + 1)),
            Cursor::After(id) => (true, id.clamp(0, newest) + 1..newest + 1),
        };
        let mut page = Page { rows: Vec::new(), next: None, newest };
        if ids.is_empty() {
            return Ok(page);
        }
        let sql = "SELECT id FROM audit_blocks WHERE id <= $1 ORDER BY id DESC LIMIT 1";
        let holder = sqlx::query_scalar(sql).bind(ids.start).fetch_optional(&self.pool).await?;
        let left = (holder.unwrap_or(0), ids.end - 1);
        let (times, mut bytes) = (filter.times(), 0);
        let mut walk = Walk { store: self, filter, forwards, left, segment: None };

        while let Some(blocks) = walk.next().await? {
            for (first, contents) in blocks {
                let block = Block::open(&contents).ok_or(StoreError::DamagedAudit(first))?;
                let admitted: Vec<_> = block.labels.iter().map(|it| filter.admits(it)).collect();
                for step in 0..block.rows.len() {
                    let at = if forwards { step } else { block.rows.len() - 1 - step };
                    let (id, (place, facts)) = (first + at as i64, block.rows[at]);
                    if !(admitted[place] && ids.contains(&id) && times.contains(&facts.at)) {
                        continue;
                    }
                    page.rows.push(convert(id, &Row { label: block.labels[place], facts }));
                    bytes += facts.arguments.len() + facts.result.len();
                    if page.rows.len() >= limit || bytes >= PAGE_BYTES {
                        page.next = Some(id);
                        return Ok(page);
                    }
                }
            }
        }
        Ok(page)
    }
}

/// Goes through the blocks of those segments that the totals say may match.
struct Walk<'a> {
    store: &'a Store,
    filter: &'a Filter,
    forwards: bool,
    /// The lowest and highest id of the blocks that are still to be seen.
    left: (i64, i64),
    /// The segment that is partly read.
    segment: Option<i64>,
}

impl Walk<'_> {
    async fn next(&mut self) -> Result<Option<Vec<(i64, Vec<u8>)>>> {
        let segment = match self.segment.take() {
            None if self.left.0 <= self.left.1 => self.next_segment().await?,
            known => known,
        };
        let Some(segment) = segment else { return Ok(None) };
        let low = self.left.0.max(segment * SEGMENT);
        let high = self.left.1.min((segment + 1) * SEGMENT - 1);
        let sql = format!(
            "SELECT id, contents FROM audit_blocks WHERE id BETWEEN $1 AND $2 ORDER BY id {} LIMIT {BLOCKS_AT_ONCE}",
            self.order()
        );
        let blocks = sqlx::query_as(AssertSqlSafe(sql)).bind(low).bind(high);
        let blocks: Vec<(i64, _)> = blocks.fetch_all(&self.store.pool).await?;
        let stopped_at = blocks.get(BLOCKS_AT_ONCE as usize - 1).map(|(id, _)| *id);
        self.segment = stopped_at.map(|_| segment);
        if self.forwards {
            self.left.0 = stopped_at.unwrap_or(high) + 1;
        } else {
            self.left.1 = stopped_at.unwrap_or(low) - 1;
        }
        Ok(Some(blocks))
    }

    async fn next_segment(&self) -> Result<Option<i64>> {
        let texts = self.filter.texts().map(|(column, text)| Some((column, storable(text?))));
        // The sum keeps the planner from choosing the index of minutes, and then sorting.
        let mut sql = String::from(
            "SELECT segment FROM audit_totals
             WHERE segment BETWEEN $1 AND $2 AND minute + 0 >= $3 AND minute + 0 < $4",
        );
        for (number, (column, _)) in (5..).zip(texts.iter().flatten()) {
            sql += &format!(" AND {column} = ${number}");
        }
        sql += &format!(" ORDER BY segment {} LIMIT 1", self.order());
        let times = self.filter.times();
        let query = sqlx::query_scalar(AssertSqlSafe(sql))
            .bind(self.left.0 / SEGMENT)
            .bind(self.left.1 / SEGMENT)
            .bind(minute_of(times.start))
            .bind(times.end);
        let query = texts.into_iter().flatten().fold(query, |query, (_, text)| query.bind(text));
        Ok(query.fetch_optional(&self.store.pool).await?)
    }

    fn order(&self) -> &'static str {
        if self.forwards { "ASC" } else { "DESC" }
    }
}
