//! Keys.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NewKey {
    /// By default the caller.
    pub user: Option<String>,
    pub groups: Option<Vec<String>>,
    pub admin: bool,
    /// The only profiles that it may use.
    pub profiles: Option<Vec<String>>,
    pub label: Option<String>,
    /// A duration such as `30d`, a date, or a time.
    pub expires: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Minted {
    /// The key itself, which is never shown again.
    pub key: String,
    #[serde(flatten)]
    pub about: Key,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Keys {
    pub keys: Vec<Key>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Key {
    pub id: String,
    pub user: String,
    pub groups: Vec<String>,
    pub admin: bool,
    /// Null if it is not confined.
    pub profiles: Option<Vec<String>>,
    pub label: Option<String>,
    pub state: KeyState,
    /// Such a key is revoked by editing the file.
    pub in_config: bool,
    /// Whether this request was made with it.
    pub current: bool,
    /// The id of the key that it was minted with, and ends with.
    pub parent: Option<String>,
    pub created_at: Option<String>,
    pub expires_at: Option<String>,
    pub revoked_at: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum KeyState {
    Valid,
    Expired,
    Revoked,
}
