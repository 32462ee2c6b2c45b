use std::hash::{DefaultHasher, Hash, Hasher};

use wire::ListKind;

use super::Catalogue;

/// The lists that have a change notification of their own. Templates and skills share that of resources.
const ANNOUNCED: [ListKind; 3] = [ListKind::Tools, ListKind::Prompts, ListKind::Resources];

/// Tells whether lists have changed without keeping them. A list that was never seen has none.
#[derive(Clone, Copy, Default)]
pub struct Fingerprints([Option<u64>; 3]);

impl Fingerprints {
    pub(super) fn of(catalogue: &Catalogue) -> Self {
        let mut hashers = ANNOUNCED.map(|_| DefaultHasher::new());
        for kind in ListKind::ALL {
            let hasher = &mut hashers[slot(kind)];
            catalogue.own_definitions(kind).for_each(|own| own.to_json().hash(hasher));
            for exposed in catalogue.listed(kind) {
                (&exposed.name, exposed.entry.fingerprint).hash(hasher);
                if let Some(changes) = &exposed.changes {
                    (&changes.description, Vec::from_iter(changes.arguments.keys())).hash(hasher);
                }
                // Another server can change how a tool's app is addressed.
                for uri in &exposed.entry.ui_resources {
                    catalogue.uris.rewritten(exposed.source, uri).hash(hasher);
                }
            }
        }
        Self(hashers.map(|hasher| Some(hasher.finish())))
    }

    pub fn or(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index].or(other.0[index])))
    }

    pub fn adopt(&mut self, kind: ListKind, current: Self) {
        let known = &mut self.0[slot(kind)];
        // Listing templates does not bring a client's resources up to date.
        if ANNOUNCED.contains(&kind) || known.is_none() {
            *known = current.0[slot(kind)];
        }
    }

    /// Adopts one list that differs, and names it.
    pub fn catch_up(&mut self, current: Self) -> Option<ListKind> {
        let kind =
            ANNOUNCED.into_iter().find(|kind| self.0[slot(*kind)] != current.0[slot(*kind)])?;
        self.adopt(kind, current);
        Some(kind)
    }
}

fn slot(kind: ListKind) -> usize {
    match kind {
        ListKind::Tools => 0,
        ListKind::Prompts => 1,
        ListKind::Resources | ListKind::Templates | ListKind::Skills => 2,
    }
}
