//! A caller's tools, for people to look through.

use std::sync::Arc;

use wire::{ListKind, Object};

use super::{Catalogue, Exposed};
use crate::{Caller, Gateway, search::Query};

/// All that they may call, whether or not their profile lists it.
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

    /// The gateway's own tools, as their list has them.
    pub fn own_definitions(&self) -> impl Iterator<Item = Object> {
        self.0.own_definitions(ListKind::Tools)
    }

    /// The best matches first, as `find_tools` ranks them, unless a word is only half typed.
    pub async fn search(
        &self,
        gateway: &Gateway,
        text: String,
        server: Option<String>,
        limit: usize,
    ) -> Vec<OfferedTool<'_>> {
        let (catalogue, tools) = (&*self.0, self.0.entries(ListKind::Tools));
        let query = Query { text, server, limit, may_be_unfinished: true };
        let found = gateway.search(&self.0, query).await;
        found.into_iter().map(|at| OfferedTool { catalogue, exposed: &tools[at] }).collect()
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
        self.catalogue.server_of(self.exposed)
    }

    pub fn is_listed(self) -> bool {
        self.catalogue.lists(self.exposed)
    }

    pub fn definition(self) -> Object {
        self.catalogue.definition(ListKind::Tools, self.exposed)
    }
}
