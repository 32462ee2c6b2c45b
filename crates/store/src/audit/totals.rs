//! How many rows of each sort there were in each minute, and how long they took.

use foldhash::HashMap;
use sqlx::{AnyConnection, AssertSqlSafe};

use super::{Kind, Outcome, block::Block, minute_of, storable};
use crate::Result;

const COLUMNS: usize = 10;
/// On SQLite longer statements gain little, and each length is prepared and cached on its own.
const ROWS_AT_ONCE: usize = 16;
/// On PostgreSQL each statement is a round trip, for which the other replicas wait.
const ROWS_IN_A_TRIP: usize = 1024;
/// What the numbers and index entries of one total take.
const OVERHEAD: usize = 100;

#[derive(PartialEq, Eq, Hash)]
struct Key {
    minute: i64,
    user: String,
    kind: Kind,
    server: String,
    tool: String,
    outcome: Outcome,
    bucket: u32,
}

#[derive(Clone, Copy, Default)]
struct Sum {
    calls: i64,
    micros: u64,
}

/// Of one block.
pub(super) struct Totals(HashMap<Key, Sum>);

impl Sum {
    fn add(&mut self, other: Self) {
        self.calls += other.calls;
        self.micros += other.micros;
    }
}

impl Totals {
    pub fn of(block: &Block<'_>) -> Self {
        // By the label's place first, which spares hashing text for each row.
        let mut sums = HashMap::<_, Sum>::default();
        for (place, facts) in &block.rows {
            let bucket = u64::BITS - (facts.micros / 1000).leading_zeros();
            let sum = sums.entry((*place, minute_of(facts.at), bucket)).or_default();
            sum.add(Sum { calls: 1, micros: facts.micros });
        }
        let mut totals = HashMap::<_, Sum>::default();
        for ((place, minute, bucket), sum) in sums {
            let super::Label { user, kind, server, tool, outcome, .. } = block.labels[place];
            // Two names may be stored as one, and a statement may not update a row twice.
            let [user, server, tool] = [user, server, tool].map(storable);
            let key = Key { minute, user, kind, server, tool, outcome, bucket };
            totals.entry(key).or_default().add(sum);
        }
        Self(totals)
    }

    /// About how many bytes they add to the database, at most.
    pub fn weight(&self) -> usize {
        let weight =
            |key: &Key| OVERHEAD + 3 * key.user.len() + 2 * (key.server.len() + key.tool.len());
        self.0.keys().map(weight).sum()
    }

    pub async fn save(
        self,
        segment: i64,
        is_shared: bool,
        connection: &mut AnyConnection,
    ) -> Result<()> {
        let mut left = self.0.into_iter();
        while left.len() > 0 {
            let rows = left.len().min(if is_shared { ROWS_IN_A_TRIP } else { ROWS_AT_ONCE });
            let mut query = sqlx::query(upsert(rows)).persistent(rows <= ROWS_AT_ONCE);
            for (key, sum) in left.by_ref().take(rows) {
                query = query
                    .bind(segment)
                    .bind(key.minute)
                    .bind(key.user)
                    .bind(key.kind.as_str())
                    .bind(key.server)
                    .bind(key.tool)
                    .bind(key.outcome.as_str())
                    .bind(i64::from(key.bucket))
                    .bind(sum.calls)
                    .bind(sum.micros.cast_signed());
            }
            query.execute(&mut *connection).await?;
        }
        Ok(())
    }
}

fn upsert(rows: usize) -> AssertSqlSafe<String> {
    let mut sql = String::from("INSERT INTO audit_totals VALUES ");
    for at in 0..rows * COLUMNS {
        sql += match at {
            0 => "($",
            _ if at % COLUMNS == 0 => "),($",
            _ => ",$",
        };
        sql += itoa::Buffer::new().format(at + 1);
    }
    sql += ") ON CONFLICT (segment, minute, owner, kind, server, tool, outcome, bucket) DO UPDATE
            SET calls = audit_totals.calls + excluded.calls, micros = audit_totals.micros + excluded.micros";
    AssertSqlSafe(sql)
}
