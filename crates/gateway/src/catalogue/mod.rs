//! Everything that the servers offer, under the names that clients see.
//!
//! A [`Catalogue`] is immutable. A change to any server's offer only discards it; the next request
//! builds another, so a burst of changes costs one build.

mod apps;
mod cache;
mod connect;
mod fingerprints;
mod lens;
mod links;
mod list;
mod offered;
mod own;
mod skills;
mod stock;
mod summary;
mod tasks;
mod template;
mod uris;

use std::sync::{Arc, OnceLock};

pub use cache::Catalogues;
pub use fingerprints::Fingerprints;
use lens::View;
pub use lens::{Hidden, Lens};
pub use links::Links;
pub use list::Exposed;
use list::{List, exposed_names};
pub use offered::{OfferedTool, OfferedTools};
use policy::{Mask, Plan, Profile, Quota, Subject};
use servers::Server;
use stock::Stock;
pub use stock::{Entry, UI_RESOURCE_PATHS, Withheld, withheld};
pub use uris::Uris;
use wire::{Json, ListKind, Object};

use crate::{
    metrics::ServerTally,
    pins::{Check, Pins},
};

/// One server and what it has in stock; nothing if it has never been reached.
#[derive(Clone)]
pub struct Source {
    pub server: Arc<Server>,
    pub stock: Option<Arc<Stock>>,
    /// Whether it is enabled for this caller. If not, it still holds its names and URIs, so that no
    /// other server answers to them.
    is_on: bool,
    /// The rules that are left for its prompts, resources and completions.
    pub plan: Result<Plan, Hidden>,
    /// The limits on those.
    pub quotas: Box<[Quota]>,
    /// Whether the caller is offered anything of it.
    is_offered: bool,
    /// Whether the caller has an account on it that has not got in yet.
    is_unseen: bool,
    /// Where its calls are counted, once there has been one.
    pub tally: OnceLock<Arc<ServerTally>>,
    /// `None` if it is not pinned.
    pins: Option<Arc<Check>>,
    /// Those that are served, which may be the pinned ones.
    instructions: Option<Arc<str>>,
}

impl Source {
    fn new(view: &View<'_>, pins: &Pins, server: Arc<Server>, stock: Option<Arc<Stock>>) -> Self {
        let (config, is_on) = (server.config(), view.is_on(&server));
        // Prompts and resources are only read, if the server is to be believed.
        let subject = Subject { server: &config.name, tool: None, is_read_only: config.trusted };
        let (plan, quotas) = (view.judge(is_on, subject), view.quotas(subject));
        // An account that the server turns down shows nothing, and its owner still needs the way to mend it.
        let is_unseen = stock.is_none() && view.has_own_account(config);
        let stock = match is_unseen || view.is_unconnected(&config.name) {
            true => Some(Arc::new(Stock::of_unconnected(config))),
            false => stock,
        };
        let theirs = stock.as_ref().filter(|stock| !stock.is_unconnected);
        let pins = theirs.and_then(|it| pins.check(config, it.owner.as_ref(), &it.offer));
        let instructions = match &pins {
            Some(pins) => pins.instructions().map(Arc::from),
            None => stock.as_ref().and_then(|it| it.offer.instructions.as_deref()).map(Arc::from),
        };
        let pins = pins.map(Arc::new);
        let is_unseen = is_unseen && is_on && view.is_worth_connecting(&config.name);
        Self {
            is_offered: plan.is_ok(),
            is_unseen,
            server,
            stock,
            is_on,
            plan,
            quotas,
            tally: OnceLock::new(),
            pins,
            instructions,
        }
    }

    pub fn is_unconnected(&self) -> bool {
        self.stock.as_ref().is_some_and(|stock| stock.is_unconnected)
    }

    /// Hides the caller's own secrets for this server.
    pub fn own_secrets(&self) -> Option<&Mask> {
        self.stock.as_ref()?.own_secrets.as_ref()
    }

    pub fn is_pinned(&self) -> bool {
        self.pins.is_some()
    }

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

pub struct Catalogue {
    pub sources: Vec<Source>,
    pub uris: Uris,
    pub capabilities: Object,
    pub instructions: Option<Json>,
    /// What it was built under.
    pub config: Arc<config::Config>,
    /// Of its tools, built for the first search.
    pub index: OnceLock<Arc<search::Index>>,
    profile: Option<Arc<Profile>>,
    lists: [List; ListKind::ALL.len()],
    app_tools: apps::AppTools,
    fingerprints: OnceLock<Fingerprints>,
}

impl Catalogue {
    fn build(view: &View<'_>, mut sources: Vec<Source>) -> Self {
        let uris = Uris::build(&sources);
        let lists = ListKind::ALL.map(|kind| {
            let names = match kind {
                ListKind::Tools | ListKind::Prompts => exposed_names(view, &sources, kind),
                ListKind::Resources | ListKind::Templates | ListKind::Skills => {
                    uris.exposed_lists(&sources, kind)
                }
            };
            List::new(view, &sources, kind, names)
        });
        for tool in &lists[ListKind::Tools as usize].entries {
            sources[tool.source].is_offered = true;
        }
        let offered: Vec<_> = sources.iter().filter(|source| source.is_offered).cloned().collect();
        let has_own_tools = view.profile.is_some_and(|it| it.own_tools().next().is_some());
        Self {
            capabilities: summary::capabilities(&offered, &sources, has_own_tools),
            config: view.setup.config.clone(),
            index: OnceLock::new(),
            profile: view.profile.cloned(),
            instructions: summary::instructions(&worth_describing(&sources, &lists)),
            app_tools: apps::tools(&lists[ListKind::Tools as usize], &sources),
            fingerprints: OnceLock::new(),
            sources,
            uris,
            lists,
        }
    }

    /// The servers on which the caller has an account, but whose offer to it is not known yet.
    pub fn unseen_accounts(&self) -> Vec<Arc<Server>> {
        self.sources.iter().filter(|it| it.is_unseen).map(|it| it.server.clone()).collect()
    }

    /// The place of a server that is offered.
    pub fn server(&self, name: &str) -> Option<usize> {
        self.sources
            .iter()
            .position(|source| source.is_offered && source.server.config().name == name)
    }

    /// The place of a server, if the tool that it calls `own` is offered.
    pub fn server_with_tool(&self, name: &str, own: &str) -> Option<usize> {
        let source = self.server(name)?;
        let is_it = |tool: &Exposed| tool.source == source && tool.entry.name == own;
        self.tools().any(is_it).then_some(source)
    }

    pub fn entries(&self, kind: ListKind) -> &[Exposed] {
        &self.lists[kind as usize].entries
    }

    pub fn find(&self, kind: ListKind, name: &str) -> Option<&Exposed> {
        self.position(kind, name).map(|index| &self.entries(kind)[index])
    }

    /// The place of an entry in [`entries`](Self::entries).
    pub fn position(&self, kind: ListKind, name: &str) -> Option<usize> {
        let by_app =
            || self.app_tools.get(name).copied().flatten().filter(|_| kind == ListKind::Tools);
        self.lists[kind as usize].by_name.get(name).copied().or_else(by_app)
    }

    /// Those that are offered, and then those that pins withhold.
    pub fn tools(&self) -> impl Iterator<Item = &Exposed> {
        let list = &self.lists[ListKind::Tools as usize];
        list.entries.iter().chain(&list.withheld)
    }

    /// The place among [`tools`](Self::tools) of one that pins withhold.
    pub fn withheld_position(&self, name: &str) -> Option<usize> {
        let list = &self.lists[ListKind::Tools as usize];
        list.withheld_by_name.get(name).map(|at| list.entries.len() + at)
    }

    /// A tool that exists under this name but is kept from the caller, and why.
    pub fn hidden_tool(&self, name: &str) -> Option<&(Exposed, Hidden)> {
        self.lists[ListKind::Tools as usize].hidden.get(name)
    }

    pub fn hidden_tools(&self) -> impl Iterator<Item = &(Exposed, Hidden)> {
        self.lists[ListKind::Tools as usize].hidden.values()
    }

    /// Whether this is the own name of tools in several MCP Apps, and so leads to none.
    pub fn is_shared_by_apps(&self, name: &str) -> bool {
        self.app_tools.get(name) == Some(&None)
    }

    /// A list as a JSON array. `adapt` fits a definition to clients of `era`, and must be the same
    /// function whenever `era` is.
    pub fn render(&self, kind: ListKind, era: wire::Era, adapt: impl Fn(&mut Object)) -> Json {
        let render = || {
            let listed = self.listed(kind).map(|exposed| self.definition(kind, exposed));
            Json::array(self.own_definitions(kind).chain(listed).map(|mut definition| {
                adapt(&mut definition);
                definition
            }))
            .on_one_line()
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
        if let Some(changes) = &exposed.changes {
            changes.present(&mut definition);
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

/// Leaves out a server that has only hidden tools, which its instructions would tell of.
fn worth_describing(sources: &[Source], lists: &[List]) -> Vec<Source> {
    let mut is_worth: Vec<_> =
        sources.iter().map(|source| source.entries(ListKind::Tools).is_empty()).collect();
    for entry in lists.iter().flat_map(|list| list.entries.iter().chain(&list.withheld)) {
        is_worth[entry.source] = true;
    }
    let worth = sources.iter().zip(is_worth).filter(|(source, worth)| source.is_offered && *worth);
    worth.map(|(source, _)| source.clone()).collect()
}
