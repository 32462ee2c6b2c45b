//! The rules of OAuth, without its I/O.

mod app;
mod client;
mod redirect;
mod tickets;

pub use app::{App, AppError};
pub use client::basic_authorization;
pub use tickets::{AccessToken, Code, RefreshToken, Ticket};
