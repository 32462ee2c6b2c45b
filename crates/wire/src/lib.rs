//! MCP messages as bytes, and the inner shape of a call. No I/O.
//!
//! Typed models drop unknown fields, sort keys and round big integers, so relayed values stay the
//! bytes they arrived as ([`Json`]) and are edited one member at a time ([`Object`]).

pub mod call;
mod capabilities;
mod gather;
pub mod headers;
mod json;
mod lines;
mod lists;
mod message;
pub mod meta;
pub mod method;
mod partial;
mod revision;
mod rope;
pub mod sampling;
pub mod schema;
pub mod sse;
pub mod tasks;
mod user;

pub use capabilities::ClientCapabilities;
pub use gather::{Account, Gather, Overflow, bytes_in_flight, set_bytes_in_flight};
pub use json::{Json, JsonError, MAX_DEPTH, Object, fold_case, set_nesting};
pub use lines::{Line, LineSplitter};
pub use lists::{ListKind, SKILLS};
pub use message::{Message, MessageError, Payload, Reply, RpcError, code};
pub use partial::Discarded;
pub use revision::{Era, Revision, UnknownRevision};
pub use rope::Rope;
pub use user::User;

/// How the gateway names itself, to clients and to servers.
pub fn implementation() -> Json {
    Json::from_static(concat!(
        r#"{"name":"trunkline","version":""#,
        env!("CARGO_PKG_VERSION"),
        r#""}"#
    ))
}
