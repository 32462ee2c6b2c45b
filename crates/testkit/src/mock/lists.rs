//! What a mock offers.

use std::fmt::Display;

use serde_json::{Value, json};

use super::{Mock, Reply};
use crate::Message;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum List {
    Tools,
    Prompts,
    Resources,
    Templates,
}

impl List {
    pub const ALL: [Self; 4] = [Self::Tools, Self::Prompts, Self::Resources, Self::Templates];

    /// Its method, the member that holds its entries, and its capability.
    pub(crate) fn names(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Tools => ("tools/list", "tools", "tools"),
            Self::Prompts => ("prompts/list", "prompts", "prompts"),
            Self::Resources => ("resources/list", "resources", "resources"),
            Self::Templates => ("resources/templates/list", "resourceTemplates", "resources"),
        }
    }
}

pub(super) fn plain_tool(name: &str) -> Value {
    json!({"name": name, "inputSchema": {"type": "object"}})
}

impl Mock {
    /// Replaces a list, without announcing it. A listed tool that has no handler echoes.
    pub fn list(&self, list: List, entries: impl IntoIterator<Item: Display>) -> Self {
        let entries = entries.into_iter().map(|entry| entry.to_string()).collect();
        self.edit(|script| drop(script.lists.insert(list, entries)))
    }

    /// Replaces the tools with plain ones of these names.
    pub fn tools(&self, names: impl IntoIterator<Item: AsRef<str>>) -> Self {
        self.list(List::Tools, names.into_iter().map(|name| plain_tool(name.as_ref())))
    }

    pub fn add(&self, list: List, entry: impl Display) -> Self {
        self.edit(|script| script.lists.entry(list).or_default().push(entry.to_string()))
    }

    pub fn page_size(&self, size: usize) -> Self {
        self.edit(|script| script.page_size = Some(size))
    }

    pub fn announce(&self, list: List) {
        self.notify(&format!("notifications/{}/list_changed", list.names().2), "{}");
    }

    pub(super) fn lists_tool(&self, name: &str) -> bool {
        let script = self.script.lock();
        let mut tools = script.lists.get(&List::Tools).into_iter().flatten();
        tools.any(|tool| Message::new(tool)["name"] == name)
    }

    pub(super) fn advertised(&self) -> Value {
        let script = self.script.lock();
        script.capabilities.clone().unwrap_or_else(|| {
            let mut capabilities = json!({"logging": {}});
            for (.., name) in script.lists.keys().map(|list| list.names()) {
                capabilities[name]["listChanged"] = true.into();
                if name == "resources" {
                    capabilities[name]["subscribe"] = true.into();
                }
            }
            capabilities
        })
    }

    pub(super) fn page(&self, list: List, cursor: Option<&str>) -> Reply {
        let script = self.script.lock();
        let entries = script.lists.get(&list).map_or(&[][..], Vec::as_slice);
        let start = cursor.map_or(Some(0), |cursor| cursor.strip_prefix("from-")?.parse().ok());
        let Some(start) = start.filter(|start| *start <= entries.len()) else {
            return Reply::error(-32602, "unknown cursor");
        };
        let end = script.page_size.map_or(entries.len(), |size| entries.len().min(start + size));
        let next =
            if end < entries.len() { format!(r#","nextCursor":"from-{end}""#) } else { "".into() };
        Reply::result(format!(
            r#"{{"{}":[{}]{next}}}"#,
            list.names().1,
            entries[start..end].join(",")
        ))
    }
}
