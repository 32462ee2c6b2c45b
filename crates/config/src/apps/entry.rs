//! One app's entry for a server, as a table of `gateway.toml`. Only the keys named here carry over,
//! so nothing in such a file can set `trusted` or `prefix`.

use std::collections::{HashMap, HashSet};

use toml::Spanned;

use super::{
    App, Entry,
    placeholders::{self, Placeholders},
    says_how_to_launch,
    tree::{Node, Tree, Value},
};
use crate::{
    ConfigError,
    file::{Named, ServerTable, Setting},
    source::{Quote, Source},
};

pub(super) type Result<T> = std::result::Result<T, ConfigError>;

/// Keys that change nothing about a server.
const REMARKS: [&str; 9] =
    ["description", "name", "version", "gallery", "source", "settings", "icon", "dev", "comment"];

pub(crate) struct Translator<'a> {
    source: Source<'a>,
    defaults: HashMap<&'a str, &'a str>,
    /// Whether the file is a project's, whose servers run in its folder.
    pub(super) in_project: bool,
}

impl<'a> Translator<'a> {
    pub fn new(source: Source<'a>, tree: &'a Tree, in_project: bool) -> Self {
        Self { source, defaults: placeholders::input_defaults(&tree.root), in_project }
    }

    /// `None` for a server that only its app can run.
    pub fn table(
        &self,
        entry: &Entry<'a>,
        warnings: &mut Vec<String>,
    ) -> Result<Option<ServerTable>> {
        let placeholders =
            Placeholders { app: entry.app, defaults: &self.defaults, kept: HashSet::new() };
        Reading { file: self, entry, placeholders, taken: Vec::new(), warnings }.table()
    }
}

pub(super) struct Reading<'r, 'a> {
    pub file: &'r Translator<'a>,
    pub entry: &'r Entry<'a>,
    pub placeholders: Placeholders<'r>,
    taken: Vec<&'static str>,
    warnings: &'r mut Vec<String>,
}

impl<'a> Reading<'_, 'a> {
    fn table(mut self) -> Result<Option<ServerTable>> {
        let entry = self.entry.node;
        if !entry.is_table() {
            return Err(self.refuse(entry, "expected an object with a `command` or a `url`"));
        }
        let kind = self.take(&["type", "transportType", "transport"]);
        let kind = kind.map(|kind| kind.get("type").unwrap_or(kind));
        let word = kind.and_then(Node::text).unwrap_or_default();
        let (is_remote, transport) = match &*word.trim().to_lowercase().replace(['-', '_'], "") {
            "" => (None, None),
            "stdio" | "local" => (Some(false), None),
            "remote" => (Some(true), None),
            "sse" => (Some(true), Some("sse")),
            // VS Code falls back to HTTP+SSE under this word, and so does detection.
            "http" if self.entry.path.contains(&"servers") => (Some(true), None),
            "http" | "streamablehttp" | "streamable" => (Some(true), Some("http")),
            "ws" | "websocket" | "sdk" => {
                return Ok(self.leave_out("the gateway lacks its transport"));
            }
            _ => return Err(self.refuse(kind.unwrap_or(entry), "expected stdio, http or sse")),
        };
        if self.entry.app == App::Zed && !says_how_to_launch(entry) {
            return Ok(self.leave_out("it is an extension of Zed"));
        }

        let mut table = ServerTable::default();
        if is_remote != Some(true) {
            self.command(&mut table)?;
        }
        if is_remote != Some(false) {
            self.url(&mut table, transport)?;
        }
        self.timeouts(&mut table)?;
        self.switches(&mut table)?;
        self.warn_of_the_rest();
        Ok(Some(table))
    }

    fn switches(&mut self, table: &mut ServerTable) -> Result<()> {
        let (enabled, disabled) = (self.flag("enabled")?, self.flag("disabled")?);
        let is_off = match (enabled, disabled) {
            (None, None) => self.entry.listed_off,
            _ => enabled == Some(false) || disabled == Some(true),
        };
        table.enabled = is_off.then(|| Setting::new(self.entry.node.key.clone(), "false".into()));

        let only = self.tools(&["includeTools", "enabled_tools", "enabledTools", "tools"])?;
        table.include_tools = only.filter(|tools| tools.iter().all(|it| it.text() != "*"));
        let never = self.tools(&["excludeTools", "disabled_tools", "disabledTools"])?;
        table.exclude_tools = never.filter(|tools| !tools.is_empty());
        Ok(())
    }

    fn flag(&mut self, key: &'static str) -> Result<Option<bool>> {
        let Some(node) = self.take(&[key]) else { return Ok(None) };
        let flag = self.text(node)?.trim().to_lowercase().parse();
        flag.map(Some).map_err(|_| self.refuse(node, "expected true or false"))
    }

    fn tools(&mut self, keys: &[&'static str]) -> Result<Option<Vec<Setting<String>>>> {
        let mut tools = None::<Vec<_>>;
        for key in keys {
            let Some(list) = self.take(&[key]) else { continue };
            let names = self.list(list)?.iter().map(|name| self.setting(name));
            tools.get_or_insert_default().extend(names.collect::<Result<Vec<_>>>()?);
        }
        Ok(tools)
    }

    fn warn_of_the_rest(&mut self) {
        let says_nothing = |node: &Node| match &node.value {
            Value::Text(text) => text.is_empty() || text == "false",
            _ => node.items().is_empty() && node.members().next().is_none(),
        };
        let rest = self.entry.node.members().filter(|(key, node)| {
            let is_remark = REMARKS.contains(key) || key.starts_with(['_', '/', '$']);
            !(self.taken.contains(key) || is_remark || says_nothing(node))
        });
        for (key, node) in rest.take(4).collect::<Vec<_>>() {
            self.warn(node, &format!("`{key:.40}` has no effect in the gateway"));
        }
    }

    /// The first of these spellings that the entry has.
    pub fn take(&mut self, keys: &[&'static str]) -> Option<&'a Node> {
        let entry = self.entry.node;
        let find = |key| entry.get(key).or_else(|| entry.at(&["transport", key]));
        let (key, node) = keys.iter().find_map(|key| Some((key, find(key)?)))?;
        self.taken.push(key);
        Some(node)
    }

    pub fn text<'n>(&self, node: &'n Node) -> Result<&'n str> {
        node.text().ok_or_else(|| self.refuse(node, "expected a string"))
    }

    pub fn translated(&self, node: &Node) -> Result<String> {
        Ok(self.placeholders.translate(self.text(node)?))
    }

    pub fn setting<K>(&self, node: &Node) -> Result<Setting<K>> {
        Ok(Setting::new(node.span.clone(), self.translated(node)?))
    }

    /// One word may stand without its brackets.
    pub fn list<'n>(&self, node: &'n Node) -> Result<&'n [Node]> {
        let is_the_command = self.entry.node.get("command").is_some_and(|it| it.span == node.span);
        match &node.value {
            Value::List(items) => Ok(items),
            Value::Text(text)
                if is_the_command || text.starts_with('/') || !text.contains([' ', ',']) =>
            {
                Ok(std::slice::from_ref(node))
            }
            _ => Err(self.refuse(node, "expected a list, in [ ]")),
        }
    }

    pub fn named<K>(
        &self,
        node: Option<&Node>,
        wrap: fn(&str) -> String,
    ) -> Result<Named<Setting<K>>> {
        let Some(node) = node else { return Ok(Named::new()) };
        if node.text().is_some() || !node.items().is_empty() {
            return Err(self.refuse(node, "expected an object of names and values"));
        }
        let pairs = node.members().map(|(name, value)| {
            let setting = Setting::new(value.span.clone(), wrap(&self.translated(value)?));
            Ok((Spanned::new(value.key.clone(), name.into()), setting))
        });
        pairs.collect()
    }

    pub fn refuse(&self, node: &Node, why: &str) -> ConfigError {
        let source = self.file.source;
        let key = source.text[node.key.clone()].trim_matches(['"', '\'']);
        let why = format!("`{key:.40}` of the server `{}`: {why}", self.entry.name);
        source.error(&node.span, Quote::Masked, &why)
    }

    pub fn warn(&mut self, node: &Node, why: &str) {
        let why = format!("the server `{}`: {why}", self.entry.name);
        self.warnings.push(self.file.source.warning(&node.key, &why));
    }

    fn leave_out(&mut self, why: &str) -> Option<ServerTable> {
        self.warn(self.entry.node, &format!("left out, as {why}"));
        None
    }
}
