//! The audit trail.
//!
//! An SQL row for each call would cost more than the call may. So rows are packed into *blocks*, each
//! one SQL row, and per-minute *totals* say which *segment* of ids holds rows of which user, server,
//! tool and outcome. A query asks the totals, then opens only those blocks.

mod activity;
mod block;
mod prune;
mod read;
mod row;
#[cfg(test)]
mod tests;
mod totals;
mod write;

pub use activity::{Activity, Slice, Sums};
pub use block::Chunk;
pub use read::{Cursor, Filter, Page};
pub use row::{Facts, Kind, Label, Outcome, Row};
pub use write::Batch;

use crate::storable;

/// A block belongs to the segment of its first id.
const SEGMENT: i64 = 1024;
const MINUTE: i64 = 60_000;

fn minute_of(at: i64) -> i64 {
    at - at.rem_euclid(MINUTE)
}
