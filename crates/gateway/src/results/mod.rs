//! Results that are too large for a model's context: cut, kept, and read in parts.

mod cut;
pub mod grep;
mod keep;
pub mod page;
mod pattern;

pub use cut::cut;
pub use keep::Results;
pub use pattern::Pattern;
