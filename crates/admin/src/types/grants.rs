//! The apps that people have let in.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Grants {
    pub grants: Vec<Grant>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Grant {
    pub id: String,
    pub user: String,
    /// What the app calls itself.
    pub app: String,
    /// The URL of the app's metadata. Null if it registered itself.
    pub document: Option<String>,
    /// The host or scheme that access was sent to.
    pub returns_to: String,
    /// The path at which its tokens work.
    pub endpoint: String,
    /// False once it is revoked, or the key or sign-in behind it has ended.
    pub active: bool,
    pub created_at: String,
    pub refreshed_at: String,
    /// Unless it is refreshed before.
    pub expires_at: String,
}
