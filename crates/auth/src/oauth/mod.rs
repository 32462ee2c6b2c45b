//! The rules of the built-in authorization server, without its I/O.

mod app;
mod redirect;
mod tickets;

pub use app::{App, AppError};
pub use tickets::{AccessToken, Code, RefreshToken, Ticket};
