//! Edits to config files that leave every other byte as it was. They splice at the places that the
//! parsers found: printing a document anew would change its line ends and its layout.

mod json;
mod toml;

use crate::{
    ConfigError, Server,
    apps::{App, Entry, tree::Tree},
    disk::Opened,
    source::Source,
};

/// Writes whether `server` is enabled to the file that it came from, in that file's own spelling.
pub fn save_enabled(server: &Server, enabled: bool) -> Result<(), ConfigError> {
    let path = &server.source;
    let unwritable = |cause| ConfigError::Unwritable { path: path.clone(), cause };
    let gone = || ConfigError::Gone { path: path.clone(), server: server.name.clone() };
    let file = Opened::to_edit(path, server.workspace.as_ref().and(path.parent()));
    let file = file.map_err(unwritable)?;
    let whole = file.text().map_err(unwritable)?;
    let source = Source::new(path, &whole);

    let mut text = source.text.to_owned();
    if server.imported {
        for (key, value) in [("enabled", enabled), ("disabled", !enabled)] {
            let source = Source { path, text: &text };
            let tree = Tree::parse(source)?;
            let entries = tree.entries(source)?;
            let entry = entries.iter().find(|entry| entry.name == server.name).ok_or_else(gone)?;
            if spells(entry, key, enabled) {
                let edited = if source.is_toml() {
                    toml::set(source, &entry.path, key, value)?
                } else {
                    json::set(&text, entry.node, key, value)
                };
                text = edited.ok_or_else(gone)?;
            }
        }
    } else {
        text =
            toml::set(source, &["servers", &server.name], "enabled", enabled)?.ok_or_else(gone)?;
    }
    if text == source.text {
        return Ok(());
    }
    file.replace(&(whole[..whole.len() - source.text.len()].to_owned() + &text)).map_err(unwritable)
}

/// Whether `key` is to be written: the entry has it, or needs one and this is its app's.
fn spells(entry: &Entry<'_>, key: &str, enabled: bool) -> bool {
    let has = |key| entry.node.get(key).is_some();
    let says_enabled = matches!(entry.app, App::Codex | App::OpenCode | App::Zed);
    let needs_one = !has("enabled") && !has("disabled") && enabled == entry.listed_off;
    has(key) || (needs_one && says_enabled == (key == "enabled"))
}

pub(crate) fn line_end(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}
