//! What the API reads and writes. Times are RFC 3339, in UTC.
//!
//! Requests refuse unknown members, so that a misspelt `scope` cannot act on everyone.

pub mod accounts;
pub mod activity;
pub mod approvals;
pub mod audit;
pub mod grants;
pub mod keys;
pub mod pins;
pub mod policy;
pub mod servers;
pub mod setup;
pub mod status;
pub mod tools;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The body of every failure.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ErrorBody {
    pub error: ErrorDetail,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ErrorDetail {
    /// For programs.
    pub code: String,
    /// For people.
    pub message: String,
}

/// The body of a request that has nothing to say.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Empty {}
