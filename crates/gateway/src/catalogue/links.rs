//! The links that servers have handed to each user without listing them.

use std::{borrow::Cow, collections::HashMap, sync::Arc};

use dashmap::DashMap;
use wire::User;

use super::{
    Catalogue, Uris,
    skills::{ENTRY_POINT, folders},
};

/// A user's latest links are remembered, up to twice this many bytes of them.
const GENERATION_BYTES: usize = 512 << 10;
/// A longer URI is not worth a user's memory, and is marked instead.
const LONGEST: usize = 8 << 10;

#[derive(Default)]
pub struct Links(DashMap<User, Remembered>);

/// From URI to server name, in two generations: when the new one is full, the old one goes.
#[derive(Default)]
struct Remembered {
    new: HashMap<String, Arc<str>>,
    new_bytes: usize,
    old: HashMap<String, Arc<str>>,
}

impl Links {
    /// The server that a URI leads to for this user, and that server's own form of it.
    pub fn route<'a>(
        &self,
        catalogue: &Catalogue,
        user: &User,
        uri: &'a str,
    ) -> Option<(usize, Cow<'a, str>)> {
        let uris = &catalogue.uris;
        let is_offered = |(source, _): &(usize, _)| catalogue.sources[*source].plan.is_ok();
        if Uris::is_marked(uri) {
            return uris.unmark(uri).filter(is_offered);
        }
        let source = match (uris.claimant(uri), self.giver(user, uri)) {
            (Some(claimant), _) => claimant,
            // If its server is gone, the link is not offered to another.
            (None, Some(giver)) => catalogue.server(&giver)?,
            (None, None) => uris.only_candidate(uri)?,
        };
        Some((source, uri.into())).filter(is_offered)
    }

    /// Makes sure that a URI which a server hands out leads back to it. Returns the form to hand out
    /// instead, if it needs another.
    pub fn hand_out(
        &self,
        catalogue: &Catalogue,
        user: &User,
        source: usize,
        uri: &str,
    ) -> Option<String> {
        let uris = &catalogue.uris;
        let giver = &catalogue.sources[source];
        // A client opens these by itself, which a mark would prevent.
        let is_web = uri.starts_with("https://") || uri.starts_with("http://");
        let opens_itself = uri.starts_with("data:") || (is_web && !giver.has_resources());
        if opens_itself && !Uris::is_marked(uri) {
            return None;
        }
        let rewritten = uris.rewritten(source, uri);
        if rewritten.is_some() || uris.claimant(uri).is_some() {
            return rewritten;
        }
        let server = giver.server.config().name.as_str();
        let mut remembered = self.0.entry(user.clone()).or_default();
        if uri.len() > LONGEST || remembered.giver(uri).is_some_and(|giver| **giver != *server) {
            return Some(uris.mark(source, uri));
        }
        remembered.add(uri, server);
        None
    }

    fn giver(&self, user: &User, uri: &str) -> Option<Arc<str>> {
        self.0.get(user)?.giver(uri).cloned()
    }
}

impl Remembered {
    fn get(&self, uri: &str) -> Option<&Arc<str>> {
        self.new.get(uri).or_else(|| self.old.get(uri))
    }

    /// A skill's `SKILL.md` stands for its whole folder.
    fn giver(&self, uri: &str) -> Option<&Arc<str>> {
        let short = |folder: &&str| folder.len() <= LONGEST;
        let of_skill = |folder: &str| self.get(&[folder, ENTRY_POINT].concat());
        self.get(uri).or_else(|| folders(uri).filter(short).find_map(of_skill))
    }

    fn add(&mut self, uri: &str, server: &str) {
        if self.new.contains_key(uri) {
            return;
        }
        if self.new_bytes > GENERATION_BYTES {
            *self = Self { old: std::mem::take(&mut self.new), ..Self::default() };
        }
        self.new_bytes += uri.len() + server.len() + size_of::<(String, Arc<str>)>();
        self.new.insert(uri.into(), server.into());
    }
}
