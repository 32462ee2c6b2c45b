//! Keys are held and looked up by their SHA-256, so the time a lookup takes says nothing of them.

mod grants;
mod manage;
#[cfg(test)]
mod tests;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use aws_lc_rs::digest::{SHA256, SHA256_OUTPUT_LEN, digest};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
pub use grants::{Grants, mint_key};
pub use manage::{KeyError, Minted, Wish};
use secrecy::ExposeSecret;
use store::StoredKey;
use wire::User;

use crate::{Credential, Ended, Identity, Proof};

pub type KeyHash = [u8; SHA256_OUTPUT_LEN];

/// The keys from the config and from the store, ended ones too.
#[derive(Default)]
pub struct Keys {
    /// The config's in file order, then the oldest first.
    all: Vec<Key>,
    by_hash: BTreeMap<KeyHash, usize>,
    /// The places of those that will expire, soonest first.
    expiring: Vec<usize>,
}

/// All that is known of a key. Times are milliseconds since 1970.
#[derive(Clone)]
pub struct Key {
    /// Names it in lists and commands, and is no secret.
    pub id: String,
    pub identity: Arc<Identity>,
    pub label: Option<String>,
    /// `None` for a key in the config.
    pub created_at: Option<i64>,
    pub expires_at: Option<i64>,
    pub revoked_at: Option<i64>,
    /// The id of the key that it was minted with and depends on.
    pub parent: Option<String>,
    hash: KeyHash,
    /// Also if its parent is revoked or gone.
    is_revoked: bool,
    credential: Credential,
}

impl Key {
    fn new(id: String, hash: KeyHash, identity: Identity) -> Self {
        let identity = Arc::new(identity);
        Self {
            id,
            hash,
            credential: Credential::new(identity.clone()),
            identity,
            label: None,
            created_at: None,
            expires_at: None,
            revoked_at: None,
            parent: None,
            is_revoked: false,
        }
    }

    pub fn is_configured(&self) -> bool {
        self.created_at.is_none()
    }

    pub fn has_ended(&self) -> Option<Ended> {
        if self.is_revoked {
            return Some(Ended::Revoked);
        }
        self.expires_at.filter(|at| *at <= store::now_ms()).map(|_| Ended::Expired)
    }

    pub fn is_behind(&self, credential: &Credential) -> bool {
        self.credential.is(credential)
    }

    fn admit(&self) -> Result<Credential, Ended> {
        self.has_ended().map_or_else(|| Ok(self.credential.clone()), Err)
    }
}

impl Proof {
    /// Worth nothing unless it is a key.
    pub fn of_key(presented: &str) -> Self {
        Self::Key(encode(&hash(presented.as_bytes())))
    }
}

impl Keys {
    /// A key that `previous` has too keeps its credential. Nothing changes for those who hold one
    /// until [`succeed`](Self::succeed).
    pub fn new(configured: &[config::Key], stored: &[StoredKey], previous: &Self) -> Self {
        let mut keys = Self::default();
        for (number, key) in (1..).zip(configured) {
            let identity = Identity {
                user: User::new(&key.user),
                groups: key.groups.clone(),
                admin: key.admin,
                profiles: key.profiles.clone(),
            };
            let hash = hash(key.key.expose_secret().as_bytes());
            let plain = Key::new(format!("config-{number}"), hash, identity);
            keys.add(Key { label: key.label.clone(), expires_at: key.expires_at, ..plain });
        }
        keys.add_stored(stored);

        for key in keys.all.iter_mut().filter(|key| key.has_ended().is_none()) {
            let old = previous
                .find(&key.hash)
                .filter(|old| old.identity.user == key.identity.user && old.has_ended().is_none());
            if let Some(old) = old {
                key.credential = old.credential.clone();
            }
        }
        let will_expire = |key: &Key| key.expires_at.is_some() && !key.is_revoked;
        keys.expiring = (0..keys.all.len()).filter(|at| will_expire(&keys.all[*at])).collect();
        keys.expiring.sort_by_key(|at| keys.all[*at].expires_at);
        keys
    }

    /// Ends the credentials of `previous` that are not among these, and updates those that are.
    pub fn succeed(&self, previous: &Self) {
        for old in &previous.all {
            match self.find(&old.hash) {
                Some(new) if new.is_behind(&old.credential) => old.credential.update(&new.identity),
                new => old.credential.end(new.and_then(Key::has_ended).unwrap_or(Ended::Revoked)),
            }
        }
    }

    /// Ends the credentials whose time is up. Called now and then, so that no call needs a timer.
    pub fn expire(&self) {
        let expiring = self.expiring.iter().map(|at| &self.all[*at]);
        for key in expiring.take_while(|key| key.has_ended().is_some()) {
            key.credential.end(Ended::Expired);
        }
    }

    /// `None` if it is no key at all.
    pub fn identify(&self, presented: &[u8]) -> Option<Result<Credential, Ended>> {
        self.identify_hashed(&hash(presented))
    }

    pub fn identify_hashed(&self, hash: &KeyHash) -> Option<Result<Credential, Ended>> {
        self.find(hash).map(Key::admit)
    }

    /// The same, for the hash in a [`Proof::Key`].
    pub fn identify_by_hash(&self, hash: &str) -> Option<Result<Credential, Ended>> {
        self.find(&decode(hash)?).map(Key::admit)
    }

    /// The different sets of groups that a user's valid keys have.
    pub fn groups_of(&self, user: &str) -> BTreeSet<BTreeSet<String>> {
        let is_theirs =
            |key: &&Key| key.identity.user.as_str() == user && key.has_ended().is_none();
        self.all
            .iter()
            .filter(is_theirs)
            .map(|key| key.identity.groups.iter().cloned().collect())
            .collect()
    }

    pub fn get(&self, id: &str) -> Option<&Key> {
        self.all.iter().find(|key| key.id == id)
    }

    fn find(&self, hash: &KeyHash) -> Option<&Key> {
        self.by_hash.get(hash).map(|at| &self.all[*at])
    }

    /// A stored key that is also written in the config is the config's.
    fn add(&mut self, key: Key) {
        if *self.by_hash.entry(key.hash).or_insert(self.all.len()) == self.all.len() {
            self.all.push(key);
        }
    }

    /// Parents go first, whatever the clock said when each was minted.
    fn add_stored(&mut self, stored: &[StoredKey]) {
        let read = |row: &StoredKey| {
            Some((decode(&row.hash)?, serde_json::from_str::<Grants>(&row.grants).ok()?))
        };
        let mut waiting: HashMap<_, _> = (stored.iter())
            .filter_map(|row| read(row).map(|(hash, grants)| (hash, (row, grants))))
            .collect();
        for row in stored {
            let (mut line, mut next) = (Vec::new(), decode(&row.hash));
            while let Some((hash, (row, grants))) = next.and_then(|it| waiting.remove_entry(&it)) {
                next = grants.parent.as_deref().and_then(decode);
                line.push((hash, row, grants));
            }
            for (hash, row, grants) in line.into_iter().rev() {
                self.add(self.stored(hash, row, grants));
            }
        }
    }

    fn stored(&self, hash: KeyHash, row: &StoredKey, grants: Grants) -> Key {
        let Grants { groups, admin, profiles, label, parent } = grants;
        let mut identity = Identity { user: User::new(&row.user), groups, admin, profiles };
        let is_derived = parent.is_some();
        let parent = parent.and_then(|parent| self.find(&decode(&parent)?));
        let parent = parent.filter(|parent| parent.identity.user == identity.user);
        if let Some(Key { identity: above, .. }) = parent {
            identity.groups.clone_from(&above.groups);
            match &mut identity.profiles {
                Some(own) => own.retain(|profile| above.may_use(Some(profile))),
                None => identity.profiles.clone_from(&above.profiles),
            }
        }
        let is_orphan = is_derived && parent.is_none_or(|parent| parent.is_revoked);
        Key {
            label,
            created_at: Some(row.created_at),
            expires_at: row.expires_at.into_iter().chain(parent.and_then(|it| it.expires_at)).min(),
            revoked_at: row.revoked_at,
            parent: parent.map(|parent| parent.id.clone()),
            is_revoked: row.revoked_at.is_some() || is_orphan,
            ..Key::new(row.id.clone(), hash, identity)
        }
    }
}

/// How keys and tokens are held.
pub fn hash(key: &[u8]) -> KeyHash {
    let mut hash = KeyHash::default();
    hash.copy_from_slice(digest(&SHA256, key).as_ref());
    hash
}

fn encode(hash: &KeyHash) -> String {
    URL_SAFE_NO_PAD.encode(hash)
}

fn decode(hash: &str) -> Option<KeyHash> {
    URL_SAFE_NO_PAD.decode(hash).ok()?.try_into().ok()
}
