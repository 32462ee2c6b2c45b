//! One connection's offer beside its server's pins.

use std::sync::Arc;

use policy::{Book, Hold, Holder, Item, Pinning, Tools, Version};
use servers::Offer;
use wire::User;

use super::Pins;

pub struct Check {
    pub(super) book: Arc<Book>,
    pub(super) mode: Pinning,
    holder: Option<User>,
    /// Whether the book is from before an edit of the command or URL.
    pub(super) is_outdated: bool,
    instructions: Arc<Version>,
    tools: Arc<Tools>,
}

impl Pins {
    /// `user` is whose connection made the offer. `None` if the server is not pinned.
    pub fn check(
        &self,
        server: &config::Server,
        user: Option<&User>,
        offer: &Offer,
    ) -> Option<Check> {
        (server.pins != Pinning::Off).then(|| {
            let book = self.book(&server.name);
            Check {
                is_outdated: book.origin != offer.origin,
                book,
                mode: server.pins,
                holder: user.filter(|_| server.is_per_user()).cloned(),
                instructions: Version::of_instructions(offer.instructions.as_deref()),
                tools: self.tools(offer),
            }
        })
    }
}

impl Check {
    pub(super) fn holder(&self) -> Holder<'_> {
        self.holder.as_ref().map(User::as_str)
    }

    pub(super) fn offered(&self) -> impl Iterator<Item = &Arc<Version>> {
        [&self.instructions].into_iter().chain(self.tools.values())
    }

    pub(super) fn offers(&self, version: &Version) -> bool {
        let offered = match &version.item {
            Item::Instructions => Some(&self.instructions),
            Item::Tool(name) => self.tools.get(name),
        };
        offered.is_some_and(|offered| offered.digest == version.digest)
    }

    pub(super) fn judge(&self, version: &Version) -> Option<Hold> {
        let hold = self.book.judge(self.mode, self.holder(), version)?;
        Some(if self.is_outdated { Hold::Unstored } else { hold })
    }

    /// Why a tool is withheld, if it is.
    pub fn tool(&self, name: &str) -> Option<Hold> {
        self.judge(self.tools.get(name)?)
    }

    /// Those on offer if they may be served, or else the pinned ones.
    pub fn instructions(&self) -> Option<String> {
        match self.judge(&self.instructions) {
            None => self.instructions.instructions(),
            Some(_) => self.book.pinned(self.holder(), &Item::Instructions)?.instructions(),
        }
    }
}
