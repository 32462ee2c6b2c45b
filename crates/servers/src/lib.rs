//! The client of each MCP server, in three layers that each use only the one below.
//!
//! | Layer | Its job |
//! |---|---|
//! | `server` | One configured server: a connection per user, started, restarted and stopped. |
//! | `connection` | One live session: its era, and the translation of the inner shape to it. |
//! | `transport` | Moving messages. |

mod backoff;
mod connection;
mod fault;
mod offer;
mod server;
mod settings;
mod transport;

pub use offer::Offer;
pub use server::{Server, Subscription, TaskHold};
pub use settings::{Notice, NoticeKind, Settings};
pub use transport::http::{HttpError, HttpResponse, Origin};
pub use transport::{Transport, stdio::BASE_ENVIRONMENT};
