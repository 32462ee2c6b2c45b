//! Sums of the totals, for charts.

use std::iter::Sum;

use sqlx::{Any, AssertSqlSafe, Decode, Type};

use super::{Filter, storable};
use crate::{Result, Store};

/// How many servers, tools and users are named.
const BUSIEST: usize = 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sums {
    pub calls: i64,
    pub tool_errors: i64,
    pub denied: i64,
    pub failed: i64,
    pub micros: i64,
}

/// The rows of one step of time, each of which took less than 2 ^ `bucket` milliseconds.
pub struct Slice {
    /// When the step begins.
    pub at: i64,
    pub bucket: i64,
    pub sums: Sums,
}

/// Each list of names has the busiest first.
pub struct Activity {
    /// By time, then by bucket.
    pub slices: Vec<Slice>,
    pub servers: Vec<(String, Sums)>,
    /// A server, and its tool.
    pub tools: Vec<(String, String, Sums)>,
    pub users: Vec<(String, Sums)>,
}

impl Sum for Sums {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |a, b| Self {
            calls: a.calls + b.calls,
            tool_errors: a.tool_errors + b.tool_errors,
            denied: a.denied + b.denied,
            failed: a.failed + b.failed,
            micros: a.micros + b.micros,
        })
    }
}

impl Store {
    /// Counts the minutes that begin in the filter's period, in steps of `step` milliseconds.
    pub async fn audit_activity(&self, filter: &Filter, step: i64) -> Result<Activity> {
        let by_time = format!("minute / {step} * {step}, bucket");
        let slices = self.sums(filter, &by_time, "GROUP BY 1, 2 ORDER BY 1, 2").await?;
        let busiest = async |columns: &str, named: &str| {
            let rest =
                format!("AND {named} <> '' GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2 LIMIT {BUSIEST}");
            self.sums::<String>(filter, columns, &rest).await
        };
        let single = |rows: Vec<_>| rows.into_iter().map(|(name, _, sums)| (name, sums)).collect();
        Ok(Activity {
            servers: single(busiest("server, server", "server").await?),
            tools: busiest("server, tool", "tool").await?,
            users: single(busiest("owner, owner", "owner").await?),
            slices: slices
                .into_iter()
                .map(|(at, bucket, sums)| Slice { at, bucket, sums })
                .collect(),
        })
    }

    /// `columns` are the two to group by, and `rest` follows the filter's conditions.
    async fn sums<T>(&self, filter: &Filter, columns: &str, rest: &str) -> Result<Vec<(T, T, Sums)>>
    where
        T: for<'r> Decode<'r, Any> + Type<Any> + Send + Unpin,
    {
        let texts = filter.texts().map(|(column, text)| Some((column, storable(text?))));
        // PostgreSQL's sum of BIGINTs is a NUMERIC.
        let mut sql = format!(
            "SELECT {columns}, CAST(SUM(calls) AS BIGINT),
                CAST(SUM(CASE outcome WHEN 'tool_error' THEN calls ELSE 0 END) AS BIGINT),
                CAST(SUM(CASE outcome WHEN 'denied' THEN calls ELSE 0 END) AS BIGINT),
                CAST(SUM(CASE outcome WHEN 'failed' THEN calls ELSE 0 END) AS BIGINT),
                CAST(SUM(micros) AS BIGINT)
             FROM audit_totals WHERE minute >= $1 AND minute < $2 "
        );
        for (number, (column, _)) in (3..).zip(texts.iter().flatten()) {
            sql += &format!("AND {column} = ${number} ");
        }
        let times = filter.times();
        let query = sqlx::query_as(AssertSqlSafe(sql + rest)).bind(times.start).bind(times.end);
        let query = texts.into_iter().flatten().fold(query, |query, (_, text)| query.bind(text));
        let rows = query.fetch_all(&self.pool).await?.into_iter();
        let sums = rows.map(|(first, second, calls, tool_errors, denied, failed, micros)| {
            (first, second, Sums { calls, tool_errors, denied, failed, micros })
        });
        Ok(sums.collect())
    }
}
