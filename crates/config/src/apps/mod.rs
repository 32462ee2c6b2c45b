//! The config files of AI apps. Each server in one is put into the words of `gateway.toml`, so that
//! one reader expands and checks them all.

mod entry;
mod launch;
mod placeholders;
pub(crate) mod places;
mod timeouts;
pub(crate) mod tree;

use std::{collections::HashSet, path::Path};

use self::tree::{Node, Tree, Value};
pub(crate) use self::{
    entry::Translator,
    placeholders::{FOLDER, escape, shout},
};
use crate::{
    ConfigError,
    source::{Quote, Source},
};

/// The apps whose files differ in more than their keys.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum App {
    ClaudeCode,
    Cline,
    Codex,
    Gemini,
    OpenCode,
    Zed,
    Other,
}

const ROOTS: [(&[&str], App); 7] = [
    (&["mcpServers"], App::Other),
    (&["servers"], App::Other),
    (&["mcp", "servers"], App::Other),
    (&["mcp.servers"], App::Other),
    (&["mcp_servers"], App::Codex),
    (&["context_servers"], App::Zed),
    (&["mcp"], App::OpenCode),
];

/// Keys that say how to reach a server.
const LAUNCH_KEYS: [&str; 5] = ["command", "url", "serverUrl", "httpUrl", "transport"];

/// One server in a file.
pub(crate) struct Entry<'a> {
    pub name: String,
    /// The keys that lead to it.
    pub path: Vec<&'a str>,
    pub node: &'a Node,
    pub app: App,
    /// Its folder, for one of the projects in `~/.claude.json`.
    pub project: Option<&'a str>,
    /// Whether a list elsewhere in the file switches it off. Its own setting wins.
    pub listed_off: bool,
}

impl Tree {
    pub fn entries(&self, source: Source<'_>) -> Result<Vec<Entry<'_>>, ConfigError> {
        let root = &self.root;
        if !root.is_table() {
            let why = r#"expected an object, such as { "mcpServers": { ... } }"#;
            return Err(source.error(&root.span, Quote::Masked, why));
        }
        let mut entries = Vec::new();
        for (path, app) in ROOTS {
            let Some(servers) = root.at(path) else { continue };
            // VS Code and Gemini CLI keep other settings under OpenCode's key.
            let is_server = |node: &Node| app != App::OpenCode || says_how_to_launch(node);
            for (key, node) in members(servers, source)?.filter(|(_, node)| is_server(node)) {
                let app = if app == App::Other { recognise(source.path, node) } else { app };
                let allowed = root.at(&["mcp", "allowed"]);
                let listed_off = lists(root.at(&["mcp", "excluded"]), key)
                    || (allowed.is_some() && !lists(allowed, key));
                let path = [path, &[key]].concat();
                entries.push(Entry { name: name(key), path, node, app, project: None, listed_off });
            }
        }
        // A plugin's `.mcp.json` has its servers at the top.
        if entries.is_empty() && source.path.ends_with(".mcp.json") {
            for (key, node) in root.members().filter(|(_, node)| says_how_to_launch(node)) {
                let (name, path, app) = (name(key), vec![key], App::ClaudeCode);
                entries.push(Entry { name, path, node, app, project: None, listed_off: false });
            }
        }
        for (folder, project) in root.get("projects").into_iter().flat_map(Node::members) {
            let Some(servers) = project.get("mcpServers") else { continue };
            entries.extend(members(servers, source)?.map(|(key, node)| Entry {
                name: name(key),
                path: vec!["projects", folder, "mcpServers", key],
                node,
                app: App::ClaudeCode,
                project: Some(folder),
                listed_off: lists(project.get("disabledMcpServers"), key),
            }));
        }
        tell_apart(&mut entries);
        Ok(entries)
    }
}

fn members<'a>(
    servers: &'a Node,
    source: Source<'_>,
) -> Result<impl Iterator<Item = (&'a str, &'a Node)>, ConfigError> {
    match &servers.value {
        Value::Table(_) => Ok(servers.members()),
        Value::List(items) if items.is_empty() => Ok(servers.members()),
        _ => Err(source.error(&servers.key, Quote::Shown, "expected an object of servers by name")),
    }
}

fn says_how_to_launch(node: &Node) -> bool {
    LAUNCH_KEYS.iter().any(|key| node.get(key).is_some())
}

fn lists(list: Option<&Node>, name: &str) -> bool {
    list.is_some_and(|list| list.items().iter().any(|item| item.text() == Some(name)))
}

/// Registries name servers `owner/name`.
fn name(key: &str) -> String {
    key.replace(['/', '\\'], "_")
}

/// Several projects may each have their own `db`.
fn tell_apart(entries: &mut [Entry<'_>]) {
    let mut taken = HashSet::new();
    for (position, entry) in entries.iter_mut().enumerate() {
        if let Some(folder) = entry.project.and_then(|folder| Path::new(folder).file_name())
            && taken.contains(&entry.name)
        {
            entry.name = format!("{}-{}", entry.name, name(&folder.to_string_lossy()));
        }
        while !taken.insert(entry.name.clone()) {
            entry.name = format!("{}-{}", entry.name, position + 1);
        }
    }
}

/// Which of the apps that say `mcpServers` wrote this entry.
fn recognise(file: &Path, entry: &Node) -> App {
    let has = |keys: &[&str]| keys.iter().any(|key| entry.get(key).is_some());
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let kind = entry.get("type").and_then(Node::text);
    if name.ends_with("mcp_settings.json") || name.contains("cline") {
        App::Cline
    } else if file.ends_with(".gemini/settings.json")
        || name.contains("gemini")
        || has(&["httpUrl", "trust", "includeTools", "excludeTools"])
    {
        App::Gemini
    } else if has(&["autoApprove", "alwaysAllow", "transportType"])
        || kind == Some("streamableHttp")
    {
        App::Cline
    } else if name.ends_with(".mcp.json") || name == ".claude.json" {
        App::ClaudeCode
    } else {
        App::Other
    }
}
