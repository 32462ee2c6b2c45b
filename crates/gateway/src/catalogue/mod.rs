//! Everything that the servers offer, under the names that clients see.
//!
//! A [`Catalogue`] is immutable. A change to any server's offer only discards it; the next request
//! builds another, so a burst of changes costs one build.

mod apps;
mod cache;
mod fingerprints;
mod lens;
mod links;
mod skills;
mod stock;
mod summary;
mod tasks;
mod template;
mod uris;

use std::sync::{Arc, OnceLock};

pub use cache::Catalogues;
pub use fingerprints::Fingerprints;
use foldhash::HashMap;
use lens::Lens;
pub use links::Links;
use servers::Server;
use stock::Stock;
pub use stock::{Entry, UI_RESOURCE_PATHS, Withheld, withheld};
pub use uris::Uris;
use wire::{Json, ListKind, Object};

/// One server and what it has in stock; nothing if it has never been reached.
#[derive(Clone)]
pub struct Source {
    pub server: Arc<Server>,
    pub stock: Option<Arc<Stock>>,
    /// One that is not offered still holds its names and URIs, so that no other answers to them.
    pub is_offered: bool,
}

impl Source {
    fn entries(&self, kind: ListKind) -> &[Arc<Entry>] {
        self.stock.as_ref().map_or(&[], |stock| stock.entries(kind))
    }

    pub fn has_resources(&self) -> bool {
        self.capability(&["resources"]).is_some()
    }

    /// One of the capabilities that the server declared.
    pub fn capability(&self, path: &[&str]) -> Option<Json> {
        let (first, rest) = path.split_first()?;
        let value = self.stock.as_ref()?.offer.capabilities.get(first)?.at(rest)?;
        (!value.is_null() && value != Json::FALSE).then_some(value)
    }
}

/// An entry of a server's list, as it is exposed.
pub struct Exposed {
    pub name: String,
    /// The place of its server in [`Catalogue::sources`].
    pub source: usize,
    pub entry: Arc<Entry>,
}

#[derive(Default)]
struct List {
    entries: Vec<Exposed>,
    by_name: HashMap<String, usize>,
    /// Serialised on first use, once for each form that clients need.
    rendered: [OnceLock<Json>; 2],
}

pub struct Catalogue {
    pub sources: Vec<Source>,
    pub uris: Uris,
    pub capabilities: Object,
    pub instructions: Option<Json>,
    lists: [List; ListKind::ALL.len()],
    app_tools: apps::AppTools,
    fingerprints: OnceLock<Fingerprints>,
}

impl Catalogue {
    fn build(sources: Vec<Source>, name_limit: usize) -> Self {
        let uris = Uris::build(&sources);
        let lists = ListKind::ALL.map(|kind| {
            let names = match kind {
                ListKind::Tools | ListKind::Prompts => exposed_names(&sources, kind, name_limit),
                ListKind::Resources | ListKind::Templates | ListKind::Skills => {
                    uris.exposed_lists(&sources, kind)
                }
            };
            List::new(&sources, kind, names)
        });
        let offered: Vec<_> = sources.iter().filter(|source| source.is_offered).cloned().collect();
        Self {
            capabilities: summary::capabilities(&offered, &sources),
            instructions: summary::instructions(&offered),
            app_tools: apps::tools(&lists[ListKind::Tools as usize].entries, &sources),
            fingerprints: OnceLock::new(),
            sources,
            uris,
            lists,
        }
    }

    /// The place of a server that is offered.
    pub fn server(&self, name: &str) -> Option<usize> {
        self.sources
            .iter()
            .position(|source| source.is_offered && source.server.config().name == name)
    }

    pub fn entries(&self, kind: ListKind) -> &[Exposed] {
        &self.lists[kind as usize].entries
    }

    pub fn find(&self, kind: ListKind, name: &str) -> Option<&Exposed> {
        let list = &self.lists[kind as usize];
        let by_app =
            || self.app_tools.get(name).copied().flatten().filter(|_| kind == ListKind::Tools);
        list.by_name.get(name).copied().or_else(by_app).map(|index| &list.entries[index])
    }

    /// Whether this is the own name of tools in several MCP Apps, and so leads to none.
    pub fn is_shared_by_apps(&self, name: &str) -> bool {
        self.app_tools.get(name) == Some(&None)
    }

    /// A list as a JSON array. `adapt` fits a definition to clients of `era`, and must be the same
    /// function whenever `era` is.
    pub fn render(&self, kind: ListKind, era: wire::Era, adapt: impl Fn(&mut Object)) -> Json {
        let render = || {
            Json::array(self.entries(kind).iter().map(|exposed| {
                let mut definition = self.definition(kind, exposed);
                adapt(&mut definition);
                definition
            }))
        };
        self.lists[kind as usize].rendered[era as usize].get_or_init(render).clone()
    }

    pub fn definition(&self, kind: ListKind, exposed: &Exposed) -> Object {
        let mut definition = exposed.entry.definition.clone();
        if exposed.name != exposed.entry.name {
            definition.set(kind.identifier(), exposed.name.as_str());
            if kind == ListKind::Skills {
                definition.edit_at(&["resources", "uri"], &mut |uri| {
                    Some(self.uris.mark(exposed.source, &uri.as_str()?).into())
                });
            }
        }
        if kind == ListKind::Tools {
            tasks::advertise(&mut definition, exposed.entry.task_support);
        }
        if !exposed.entry.ui_resources.is_empty() {
            for path in UI_RESOURCE_PATHS {
                definition.edit_at(path, &mut |uri| {
                    self.uris.rewritten(exposed.source, &uri.as_str()?).map(Json::from)
                });
            }
        }
        definition
    }

    pub fn fingerprints(&self) -> Fingerprints {
        *self.fingerprints.get_or_init(|| Fingerprints::of(self))
    }
}

impl List {
    fn new(sources: &[Source], kind: ListKind, names: Vec<Vec<String>>) -> Self {
        let mut list = Self::default();
        for (source, names) in
            names.into_iter().enumerate().filter(|(at, _)| sources[*at].is_offered)
        {
            for (entry, name) in sources[source].entries(kind).iter().zip(names) {
                list.by_name.insert(name.clone(), list.entries.len());
                list.entries.push(Exposed { name, source, entry: entry.clone() });
            }
        }
        list
    }
}

fn exposed_names(sources: &[Source], kind: ListKind, limit: usize) -> Vec<Vec<String>> {
    let namespaces = sources.iter().map(|source| policy::Namespace {
        server: &source.server.config().name,
        prefix: source.server.config().prefix,
        names: source.entries(kind).iter().map(|entry| entry.name.as_str()).collect(),
    });
    policy::assign_names(&namespaces.collect::<Vec<_>>(), limit, &[])
}
