//! The gateway as an OAuth resource server, and the grants behind the tokens that it issues itself.

mod grants;
mod identify;
mod resource;

pub use grants::{Cause, GrantError};
pub use resource::{METADATA_PATH, Resource};
