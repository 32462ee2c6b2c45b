//! The catalogue, the road of a call, and the MCP endpoint with its era translation.
//!
//! `endpoint` depends on `road`, which depends on `catalogue`. Only `endpoint` knows a revision or a
//! transport.

mod accounts;
mod audit;
mod base_url;
mod caller;
mod catalogue;
mod changes;
mod cluster;
mod content;
mod control;
mod digest;
mod door;
mod endpoint;
mod gateway;
mod issuer;
mod load;
mod metrics;
mod news;
mod pins;
mod results;
mod road;
mod search;
mod sessions;
mod setup;
mod signin;

pub use self::search::{SearchStatus, document};
pub use accounts::{
    Account, AccountError, AccountState, Accounts, OAuthCallback, OAuthError, OAuthFlow,
    asks_for_oauth,
};
pub use audit::{AdminAction, Audit, ShutOut};
pub use base_url::base_url;
pub use caller::Caller;
pub use catalogue::{Hidden, OfferedTool, OfferedTools, Withheld, withheld};
pub use cluster::Replicas;
pub use control::{ControlError, ServerStatus, Status};
pub use door::{Door, TurnedAway};
pub use endpoint::{Body, Endpoint, Lasting, Refusal, Trial};
pub use gateway::Gateway;
pub use issuer::{Callback, SignIn};
pub use load::{Counter, Full, Place};
pub use pins::{PinChange, ServerPins};
pub use road::{
    ApprovalError, ApprovalRequest, ExplainError, Explanation, Supposed, Verdict, Waiting,
};
pub use setup::Setup;
pub use signin::{Cause, GrantError, METADATA_PATH, PageSession, Resource};
pub use telemetry::metrics::CONTENT_TYPE as METRICS_TYPE;
