//! The tokens that have been verified, so that seeing one again costs no more than a key.

use std::{collections::HashSet, sync::Arc};

use dashmap::DashMap;

use crate::{Credential, Ended, Identity, Proof, keys::KeyHash};

/// Past this many, all are forgotten, and verified again when they come back.
const MAX_TOKENS: usize = 50_000;

/// What a token stands on. Tokens of one source share a credential, which outlives each of them.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Source {
    pub proof: Proof,
    /// `None` for a token of another issuer.
    pub grant: Option<String>,
    /// The issuer's token does not name its person's groups, so they may have left them.
    pub doubts_groups: bool,
}

struct Seen {
    credential: Credential,
    audience: String,
    expires_at: i64,
}

#[derive(Default)]
pub struct Tokens {
    seen: DashMap<KeyHash, Seen>,
    sources: DashMap<Source, Credential>,
}

impl Tokens {
    /// `None` also if it no longer holds, or not here: verifying it says why.
    pub fn get(&self, hash: &KeyHash, is_here: impl Fn(&str) -> bool) -> Option<Credential> {
        let seen = self.seen.get(hash)?;
        let holds = seen.credential.has_ended().is_none() && store::now_ms() < seen.expires_at;
        (holds && is_here(&seen.audience)).then(|| seen.credential.clone())
    }

    /// The credential of a source. `vouch` runs under its lock, so that no review slips in between.
    pub fn credential<E>(
        &self,
        source: Source,
        vouch: impl FnOnce(&Source) -> Result<Arc<Identity>, E>,
    ) -> Result<Credential, E> {
        let entry = self.sources.entry(source);
        let identity = vouch(entry.key())?;
        Ok(entry.or_insert_with(|| Credential::new(identity)).clone())
    }

    pub fn keep(&self, hash: KeyHash, credential: Credential, audience: String, expires_at: i64) {
        if self.seen.len() >= MAX_TOKENS {
            self.seen.clear();
        }
        self.seen.insert(hash, Seen { credential, audience, expires_at });
    }

    /// Asks of each source who it stands for now, and ends those that stand for nobody.
    pub fn review(&self, vouch: impl Fn(&Source) -> Result<Arc<Identity>, Ended>) {
        self.sources.retain(|source, credential| {
            match vouch(source) {
                Ok(now) if now.user == credential.identity().user => credential.update(&now),
                Ok(_) => credential.end(Ended::Revoked),
                Err(why) => credential.end(why),
            }
            credential.has_ended().is_none() && credential.is_held_elsewhere()
        });
    }

    /// Each is verified again when it comes back.
    pub fn forget_all(&self) {
        self.seen.clear();
    }

    pub fn forget_expired(&self) {
        let now = store::now_ms();
        self.seen.retain(|_, seen| now < seen.expires_at);
    }

    /// Those behind a token that was seen, or behind a call or stream.
    pub fn grants_in_use(&self) -> HashSet<String> {
        self.sources.iter().filter_map(|entry| entry.key().grant.clone()).collect()
    }

    pub fn end_grants(&self, is_gone: impl Fn(&str) -> bool) {
        self.sources.retain(|source, credential| {
            if source.grant.as_deref().is_some_and(&is_gone) {
                credential.end(Ended::Withdrawn);
            }
            credential.has_ended().is_none()
        });
    }
}
