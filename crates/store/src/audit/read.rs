//! Finding rows.

use std::{ops::Range, vec};

use sqlx::AssertSqlSafe;

use super::{
    Filter, Row,
    block::{Line, Outline},
};
use crate::{Result, Store, StoreError::DamagedAudit};

/// Most pages need only the first few blocks, so a walk takes more with each trip.
const BLOCKS_AT_ONCE: Range<i64> = 4..64;
/// A block of this weight brings its contents along, which costs less than a second trip.
const LIGHT: i64 = 2048;
/// A page ends early once its arguments and results come to this.
const PAGE_BYTES: usize = 8 << 20;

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

impl Store {
    /// Up to `limit` rows, each as `convert` makes it from its id and contents.
    pub async fn audit_rows<T>(
        &self,
        filter: &Filter,
        cursor: Cursor,
        limit: usize,
        convert: impl Fn(i64, &Row<'_>) -> T,
    ) -> Result<Page<T>> {
        let mut walk = Walk::begin(self, filter, cursor).await?;
        let (mut page, mut bytes) = (Page { rows: Vec::new(), next: None, newest: walk.newest }, 0);
        while let Some(mut block) = walk.next().await? {
            let (id, light) = (block.id, block.contents.take());
            let (outline, mut lines) = block.find(filter)?;
            if lines.is_empty() {
                continue;
            }
            if !walk.forwards {
                lines.reverse();
            }
            lines.truncate(limit - page.rows.len());
            let contents = match light {
                None => self.contents(id, block.row_count).await?,
                light => light,
            };
            let Some(contents) = contents else {
                walk.go_back(block.unseen);
                continue;
            };
            let rows = outline.rows(&lines, &contents).ok_or(DamagedAudit(id))?;
            for (line, row) in lines.iter().zip(rows) {
                let id = id + i64::from(line.place);
                page.rows.push(convert(id, &row));
                bytes += row.facts.arguments.len() + row.facts.result.len();
                if page.rows.len() >= limit || bytes >= PAGE_BYTES {
                    page.next = Some(id);
                    return Ok(page);
                }
            }
        }
        Ok(page)
    }

    /// `None` if the block has been merged, cut or deleted.
    async fn contents(&self, id: i64, row_count: i64) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT contents FROM audit_blocks WHERE id = $1 AND row_count = $2";
        Ok(sqlx::query_scalar(sql).bind(id).bind(row_count).fetch_optional(&self.pool).await?)
    }
}

/// Goes through the blocks of a period. It keeps its place by the ids of rows, which no merge changes.
pub(super) struct Walk<'a> {
    store: &'a Store,
    times: Range<i64>,
    forwards: bool,
    newest: i64,
    unseen: Range<i64>,
    fetched: vec::IntoIter<Columns>,
    at_once: i64,
}

type Columns = (i64, i64, Vec<u8>, Option<Vec<u8>>);

pub(super) struct Block {
    id: i64,
    row_count: i64,
    outline: Vec<u8>,
    contents: Option<Vec<u8>>,
    /// The ids that the walk had left. The block may hold others too.
    unseen: Range<i64>,
}

impl Block {
    /// Its outline, and the lines that match and have not been seen.
    pub fn find(&self, filter: &Filter) -> Result<(Outline<'_>, Vec<Line>)> {
        let outline = Outline::open(&self.outline).ok_or(DamagedAudit(self.id))?;
        let mut lines = filter.lines(&outline).ok_or(DamagedAudit(self.id))?;
        lines.retain(|line| self.unseen.contains(&(self.id + i64::from(line.place))));
        Ok((outline, lines))
    }
}

impl<'a> Walk<'a> {
    pub async fn begin(store: &'a Store, filter: &Filter, cursor: Cursor) -> Result<Self> {
        let newest = sqlx::query_scalar("SELECT next_id - 1 FROM audit_head");
        let newest: i64 = newest.fetch_one(&store.pool).await?;
        let (forwards, unseen) = match cursor {
            Cursor::Before(id) => (false, 1..id.min(newest + 1)),
            Cursor::After(id) => (true, id.clamp(0, newest) + 1..newest + 1),
        };
        let (times, fetched, at_once) = (filter.times(), <_>::default(), BLOCKS_AT_ONCE.start);
        Ok(Self { store, times, forwards, newest, unseen, fetched, at_once })
    }

    pub async fn next(&mut self) -> Result<Option<Block>> {
        if self.fetched.len() == 0 && !self.unseen.is_empty() {
            self.fetch().await?;
        }
        let Some((id, row_count, outline, contents)) = self.fetched.next() else { return Ok(None) };
        // Calls share this thread, and wait for one block at most.
        tokio::task::yield_now().await;
        let unseen = self.unseen.clone();
        self.unseen = if self.forwards { id + row_count..unseen.end } else { unseen.start..id };
        Ok(Some(Block { id, row_count, outline, contents, unseen }))
    }

    fn go_back(&mut self, unseen: Range<i64>) {
        (self.unseen, self.fetched) = (unseen, <_>::default());
    }

    /// In one statement, which sees a merge whole or not at all.
    async fn fetch(&mut self) -> Result<()> {
        let order = if self.forwards { "ASC" } else { "DESC" };
        let sql = format!(
            "SELECT id, row_count, outline, CASE WHEN weight <= {LIGHT} THEN contents END
             FROM audit_blocks
             WHERE id >= COALESCE((SELECT MAX(id) FROM audit_blocks WHERE id <= $1), 0)
               AND id + row_count > $1 AND id < $2 AND last_at >= $3 AND first_at < $4
             ORDER BY id {order} LIMIT $5"
        );
        let (ids, times) = (&self.unseen, &self.times);
        let values = [ids.start, ids.end, times.start, times.end, self.at_once];
        let query = values.into_iter().fold(sqlx::query_as(AssertSqlSafe(sql)), |it, n| it.bind(n));
        self.fetched = query.fetch_all(&self.store.pool).await?.into_iter();
        self.at_once = BLOCKS_AT_ONCE.end.min(2 * self.at_once);
        Ok(())
    }
}
