//! Names and trust: pure decisions, no I/O.

mod names;
mod trust;

pub use names::{Namespace, assign_names, stem};
pub use trust::distrust;
