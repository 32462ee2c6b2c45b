//! A caller's tools, for people to look through.

use std::sync::Arc;

use wire::{ListKind, Object};

use super::{Catalogue, Exposed};
use crate::{Caller, Gateway};

/// The same that `tools/list` gives them.
pub struct OfferedTools(Arc<Catalogue>);

#[derive(Clone, Copy)]
pub struct OfferedTool<'a> {
    catalogue: &'a Catalogue,
    exposed: &'a Exposed,
}

impl Gateway {
    pub async fn offered_tools(&self, caller: &Caller) -> OfferedTools {
        OfferedTools(self.settled_catalogue(caller).await)
    }
}

impl OfferedTools {
    pub fn iter(&self) -> impl Iterator<Item = OfferedTool<'_>> {
        let catalogue = &*self.0;
        catalogue.entries(ListKind::Tools).iter().map(|exposed| OfferedTool { catalogue, exposed })
    }

    pub fn find(&self, name: &str) -> Option<OfferedTool<'_>> {
        Some(OfferedTool { catalogue: &self.0, exposed: self.0.find(ListKind::Tools, name)? })
    }

    /// Those that mention every word, in any case: first those that do so in their names.
    pub fn search(&self, query: &str) -> Vec<OfferedTool<'_>> {
        let query = query.to_lowercase();
        let mut words: Vec<_> = query.split_whitespace().collect();
        words.sort_unstable();
        words.dedup();
        let has_all = |texts: &[&str]| {
            let text = texts.join(" ").to_lowercase();
            words.iter().all(|word| text.contains(word))
        };
        let (mut found, others): (Vec<_>, Vec<_>) =
            self.iter().partition(|tool| has_all(&[tool.name(), tool.server()]));
        found.extend(others.into_iter().filter(|tool| {
            let definition = tool.definition();
            let text = |member| definition.str(member).unwrap_or_default();
            has_all(&[tool.name(), tool.server(), &text("title"), &text("description")])
        }));
        found
    }
}

impl<'a> OfferedTool<'a> {
    pub fn name(self) -> &'a str {
        &self.exposed.name
    }

    pub fn own_name(self) -> &'a str {
        &self.exposed.entry.name
    }

    pub fn server(self) -> &'a str {
        &self.catalogue.sources[self.exposed.source].server.config().name
    }

    pub fn definition(self) -> Object {
        self.catalogue.definition(ListKind::Tools, self.exposed)
    }
}
