//! The definitions that each server may serve.

use std::collections::HashMap;

use crate::{Result, Store};

const ROWS_AT_ONCE: usize = 64;

/// The pins of one holder, or a change to them.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct PinSet {
    pub server: String,
    /// A user; empty for everyone.
    pub holder: String,
    pub origin: String,
    /// Oldest first.
    pub pins: Vec<StoredPin>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct StoredPin {
    pub digest: String,
    pub item: String,
    pub definition: String,
}

impl Store {
    /// One server's, or every server's.
    pub async fn pins(&self, server: Option<&str>) -> Result<Vec<PinSet>> {
        // One statement, since on PostgreSQL a second could see a later state.
        let sql = "SELECT server, holder, origin, digest, item, definition
                   FROM pin_holders LEFT JOIN pins USING (server, holder)
                   WHERE $1 IS NULL OR server = $1 ORDER BY pinned_at";
        let rows = sqlx::query_as(sql).bind(server).fetch_all(&self.pool).await?;
        let mut sets = HashMap::<(String, String, String), Vec<_>>::new();
        for (server, holder, origin, digest, item, definition) in rows {
            let pins = sets.entry((server, holder, origin)).or_default();
            if let (Some(digest), Some(item), Some(definition)) = (digest, item, definition) {
                pins.push(StoredPin { digest, item, definition });
            }
        }
        let set = |((server, holder, origin), pins)| PinSet { server, holder, origin, pins };
        Ok(sets.into_iter().map(set).collect())
    }

    /// Does all of this or none: forgets the server's pins of any other origin, removes the
    /// holder's with these digests, and adds the set's.
    pub async fn change_pins(&self, add: &PinSet, remove: &[&str]) -> Result<()> {
        let PinSet { server, holder, origin, pins } = add;
        let mut transaction = self.pool.begin().await?;
        for sql in [
            "DELETE FROM pins WHERE server = $1 AND holder IN
             (SELECT holder FROM pin_holders WHERE server = $1 AND origin <> $2)",
            "DELETE FROM pin_holders WHERE server = $1 AND origin <> $2",
        ] {
            sqlx::query(sql).bind(server).bind(origin).execute(&mut *transaction).await?;
        }
        let query = |sql: &'static str| sqlx::query(sql).bind(server).bind(holder);
        let sql = "INSERT INTO pin_holders VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
        query(sql).bind(origin).execute(&mut *transaction).await?;
        for digest in remove {
            let sql = "DELETE FROM pins WHERE server = $1 AND holder = $2 AND digest = $3";
            query(sql).bind(*digest).execute(&mut *transaction).await?;
        }
        // Many rows to a statement, since a round trip for each would delay a large server's start.
        for pins in pins.chunks(ROWS_AT_ONCE) {
            let row = |n| format!("($1, $2, ${}, ${}, ${}, $3)", 3 * n + 4, 3 * n + 5, 3 * n + 6);
            let rows = Vec::from_iter((0..pins.len()).map(row)).join(", ");
            let sql = format!("INSERT INTO pins VALUES {rows} ON CONFLICT DO NOTHING");
            let mut query = sqlx::query(sqlx::AssertSqlSafe(sql)).bind(server).bind(holder);
            query = query.bind(crate::now_ms());
            for pin in pins {
                query = query.bind(&pin.digest).bind(&pin.item).bind(&pin.definition);
            }
            query.execute(&mut *transaction).await?;
        }
        Ok(transaction.commit().await?)
    }
}
