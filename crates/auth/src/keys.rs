//! Keys are held and looked up by their SHA-256, so the time a lookup takes says nothing of them.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use aws_lc_rs::digest::{SHA256, SHA256_OUTPUT_LEN, digest};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use store::StoredKey;
use wire::User;

use crate::{Identity, random};

type KeyHash = [u8; SHA256_OUTPUT_LEN];

/// The keys from the config and from the store.
#[derive(Clone, Default)]
pub struct Keys(BTreeMap<KeyHash, Arc<Identity>>);

/// What a stored key allows.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Grants {
    pub groups: Vec<String>,
    pub admin: bool,
}

impl Keys {
    pub fn new(configured: &[config::Key], stored: &[StoredKey]) -> Self {
        let configured = configured.iter().map(|key| {
            let grants = Grants { groups: key.groups.clone(), admin: key.admin };
            (hash(key.key.expose_secret().as_bytes()), grants.held_by(&key.user))
        });
        let stored = stored.iter().filter(|key| key.revoked_at.is_none()).filter_map(|key| {
            let hash = URL_SAFE_NO_PAD.decode(&key.hash).ok()?.try_into().ok()?;
            Some((hash, serde_json::from_str::<Grants>(&key.grants).ok()?.held_by(&key.user)))
        });
        Self(stored.chain(configured).collect())
    }

    /// Whether this identity had keys `before`, and has every one of them still.
    pub fn keep(&self, identity: &Identity, before: &Self) -> bool {
        let mut held = before.0.iter().filter(|(_, known)| ***known == *identity).peekable();
        held.peek().is_some() && held.all(|(hash, known)| self.0.get(hash) == Some(known))
    }

    /// Each set of groups that one of the user's keys gives.
    pub fn groups_of(&self, user: &str) -> BTreeSet<BTreeSet<String>> {
        let own = self.0.values().filter(|identity| identity.user.as_str() == user);
        own.map(|identity| identity.groups.iter().cloned().collect()).collect()
    }

    pub fn identify(&self, presented: &[u8]) -> Option<Arc<Identity>> {
        self.0.get(&hash(presented)).cloned()
    }
}

impl Grants {
    fn held_by(self, user: &str) -> Arc<Identity> {
        Arc::new(Identity { user: User::new(user), groups: self.groups, admin: self.admin })
    }

    /// A new key, and what is stored of it.
    pub fn mint(&self, user: &str) -> (SecretString, StoredKey) {
        let key = mint_key();
        let stored = StoredKey {
            id: format!("{:012x}", random::random_id() >> 80),
            hash: URL_SAFE_NO_PAD.encode(hash(key.expose_secret().as_bytes())),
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

fn hash(key: &[u8]) -> KeyHash {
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
        let keys =
            Keys::new(&[config::Key { user: "alice".into(), key, groups, admin: true }], &[]);
        let alice = Identity { user: User::new("alice"), groups: vec!["eng".into()], admin: true };
        assert_eq!(keys.identify(text.as_bytes()).as_deref(), Some(&alice));
        for wrong in ["", &text[..text.len() - 1], &format!("{text} "), mint_key().expose_secret()]
        {
            assert_eq!(keys.identify(wrong.as_bytes()), None);
        }
    }

    #[test]
    fn a_minted_key_works_without_being_stored() {
        let (key, stored) = Grants { admin: true, ..Grants::default() }.mint("ann");
        assert!(!format!("{stored:?}").contains(&key.expose_secret()[3..]));
        assert!(Keys::new(&[], &[stored]).identify(key.expose_secret().as_bytes()).unwrap().admin);
    }
}
