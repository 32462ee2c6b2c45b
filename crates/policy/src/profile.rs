//! Profiles: endpoints that offer a part of what the gateway has, fitted to one purpose.

use std::{collections::HashMap, sync::Arc};

use wire::{Json, Object};

use crate::{OwnTool, Pattern, People, Subject, ToolPattern};

#[derive(Clone, Debug, Default)]
pub struct Profile {
    pub name: String,
    /// Servers that it offers whole. With neither these nor `tools`, it offers everything.
    pub servers: Option<Vec<Pattern>>,
    /// Tools that it offers, with their servers' prompts and resources.
    pub tools: Option<Vec<ToolPattern>>,
    /// `None` for everyone.
    pub people: Option<People>,
    /// Offers only tools that a trusted server marks read-only.
    pub read_only: bool,
    pub mode: Mode,
    /// The tools that stay in the list in [`Mode::Search`].
    pub listed: Option<Vec<ToolPattern>>,
    pub name_limit: Option<usize>,
    /// The most bytes of a tool's text that come back at once.
    pub max_result: Option<usize>,
    /// By server, then by its own name for the tool.
    pub overrides: HashMap<String, HashMap<String, Arc<Override>>>,
}

/// How a client learns of a profile's tools.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    List,
    Search,
}

/// How a profile presents one tool.
#[derive(Clone, Debug, Default)]
pub struct Override {
    /// Its whole exposed name.
    pub name: Option<String>,
    pub description: Option<String>,
    /// Arguments that the model neither sees nor overrides.
    pub arguments: Object,
}

impl Profile {
    pub fn admits(&self, user: &str, groups: &[String]) -> bool {
        self.people.as_ref().is_none_or(|people| people.include(user, groups))
    }

    pub fn offers(&self, subject: Subject<'_>) -> bool {
        let Subject { server, tool, is_read_only } = subject;
        let by_server = || self.servers.iter().flatten().any(|pattern| pattern.matches(server));
        let fits = |pattern: &ToolPattern| {
            pattern.server.matches(server) && tool.is_none_or(|tool| pattern.tool.matches(tool))
        };
        let is_named = (self.servers.is_none() && self.tools.is_none())
            || by_server()
            || self.tools.iter().flatten().any(fits);
        is_named && (!self.read_only || tool.is_none() || is_read_only)
    }

    /// Whether a tool that it offers is also in its list.
    pub fn lists(&self, server: &str, tool: &str) -> bool {
        self.mode == Mode::List || self.listed.iter().flatten().any(|it| it.matches(server, tool))
    }

    pub fn own_tools(&self) -> impl Iterator<Item = OwnTool> {
        let search = OwnTool::SEARCH.into_iter().filter(|_| self.mode == Mode::Search);
        search.chain(self.max_result.map(|_| OwnTool::ReadResult))
    }

    pub fn override_of(&self, server: &str, tool: &str) -> Option<&Arc<Override>> {
        self.overrides.get(server)?.get(tool)
    }

    /// The names that it gives, which no other tool may take.
    pub fn given_names(&self) -> impl Iterator<Item = &str> {
        let overrides = self.overrides.values().flat_map(HashMap::values);
        let own = self.own_tools().map(|tool| -> &str { tool.name() });
        overrides.filter_map(|tool| tool.name.as_deref()).chain(own)
    }
}

impl Override {
    pub fn present(&self, definition: &mut Object) {
        if let Some(description) = &self.description {
            definition.set("description", description.as_str());
        }
        let Some(mut schema) =
            definition.object("inputSchema").filter(|_| !self.arguments.is_empty())
        else {
            return;
        };
        if let Some(mut properties) = schema.object("properties") {
            properties.retain(|name| !self.arguments.contains(name));
            schema.set("properties", properties);
        }
        if let Some(mut required) = schema.get("required").and_then(|required| required.items()) {
            required
                .retain(|name| !name.as_str().is_some_and(|name| self.arguments.contains(&name)));
            schema.set("required", Json::array(required));
        }
        definition.set("inputSchema", schema);
    }

    /// Whatever the model sent for a fixed argument is dropped, in any case, since some servers ignore case.
    pub fn fix(&self, arguments: &mut Object) {
        let fixed: Vec<_> = self.arguments.keys().map(wire::fold_case).collect();
        arguments.retain(|name| !fixed.contains(&wire::fold_case(name)));
        for (name, value) in self.arguments.iter() {
            arguments.insert(name, value);
        }
    }
}
