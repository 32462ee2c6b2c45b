//! MCP Apps. An app's code knows nothing of the gateway, so it calls its server's tools by their
//! own names.

use foldhash::HashMap;
use wire::{Json, ListKind, Object};

use super::{Exposed, List, Source};

/// From a tool's own name to its place in the list; `None` where two apps share the name.
pub type AppTools = HashMap<String, Option<usize>>;

pub fn tools(tools: &List, sources: &[Source]) -> AppTools {
    let has_app: Vec<_> = sources.iter().map(has_app).collect();
    // Names of the exposed form are left alone, or an app's server could answer for another.
    let is_open = |Exposed { source, entry, .. }: &Exposed| {
        has_app[*source]
            && !entry.name.starts_with("mcp__")
            && is_visible_to("app", &entry.definition)
    };
    let mut by_own_name = AppTools::default();
    for (index, tool) in tools.entries.iter().enumerate().filter(|(_, tool)| is_open(tool)) {
        let found = by_own_name.entry(tool.entry.name.clone());
        found.and_modify(|found| *found = None).or_insert(Some(index));
    }
    // A call that is meant for a hidden or withheld tool must not reach another server's instead.
    for tool in tools.hidden.values().map(|(tool, _)| tool).chain(&tools.withheld) {
        by_own_name.remove(&tool.name);
        if is_open(tool) {
            by_own_name.remove(&tool.entry.name);
        }
    }
    by_own_name
}

fn has_app(source: &Source) -> bool {
    source.entries(ListKind::Tools).iter().any(|tool| !tool.ui_resources.is_empty())
        || source.entries(ListKind::Resources).iter().any(|page| page.name.starts_with("ui://"))
}

/// A client enforces `visibility` by looking the name up in its list, where own names do not occur.
pub fn is_visible_to(whom: &str, tool: &Object) -> bool {
    let callers = tool.get("_meta").and_then(|meta| meta.at(&["ui", "visibility"]));
    let is_it = |caller: &Json| caller.as_str().as_deref() == Some(whom);
    callers.and_then(|callers| callers.items()).is_none_or(|callers| callers.iter().any(is_it))
}
