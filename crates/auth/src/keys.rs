//! Keys are held and looked up by their SHA-256, so the time a lookup takes says nothing of them.

use std::{collections::BTreeMap, sync::Arc};

use aws_lc_rs::digest::{SHA256, SHA256_OUTPUT_LEN, digest};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use secrecy::{ExposeSecret, SecretString};
use wire::User;

use crate::{Identity, random};

pub(crate) type KeyHash = [u8; SHA256_OUTPUT_LEN];

#[derive(Clone, Default)]
pub struct Keys(BTreeMap<KeyHash, Arc<Identity>>);

impl Keys {
    pub fn new(keys: &[config::Key]) -> Self {
        Self::of_hashes(keys.iter().map(|key| {
            let user = User::new(&key.user);
            let identity = Identity { user, groups: key.groups.clone(), admin: key.admin };
            (hash(key.key.expose_secret().as_bytes()), identity)
        }))
    }

    pub(crate) fn of_hashes(keys: impl IntoIterator<Item = (KeyHash, Identity)>) -> Self {
        Self(keys.into_iter().map(|(hash, identity)| (hash, Arc::new(identity))).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn identify(&self, presented: &[u8]) -> Option<Arc<Identity>> {
        self.0.get(&hash(presented)).cloned()
    }
}

/// A new key of 256 random bits, short enough to be hashed in one block.
pub fn mint_key() -> SecretString {
    format!("tl_{}", URL_SAFE_NO_PAD.encode(random::bytes::<32>())).into()
}

pub(crate) fn hash(key: &[u8]) -> KeyHash {
    let mut hash = KeyHash::default();
    hash.copy_from_slice(digest(&SHA256, key).as_ref());
    hash
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_whole_key_identifies_its_user() {
        let (key, groups) = (mint_key(), vec!["eng".to_owned()]);
        let text = key.expose_secret().to_owned();
        let keys = Keys::new(&[config::Key { user: "alice".into(), key, groups, admin: true }]);
        let alice = Identity { user: User::new("alice"), groups: vec!["eng".into()], admin: true };
        assert_eq!(keys.identify(text.as_bytes()).as_deref(), Some(&alice));
        for wrong in ["", &text[..text.len() - 1], &format!("{text} "), mint_key().expose_secret()]
        {
            assert_eq!(keys.identify(wrong.as_bytes()), None);
        }
        assert!(text.starts_with("tl_") && !keys.is_empty() && Keys::new(&[]).is_empty());
    }
}
