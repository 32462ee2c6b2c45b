use std::sync::Arc;

use wire::{Era, Json, ListKind, Object, Revision, call::task::Support, tasks};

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
    /// The [`config::Server::origin`] of the connection that made it, which an edit may have outdated.
    pub origin: String,
    pub(crate) lists: [Arc<[Object]>; ListKind::ALL.len()],
}

impl Offer {
    /// For tools that the gateway serves itself, in a server's name.
    pub fn of_tools(tools: Vec<Object>) -> Self {
        let mut offer = Self {
            revision: Revision::LATEST,
            transport: Transport::Http,
            capabilities: Object::new().with("tools", Json::EMPTY_OBJECT),
            info: None,
            instructions: None,
            origin: String::new(),
            lists: Default::default(),
        };
        offer.set_list(ListKind::Tools, tools);
        offer
    }

    /// The entries as the server wrote them.
    pub fn list(&self, kind: ListKind) -> &[Object] {
        &self.lists[kind as usize]
    }

    /// The very same `Arc` for as long as a connection's tools are the same.
    pub fn tools(&self) -> &Arc<[Object]> {
        &self.lists[ListKind::Tools as usize]
    }

    pub fn runs_tasks(&self) -> bool {
        self.has_task_feature(&["requests", "tools", "call"])
    }

    pub fn cancels_tasks(&self) -> bool {
        self.has_task_feature(&["cancel"])
    }

    /// The extension comes whole; before it, each feature was declared by itself.
    fn has_task_feature(&self, feature: &[&str]) -> bool {
        let (capability, path) = match self.revision.era() {
            Era::Handshake => ("tasks", feature),
            Era::Stateless => ("extensions", &[tasks::EXTENSION][..]),
        };
        self.capabilities
            .get(capability)
            .and_then(|it| it.at(path))
            .is_some_and(|it| it.is_object())
    }

    pub fn task_support(&self, tool: &Object) -> Support {
        let execution = tool.object("execution").unwrap_or_default();
        match (self.revision.era(), execution.str("taskSupport").as_deref()) {
            _ if !self.runs_tasks() => Support::Never,
            (Era::Stateless, _) => Support::ServersChoice,
            (_, Some("optional")) => Support::Optional,
            (_, Some("required")) => Support::Required,
            _ => Support::Never,
        }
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
