//! What is stored of a key.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use store::StoredKey;

use super::{encode, hash};
use crate::random;

/// What a stored key allows.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Grants {
    pub groups: Vec<String>,
    pub admin: bool,
    pub profiles: Option<Vec<String>>,
    pub label: Option<String>,
    /// The hash of the key that bounds this one's rights and life.
    pub parent: Option<String>,
}

impl Grants {
    /// A new key, and what is stored of it.
    pub fn mint(&self, user: &str) -> (SecretString, StoredKey) {
        let key = mint_key();
        let stored = StoredKey {
            id: format!("{:012x}", random::random_id() >> 80),
            hash: encode(&hash(key.expose_secret().as_bytes())),
            user: user.into(),
            grants: wire::Json::of(self).to_string(),
            created_at: store::now_ms(),
            expires_at: None,
            revoked_at: None,
        };
        (key, stored)
    }
}

/// A new key of 256 random bits, short enough to be hashed in one block.
pub fn mint_key() -> SecretString {
    format!("tl_{}", URL_SAFE_NO_PAD.encode(random::bytes::<32>())).into()
}
