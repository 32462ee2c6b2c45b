//! What an app does to the names of tools, and which tools it loses that way.

use std::collections::BTreeMap;

use super::{ALIAS, App};

const MODEL_LIMIT: usize = 64;
/// What Gemini CLI keeps of each end of a longer name.
const GEMINI_ENDS: usize = 30;
/// For the alias and the name together.
const CURSOR_LIMIT: usize = 60;
const VSCODE_TOOLS: usize = 128;

pub fn warnings(app: App, names: &[impl AsRef<str>]) -> Vec<String> {
    let names = || names.iter().map(AsRef::as_ref);
    let mut seen_as = BTreeMap::<_, Vec<_>>::new();
    for name in names() {
        seen_as.entry(as_seen(app, name)).or_default().push(name);
    }
    let fix = format!("Set `name_limit = {}` in gateway.toml.", safe_limit(app));
    let clashes = seen_as.values().filter(|names| names.len() > 1);
    let mut warnings: Vec<_> = clashes
        .map(|names| format!("this app cuts {} to the same name. {fix}", names.join(" and ")))
        .collect();

    let long: Vec<_> = names().filter(|name| name.len() > safe_limit(app)).collect();
    if app == App::Cursor && !long.is_empty() {
        warnings.push(format!("this app may drop {} for their length. {fix}", long.join(", ")));
    }
    let count = names().count();
    if app == App::Vscode && count > VSCODE_TOOLS {
        warnings.push(format!(
            "there are {count} tools, and this app takes {VSCODE_TOOLS}. Connect it to a profile."
        ));
    }
    warnings
}

fn prefix(app: App) -> String {
    // VS Code goes by the name that the gateway announces, not by the alias.
    format!("mcp_{}_", if app == App::Vscode { "trunkline" } else { ALIAS })
}

/// The longest of our names that the app leaves whole.
fn safe_limit(app: App) -> usize {
    if app == App::Cursor { CURSOR_LIMIT - ALIAS.len() } else { MODEL_LIMIT - prefix(app).len() }
}

/// What is left of a name to tell it from the others.
fn as_seen(app: App, name: &str) -> Vec<u8> {
    let mut name = (prefix(app) + name).into_bytes();
    match app {
        App::GeminiCli if name.len() > MODEL_LIMIT => {
            name.splice(GEMINI_ENDS..name.len() - GEMINI_ENDS, *b"...");
        }
        App::Vscode => name.truncate(MODEL_LIMIT),
        _ => {}
    }
    name
}
