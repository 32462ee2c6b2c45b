//! How many rows of each sort there were in each minute, and how long they took.

use foldhash::HashMap;
use sqlx::{AnyConnection, AssertSqlSafe};

use super::{Kind, Outcome, block::Block, minute_of, storable};
use crate::Result;

const COLUMNS: usize = 10;
/// Longer statements gain little, and each length is prepared and cached on its own.
const ROWS_AT_ONCE: usize = 16;
/// What the numbers and index entries of one total take.
const OVERHEAD: usize = 100;

#[derive(PartialEq, Eq, Hash)]
struct Key<'a> {
    segment: i64,
    minute: i64,
    user: &'a str,
    kind: Kind,
    server: &'a str,
    tool: &'a str,
    outcome: Outcome,
    bucket: u32,
}

#[derive(Clone, Copy, Default)]
struct Sum {
    calls: i64,
    micros: u64,
}

#[derive(Default)]
pub(super) struct Totals<'a>(HashMap<Key<'a>, Sum>);

impl Sum {
    fn add(&mut self, other: Self) {
        self.calls += other.calls;
        self.micros += other.micros;
    }
}

impl<'a> Totals<'a> {
    /// Returns about how many bytes that adds to the database, at most.
    pub fn count(&mut self, segment: i64, block: &Block<'a>) -> usize {
        // By the label's place first, which spares hashing text for each row.
        let mut sums = HashMap::<_, Sum>::default();
        for (place, facts) in &block.rows {
            let bucket = u64::BITS - (facts.micros / 1000).leading_zeros();
            let sum = sums.entry((*place, minute_of(facts.at), bucket)).or_default();
            sum.add(Sum { calls: 1, micros: facts.micros });
        }
        let mut weight = 0;
        for ((place, minute, bucket), sum) in sums {
            let super::Label { user, kind, server, tool, outcome, .. } = block.labels[place];
            let key = Key { segment, minute, user, kind, server, tool, outcome, bucket };
            let total = self.0.entry(key).or_insert_with(|| {
                weight += OVERHEAD + 3 * user.len() + 2 * (server.len() + tool.len());
                Sum::default()
            });
            total.add(sum);
        }
        weight
    }

    pub async fn save(self, connection: &mut AnyConnection) -> Result<()> {
        // Two names may be stored as one, and a statement may not update a row twice.
        let has_nul = |key: &Key<'_>| [key.user, key.server, key.tool].concat().contains('\0');
        let (odd, plain): (Vec<_>, Vec<_>) = self.0.into_iter().partition(|(key, _)| has_nul(key));
        let statements: Vec<_> = plain.chunks(ROWS_AT_ONCE).chain(odd.chunks(1)).collect();
        for totals in statements {
            let mut query = sqlx::query(upsert(totals.len()));
            for (key, sum) in totals {
                query = query
                    .bind(key.segment)
                    .bind(key.minute)
                    .bind(storable(key.user))
                    .bind(key.kind.as_str())
                    .bind(storable(key.server))
                    .bind(storable(key.tool))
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
