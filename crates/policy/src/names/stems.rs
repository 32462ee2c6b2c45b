//! Which names belong to which server, decided from the configuration alone.

use std::collections::{BTreeSet, HashMap};

use super::{Namespace, clean};

/// What a server's names start with.
pub fn stem(server: &str) -> String {
    format!("mcp__{}__", clean(server))
}

pub(super) struct Stems<'a> {
    /// For each stem, the servers that have it; the first owns it.
    servers: HashMap<&'a str, Vec<usize>>,
    lengths: BTreeSet<usize>,
}

impl<'a> Stems<'a> {
    /// Takes the first `length` characters of each server's stem.
    pub fn new(namespaces: &[Namespace<'_>], stems: &'a [String], length: usize) -> Self {
        let mut servers = HashMap::<_, Vec<_>>::new();
        for (server, stem) in stems.iter().enumerate() {
            servers.entry(&stem[..stem.len().min(length)]).or_default().push(server);
        }
        for rivals in servers.values_mut() {
            rivals.sort_by_cached_key(|&rival| {
                let Namespace { server, prefix, .. } = namespaces[rival];
                (!prefix, clean(server) != server)
            });
        }
        Self { lengths: servers.keys().map(|stem| stem.len()).collect(), servers }
    }

    /// The servers whose stem starts `name`, longest stem first.
    fn matching(&self, name: &str) -> impl Iterator<Item = usize> {
        let lengths = self.lengths.range(..=name.len()).rev();
        lengths.filter_map(|&length| self.servers.get(&name[..length])).flatten().copied()
    }

    pub fn belongs_to_another(&self, name: &str, server: usize) -> bool {
        self.matching(name).next().is_some_and(|owner| owner != server)
    }

    pub fn matches_another(&self, name: &str, server: usize) -> bool {
        self.matching(name).any(|other| other != server)
    }
}
