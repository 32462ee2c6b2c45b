//! JSON that stays the bytes it arrived as.

mod long_string;
mod object;
mod scan;
mod skip;
mod strings;
mod value;

pub use object::{Object, fold_case};
pub use scan::{JsonError, MAX_DEPTH, set_nesting};
pub use value::Json;
