//! A person's accounts on servers.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Accounts {
    /// In config order.
    pub accounts: Vec<Account>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Account {
    pub server: String,
    pub state: AccountState,
    /// Why it is failing.
    pub problem: Option<String>,
    /// The names of the secrets that the server takes.
    pub secrets: Vec<String>,
    /// Whether the server signs people in with OAuth.
    pub oauth: bool,
    /// Whether it is one account for everyone, which only an admin connects.
    pub shared: bool,
    /// The page that connects it. It works only for the caller.
    pub link: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AccountState {
    NotConnected,
    Connected,
    /// The server has turned the credential down.
    Refused,
    /// The connection is down for another reason.
    Failing,
}

impl AccountState {
    pub fn label(self) -> &'static str {
        match self {
            Self::NotConnected => "not connected",
            Self::Connected => "connected",
            Self::Refused => "refused",
            Self::Failing => "failing",
        }
    }
}
