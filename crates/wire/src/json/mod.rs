//! JSON that stays the bytes it arrived as.

mod object;
mod scan;
mod value;

pub use object::Object;
pub use scan::{JsonError, MAX_DEPTH};
pub use value::Json;
