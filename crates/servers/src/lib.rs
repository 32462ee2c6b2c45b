//! The client of each MCP server, in four layers that each use only the one below.
//!
//! | Layer | Its job |
//! |---|---|
//! | `fleet` | All the servers, kept in line with the config. |
//! | `server` | One configured server: a connection per user, started, restarted and stopped. |
//! | `connection` | One live session: its era, and the translation of the inner shape to it. |
//! | `transport` | Moving messages. |

mod accounts;
mod backoff;
mod connection;
mod fault;
mod fleet;
mod offer;
mod sandboxes;
mod server;
mod settings;
mod status;
mod transport;

pub use accounts::{Access, Accounts, Bearer, Detector, NoAccounts, NoToken, Refused};
pub use fleet::Fleet;
pub use offer::Offer;
pub use sandboxes::sandbox_report;
pub use server::{Server, Subscription, TaskHold};
pub use settings::{Notice, NoticeKind, Settings};
pub use status::{Action, Desired, LastError, State, Status};
pub use transport::http::{HttpError, HttpResponse, Origin, Reach, bearer_challenge, fetch, get};
pub use transport::{
    Transport,
    stdio::{BASE_ENVIRONMENT, SandboxReport, run_if_keeper},
};
