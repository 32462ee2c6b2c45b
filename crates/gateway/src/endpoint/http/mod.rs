//! The HTTP side of the endpoint, which knows nothing of eras.

mod body;
mod cors;
mod read;
mod refusal;
mod reply;

pub use body::{Body, Lasting, holding, lasting, until};
pub use cors::{allow_origin, preflight};
pub use read::read_text;
pub use refusal::Refusal;
pub use reply::{Accepts, accepted, answer, event_stream, respond};
