//! One of a catalogue's lists: what the caller is offered, and what is kept from them.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use policy::{Hold, Override, Plan, Quota, Subject};
use wire::{Json, ListKind};

use super::{Entry, Hidden, Source, View};

/// An entry of a server's list, as it is exposed.
pub struct Exposed {
    pub name: String,
    /// The place of its server in the catalogue's sources.
    pub source: usize,
    pub entry: Arc<Entry>,
    /// For a tool: the rules that are left for its calls.
    pub plan: Plan,
    /// For a tool: the limits on its calls.
    pub quotas: Box<[Quota]>,
    /// For a tool: what the profile changes.
    pub changes: Option<Arc<Override>>,
    /// For a tool: why pins withhold it.
    pub hold: Option<Hold>,
}

#[derive(Default)]
pub struct List {
    pub entries: Vec<Exposed>,
    pub by_name: HashMap<String, usize>,
    /// Tools that are not listed because of pins alone. A call to one is told so.
    pub withheld: Vec<Exposed>,
    pub withheld_by_name: HashMap<String, usize>,
    /// Tools only, by exposed name.
    pub hidden: HashMap<String, (Exposed, Hidden)>,
    /// Serialised on first use, once for each form that clients need.
    pub rendered: [OnceLock<Json>; 2],
}

impl List {
    /// `names` has the shape of the sources' lists.
    pub fn new(
        view: &View<'_>,
        sources: &[Source],
        kind: ListKind,
        names: Vec<Vec<String>>,
    ) -> Self {
        let mut list = Self::default();
        for (at, (source, names)) in sources.iter().zip(names).enumerate() {
            for (entry, name) in source.entries(kind).iter().zip(names) {
                let exposed = Exposed {
                    name,
                    source: at,
                    entry: entry.clone(),
                    plan: Plan::default(),
                    quotas: Box::default(),
                    changes: None,
                    hold: None,
                };
                if kind == ListKind::Tools {
                    list.add_tool(view, source, exposed);
                } else if source.plan.is_ok() {
                    list.add(exposed);
                }
            }
        }
        list
    }

    fn add_tool(&mut self, view: &View<'_>, source: &Source, mut tool: Exposed) {
        let (server, entry) = (source.server.config().name.as_str(), &*tool.entry);
        if source.is_unconnected() {
            if source.is_on && view.is_worth_connecting(server) {
                self.add(tool);
            }
            return;
        }
        tool.changes = view.override_of(server, &entry.name);
        if let Some(name) = tool.changes.as_ref().and_then(|changes| changes.name.clone()) {
            tool.name = name;
        }
        let subject = Subject { server, tool: Some(&entry.name), is_read_only: entry.is_read_only };
        tool.hold = source.pins.as_ref().and_then(|pins| pins.tool(&entry.name));
        // A withheld one too, since a call to it may wait for its pin and then run.
        tool.quotas = view.quotas(subject);
        match view.judge(source.is_on, subject) {
            Ok(plan) if tool.hold.is_some() => {
                self.withheld_by_name.insert(tool.name.clone(), self.withheld.len());
                self.withheld.push(Exposed { plan, ..tool });
            }
            Ok(plan) => self.add(Exposed { plan, ..tool }),
            Err(why) => drop(self.hidden.insert(tool.name.clone(), (tool, why))),
        }
    }

    fn add(&mut self, exposed: Exposed) {
        self.by_name.insert(exposed.name.clone(), self.entries.len());
        self.entries.push(exposed);
    }
}

/// Hidden entries are named too, so that a name never depends on who is looking.
pub fn exposed_names(view: &View<'_>, sources: &[Source], kind: ListKind) -> Vec<Vec<String>> {
    let namespaces = sources.iter().map(|source| policy::Namespace {
        server: &source.server.config().name,
        prefix: source.server.config().prefix,
        names: source.entries(kind).iter().map(|entry| entry.name.as_str()).collect(),
    });
    let given: Vec<_> = view
        .profile
        .filter(|_| kind == ListKind::Tools)
        .iter()
        .flat_map(|profile| profile.given_names())
        .collect();
    policy::assign_names(&namespaces.collect::<Vec<_>>(), view.name_limit(), &given)
}
