//! What is withheld, for an admin to read and accept.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use policy::{Hold, Item, Pinning, Version};
use wire::User;

use super::Check;
use crate::{ControlError, Gateway};

pub struct ServerPins {
    pub server: String,
    pub mode: Pinning,
    /// How many definitions are pinned.
    pub pinned: usize,
    pub changes: Vec<PinChange>,
}

/// A version that some connection offers, and that is not served.
pub struct PinChange {
    pub hold: Hold,
    pub pinned: Option<Arc<Version>>,
    pub offered: Arc<Version>,
    /// Whose connections offer it; `None` is what anyone would be offered.
    pub users: Vec<Option<User>>,
}

impl ServerPins {
    /// Stands for exactly these changes.
    pub fn digest(&self) -> String {
        policy::digest_of(self.changes.iter().map(|change| change.offered.digest.as_str()))
    }
}

impl Gateway {
    /// One for each of a server's offers that differ.
    pub(super) fn checks(&self, name: &str) -> Vec<(Option<User>, Check)> {
        let Some(server) = self.fleet.named(name) else { return Vec::new() };
        let checks = server.offers().into_iter().filter_map(|(user, offer)| {
            let check = self.pins.check(server.config(), user.as_ref(), &offer)?;
            Some((user, check))
        });
        checks.collect()
    }

    pub fn pins_of(&self, name: &str) -> Result<ServerPins, ControlError> {
        self.review(name, &self.checks(name))
    }

    fn review(
        &self,
        name: &str,
        checks: &[(Option<User>, Check)],
    ) -> Result<ServerPins, ControlError> {
        let config = self.config();
        let server = config.server(name).ok_or_else(|| ControlError::UnknownServer(name.into()))?;
        let is_wanted = |version: &&Arc<Version>| match &version.item {
            Item::Tool(name) => server.tools.allows(name),
            Item::Instructions => true,
        };
        let mut changes = BTreeMap::new();
        for (user, check) in checks {
            for offered in check.offered().filter(is_wanted) {
                let Some(hold) = check.judge(offered) else { continue };
                let change = || PinChange {
                    hold,
                    pinned: check.book.pinned(check.holder(), &offered.item).cloned(),
                    offered: offered.clone(),
                    users: Vec::new(),
                };
                let key = (&offered.item, &offered.digest);
                changes.entry(key).or_insert_with(change).users.push(user.clone());
            }
        }
        Ok(ServerPins {
            server: name.into(),
            mode: server.pins,
            pinned: self.pins.book(name).len(),
            changes: changes.into_values().collect(),
        })
    }

    /// `digest` is that of one change, or of all the server's, as the admin was shown them. Returns
    /// what was accepted.
    pub async fn accept_pins(
        &self,
        name: &str,
        digest: &str,
    ) -> Result<Vec<PinChange>, ControlError> {
        let _turn = self.pins.writing.lock().await;
        self.config().server(name).ok_or_else(|| ControlError::UnknownServer(name.into()))?;
        let _lock = self.lock_pins(name).await?;
        let checks = self.checks(name);
        let shown = self.review(name, &checks)?;
        let is_all = shown.digest() == digest;
        let mut accepted = shown.changes;
        accepted.retain(|change| is_all || change.offered.digest == digest);
        // What is yet to be stored is no change, and accepting it would pass for its first sight.
        accepted.retain(|change| change.hold != Hold::Unstored);
        if accepted.is_empty() {
            return Err(ControlError::NotWithheld(name.into()));
        }
        let digests: HashSet<_> = accepted.iter().map(|change| &change.offered.digest).collect();
        for (_, check) in &checks {
            let (book, holder) = (self.pins.book(name), check.holder());
            let is_due = |version: &&Arc<Version>| {
                digests.contains(&version.digest)
                    && check.judge(version) != Some(Hold::Unstored)
                    && !book.has(holder, version)
            };
            let add: Vec<_> = check.offered().filter(is_due).cloned().collect();
            if !add.is_empty() {
                let is_offered = |old: &Version| checks.iter().any(|(_, it)| it.offers(old));
                self.write_pins(name, &book, holder, book.accept(holder, add, is_offered)).await?;
            }
        }
        Ok(accepted)
    }
}
