//! The audit trail.
//!
//! An SQL row for each call would cost more than the call may. So rows are packed into *blocks*, each
//! one SQL row. A block's *outline* holds what filters and charts need of each row, in a few bytes, and
//! its *contents* hold the rest. A search reads outlines, and opens only the blocks that match.

mod activity;
mod block;
mod clock;
mod filter;
mod read;
mod row;
#[cfg(test)]
mod tests;
mod tidy;
mod write;

pub use activity::{Activity, Slice, Sums};
pub use filter::Filter;
pub use read::{Cursor, Page};
pub use row::{Facts, Kind, Label, Outcome, Row};
pub use write::{Batch, Chunk};

const MINUTE: i64 = 60_000;
