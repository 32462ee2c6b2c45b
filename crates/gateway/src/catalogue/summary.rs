//! What the gateway says about itself, which is what its servers say about themselves.

use wire::{Json, Object, SKILLS};

use super::{Hidden, Source};

/// Extensions that pass through the gateway as they are. Others have methods to be routed.
const EXTENSIONS: [&str; 1] = ["io.modelcontextprotocol/ui"];

/// `sources` are those of `all` that are offered.
pub fn capabilities(sources: &[Source], all: &[Source], has_own_tools: bool) -> Object {
    let first = |path: &[&str]| sources.iter().find_map(|source| source.capability(path));
    let any = |path: &[&str]| first(path).is_some();
    // A list outlasts a veto, so that a client told of the change can read that it is empty.
    let is_due =
        |source: &&Source| source.is_offered || matches!(source.plan, Err(Hidden::ServerOff));
    let is_known =
        |list| all.iter().filter(is_due).any(|source| source.capability(&[list]).is_some());
    // Servers come and go, so any list can change.
    let list = || Object::new().with("listChanged", true);

    let mut capabilities = Object::new();
    // A server that is yet to arrive will most likely bring tools.
    if has_own_tools
        || is_known("tools")
        || sources.is_empty()
        || sources.iter().any(|source| source.stock.is_none())
    {
        capabilities.set("tools", list());
    }
    if is_known("prompts") {
        capabilities.set("prompts", list());
    }
    if any(&["resources", "subscribe"]) {
        capabilities.set("resources", list().with("subscribe", true));
    } else if is_known("resources") {
        capabilities.set("resources", list());
    }
    for name in ["completions", "logging"].into_iter().filter(|name| any(&[name])) {
        capabilities.set(name, Json::EMPTY_OBJECT);
    }
    let mut extensions: Object = EXTENSIONS
        .into_iter()
        .filter_map(|name| Some((name, first(&["extensions", name])?)))
        .collect();
    if sources.iter().any(Source::has_skills) {
        let mut skills = Object::new();
        // A client takes it to hold for every skill.
        if sources.iter().filter(|source| source.has_skills()).all(Source::reads_directories) {
            skills.set("directoryRead", true);
        }
        extensions.set(SKILLS, skills);
    }
    if !extensions.is_empty() {
        capabilities.set("extensions", extensions);
    }
    capabilities
}

pub fn instructions(sources: &[Source]) -> Option<Json> {
    let section = |source: &Source| {
        let text = source.instructions.as_deref()?.trim();
        (!text.is_empty()).then(|| format!("## {}\n\n{text}", source.server.config().name))
    };
    let sections: Vec<_> = sources.iter().filter_map(section).collect();
    (!sections.is_empty()).then(|| sections.join("\n\n").into())
}
