//! The gateway as an OAuth resource server, and the grants behind the tokens that it issues itself.

mod grants;
mod identify;
mod resource;
mod sign_outs;

pub use grants::{Cause, GrantError};
pub use resource::{METADATA_PATH, Resource};
pub use sign_outs::PageSession;
pub(crate) use sign_outs::SignOuts;
