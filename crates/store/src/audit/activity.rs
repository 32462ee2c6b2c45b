//! Sums for charts, in one pass over the outlines.

use std::{iter::Sum, ops::AddAssign};

use foldhash::HashMap;

use super::{
    Cursor, Filter, MINUTE, Outcome,
    block::{Line, Outline},
    read::Walk,
};
use crate::{Result, Store};

/// How many servers, tools and users are named.
const BUSIEST: usize = 20;
/// Callers can make up names without end. Past this many, the less busy half is forgotten.
const MOST_NAMES: usize = 50_000;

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
    pub slices: Vec<Slice>,
    pub servers: Vec<(String, Sums)>,
    /// A server, and its tool.
    pub tools: Vec<(String, String, Sums)>,
    pub users: Vec<(String, Sums)>,
}

impl Sums {
    fn of(outcome: Outcome, micros: u64) -> Self {
        let count = |counted| i64::from(outcome == counted);
        Self {
            calls: 1,
            tool_errors: count(Outcome::ToolError),
            denied: count(Outcome::Denied),
            failed: count(Outcome::Failed),
            micros: micros.cast_signed(),
        }
    }
}

impl AddAssign for Sums {
    fn add_assign(&mut self, other: Self) {
        self.calls += other.calls;
        self.tool_errors += other.tool_errors;
        self.denied += other.denied;
        self.failed += other.failed;
        self.micros = self.micros.saturating_add(other.micros);
    }
}

impl Sum for Sums {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        let mut total = Self::default();
        all.for_each(|sums| total += sums);
        total
    }
}

#[derive(Default)]
struct Ranking(HashMap<String, Sums>);

impl Ranking {
    fn add(&mut self, name: &str, sums: Sums) {
        match self.0.get_mut(name) {
            Some(known) => *known += sums,
            None if name.is_empty() || sums.calls == 0 => {}
            None => _ = self.0.insert(name.into(), sums),
        }
        if self.0.len() > MOST_NAMES {
            self.0 = self.take_busiest(MOST_NAMES / 2).into_iter().collect();
        }
    }

    fn take_busiest(&mut self, count: usize) -> Vec<(String, Sums)> {
        let mut all = Vec::from_iter(self.0.drain());
        all.sort_unstable_by(|a, b| (b.1.calls, &a.0).cmp(&(a.1.calls, &b.0)));
        all.truncate(count);
        all
    }
}

#[derive(Default)]
struct Tally {
    /// By the number of the step, and the bucket.
    slices: HashMap<(i64, u32), Sums>,
    servers: Ranking,
    /// Each name is a server's, a NUL, and its tool's.
    tools: Ranking,
    users: Ranking,
}

impl Tally {
    fn add(&mut self, outline: &Outline<'_>, lines: &[Line], step: i64) {
        // By their places first, which spares hashing names for each row.
        let mut users = vec![Sums::default(); outline.users.len()];
        let mut tools = vec![Sums::default(); outline.tools.len()];
        for line in lines {
            let sums = Sums::of(outline.sorts[line.sort as usize].1, line.micros);
            let bucket = u64::BITS - (line.micros / 1000).leading_zeros();
            *self.slices.entry((line.at / step, bucket)).or_default() += sums;
            users[line.user as usize] += sums;
            tools[line.tool as usize] += sums;
        }
        outline.users.iter().zip(users).for_each(|(user, sums)| self.users.add(user, sums));
        let mut name = String::new();
        for (&(server, tool), sums) in outline.tools.iter().zip(tools).filter(|it| it.1.calls > 0) {
            self.servers.add(server, sums);
            if !tool.is_empty() {
                name.clear();
                name.extend([server, "\0", tool]);
                self.tools.add(&name, sums);
            }
        }
    }
}

impl Store {
    /// Sums up the filter's period, to the end of its last minute, in steps of `step` milliseconds.
    pub async fn audit_activity(&self, filter: &Filter, step: i64) -> Result<Activity> {
        let until = filter.until.map(|until| until.saturating_add(MINUTE - 1) / MINUTE * MINUTE);
        let (filter, mut tally) = (Filter { until, ..filter.clone() }, Tally::default());
        let mut walk = Walk::begin(self, &filter, Cursor::After(0)).await?;
        while let Some(block) = walk.next().await? {
            let (outline, lines) = block.find(&filter)?;
            tally.add(&outline, &lines, step);
        }
        let slice = |((n, bucket), sums)| Slice { at: n * step, bucket: i64::from(bucket), sums };
        let tool = |(name, sums): (String, _)| {
            name.split_once('\0').map(|(server, tool)| (server.into(), tool.into(), sums))
        };
        Ok(Activity {
            slices: tally.slices.into_iter().map(slice).collect(),
            servers: tally.servers.take_busiest(BUSIEST),
            tools: tally.tools.take_busiest(BUSIEST).into_iter().filter_map(tool).collect(),
            users: tally.users.take_busiest(BUSIEST),
        })
    }
}
