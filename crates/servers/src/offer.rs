use std::sync::Arc;

use wire::{Json, ListKind, Object, Revision};

use crate::Transport;

/// What a server says about itself, and its lists.
#[derive(Clone, Debug, PartialEq)]
pub struct Offer {
    pub revision: Revision,
    pub transport: Transport,
    pub capabilities: Object,
    /// Its `serverInfo`.
    pub info: Option<Json>,
    pub instructions: Option<String>,
    pub(crate) lists: [Arc<[Object]>; ListKind::ALL.len()],
}

impl Offer {
    /// The entries as the server wrote them.
    pub fn list(&self, kind: ListKind) -> &[Object] {
        &self.lists[kind as usize]
    }

    pub(crate) fn set_list(&mut self, kind: ListKind, entries: Vec<Object>) {
        self.lists[kind as usize] = entries.into();
    }

    pub(crate) fn has(&self, capability: &str) -> bool {
        self.capabilities.get(capability).is_some_and(|value| !value.is_null())
    }

    pub(crate) fn has_feature(&self, capability: &str, feature: &str) -> bool {
        self.capabilities.object(capability).is_some_and(|features| features.is_true(feature))
    }

    pub(crate) fn announces_changes(&self, kind: ListKind) -> bool {
        self.has_feature(kind.capability(), "listChanged")
    }
}
