//! Codes and tokens. Each is sealed and names its grant, whose row says whether it still counts.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use url::Url;
use wire::{Json, User};

use crate::{Sealer, keys::hash};

/// A value that an app holds, and can neither read nor change.
pub trait Ticket: Serialize + DeserializeOwned {
    /// Also the purpose of its seal, so that no kind passes for another.
    const PREFIX: &'static str;

    fn seal(&self, sealer: &Sealer) -> String {
        let sealed = sealer.seal(Self::PREFIX, &User::new(""), Json::of(self).as_bytes());
        format!("{}{sealed}", Self::PREFIX)
    }

    fn open(sealer: &Sealer, text: &str) -> Option<Self> {
        let sealed = text.strip_prefix(Self::PREFIX)?.as_bytes();
        serde_json::from_slice(&sealer.open(Self::PREFIX, &User::new(""), sealed)?).ok()
    }
}

/// Stands for generation 0 of its grant.
#[derive(Serialize, Deserialize)]
pub struct Code {
    pub grant: String,
    pub challenge: String,
    pub redirect_uri: Url,
}

#[derive(Serialize, Deserialize)]
pub struct AccessToken {
    pub grant: String,
    pub expires_at: i64,
}

#[derive(Serialize, Deserialize)]
pub struct RefreshToken {
    pub grant: String,
    pub generation: i64,
}

impl Ticket for Code {
    const PREFIX: &str = "tlc_";
}

impl Ticket for AccessToken {
    const PREFIX: &str = "tla_";
}

impl Ticket for RefreshToken {
    const PREFIX: &str = "tlr_";
}

impl Code {
    /// Whether the text can be an S256 challenge.
    pub fn is_challenge(text: &str) -> bool {
        URL_SAFE_NO_PAD.decode(text).is_ok_and(|digest| digest.len() == 32)
    }

    /// By the method S256.
    pub fn challenge_of(verifier: &str) -> String {
        URL_SAFE_NO_PAD.encode(hash(verifier.as_bytes()))
    }

    pub fn is_verified_by(&self, verifier: &str) -> bool {
        (43..=128).contains(&verifier.len()) && Self::challenge_of(verifier) == self.challenge
    }
}
