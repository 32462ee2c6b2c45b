use serde::{Deserialize, Serialize};

/// How a person proved who they are. A cookie or a grant keeps this rather than an identity, so that
/// it is worth only what that proof is worth now.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Proof {
    /// The hash of their key.
    Key(String),
    /// The team's provider spoke for them `at` this time, in milliseconds since 1970.
    Issuer { issuer: String, subject: String, at: i64 },
}
