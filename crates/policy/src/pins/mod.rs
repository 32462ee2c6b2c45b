//! Pins: what a server first said about its tools and itself, against what it says now.

mod diff;
#[cfg(test)]
mod tests;
mod version;

use std::{collections::HashMap, sync::Arc};

pub use diff::diff;
pub use version::{Item, Tools, Version, digest_of};

/// What one server can make the gateway keep, over all its users.
const MAX_PINS: usize = 50_000;
const MAX_BYTES: usize = 64 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pinning {
    Off,
    /// A new tool is pinned on sight.
    On,
    /// A tool that was not there at first sight waits for an admin too.
    HoldNew,
}

/// Why a definition is withheld.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hold {
    Changed,
    New,
    /// It is new, and its server has all the pins that it may have.
    NoRoom,
    /// It is to be pinned, which has not been stored yet.
    Unstored,
}

/// Whose pins: everyone's, or with a name those of one user whose settings are their own.
pub type Holder<'a> = Option<&'a str>;

/// The versions of each item that may be served, oldest first.
type Page = HashMap<Item, Vec<Arc<Version>>>;

/// The pins of one server, as it was launched in one way.
#[derive(Clone, Default)]
pub struct Book {
    /// Stands for the command or URL.
    pub origin: String,
    /// A holder has a page from their first sight on.
    shared: Option<Page>,
    by_user: HashMap<String, Page>,
    used: Usage,
}

#[derive(Clone, Copy, Default)]
struct Usage {
    pins: usize,
    bytes: usize,
}

impl Usage {
    fn with(self, version: &Version) -> Self {
        Self { pins: self.pins + 1, bytes: self.bytes + version.size() }
    }

    fn is_allowed(self) -> bool {
        self.pins <= MAX_PINS && self.bytes <= MAX_BYTES
    }
}

/// A change to one holder's pins.
#[derive(Default)]
pub struct Edit {
    pub add: Vec<Arc<Version>>,
    pub remove: Vec<Arc<Version>>,
}

impl Book {
    pub fn new(origin: &str) -> Self {
        Self { origin: origin.into(), ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.used.pins
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    fn page(&self, holder: Holder<'_>) -> Option<&Page> {
        holder.map_or(self.shared.as_ref(), |user| self.by_user.get(user))
    }

    fn versions(&self, holder: Holder<'_>, item: &Item) -> &[Arc<Version>] {
        self.page(holder).and_then(|page| page.get(item)).map_or(&[], Vec::as_slice)
    }

    /// What was last pinned of an item, for this holder or else for everyone.
    pub fn pinned(&self, holder: Holder<'_>, item: &Item) -> Option<&Arc<Version>> {
        self.versions(holder, item).last().or_else(|| self.versions(None, item).last())
    }

    pub fn has(&self, holder: Holder<'_>, version: &Version) -> bool {
        let pinned = [holder, None].into_iter().flat_map(|it| self.versions(it, &version.item));
        pinned.into_iter().any(|pinned| pinned.digest == version.digest)
    }

    /// `None` if the version may be served.
    pub fn judge(&self, mode: Pinning, holder: Holder<'_>, version: &Version) -> Option<Hold> {
        if mode == Pinning::Off || self.has(holder, version) {
            return None;
        }
        let is_known = self.page(holder).is_some();
        Some(if is_known && self.pinned(holder, &version.item).is_some() {
            Hold::Changed
        } else if is_known && mode == Pinning::HoldNew {
            Hold::New
        } else if self.used.with(version).is_allowed() {
            Hold::Unstored
        } else {
            Hold::NoRoom
        })
    }

    /// What to pin of an offer; `None` if there is nothing to store. `is_suspect` names what is
    /// withheld from others, which one more user's first sight must not let in.
    pub fn learn<'a>(
        &self,
        mode: Pinning,
        holder: Holder<'_>,
        offered: impl Iterator<Item = &'a Arc<Version>>,
        is_suspect: impl Fn(&Version) -> bool,
    ) -> Option<Edit> {
        let is_first_sight = self.page(holder).is_none();
        let (mut edit, mut used) = (Edit::default(), self.used);
        for version in offered {
            if self.judge(mode, holder, version) == Some(Hold::Unstored)
                && used.with(version).is_allowed()
                && !(is_first_sight && is_suspect(version))
            {
                used = used.with(version);
                edit.add.push(version.clone());
            }
        }
        (is_first_sight || !edit.add.is_empty()).then_some(edit)
    }

    /// Pins these in place of their items' earlier versions, but for those that some connection
    /// still offers: one user's change must not take a tool from the others.
    pub fn accept(
        &self,
        holder: Holder<'_>,
        add: Vec<Arc<Version>>,
        is_offered: impl Fn(&Version) -> bool,
    ) -> Edit {
        let earlier = add.iter().flat_map(|version| self.versions(holder, &version.item));
        Edit { remove: earlier.filter(|version| !is_offered(version)).cloned().collect(), add }
    }

    pub fn apply(&mut self, holder: Holder<'_>, edit: Edit) {
        let page = match holder {
            Some(user) => self.by_user.entry(user.into()).or_default(),
            None => self.shared.get_or_insert_default(),
        };
        for old in edit.remove {
            let versions = page.entry(old.item.clone()).or_default();
            if let Some(at) = versions.iter().position(|it| it.digest == old.digest) {
                versions.remove(at);
                self.used = Usage { pins: self.used.pins - 1, bytes: self.used.bytes - old.size() };
            }
        }
        for new in edit.add {
            self.used = self.used.with(&new);
            page.entry(new.item.clone()).or_default().push(new);
        }
    }
}
