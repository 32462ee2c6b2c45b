//! The catalogue, the road of a call, and the MCP endpoint with its era translation.
//!
//! `endpoint` depends on `road`, which depends on `catalogue`. Only `endpoint` knows a revision or a
//! transport.

mod catalogue;
mod changes;
mod endpoint;
mod gateway;
mod road;

pub use endpoint::{Body, Endpoint};
pub use gateway::Gateway;
