//! Where apps keep their files.

use std::path::{Path, PathBuf};

use crate::template::Env;

const IN_HOME: [&str; 5] = [
    ".claude.json",
    ".cursor/mcp.json",
    ".codeium/windsurf/mcp_config.json",
    ".gemini/settings.json",
    ".codex/config.toml",
];

const IN_SETTINGS: [&str; 7] = [
    "Claude/claude_desktop_config.json",
    "Code/User/settings.json",
    "Code/User/mcp.json",
    "Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json",
    "zed/settings.json",
    "opencode/opencode.json",
    "opencode/opencode.jsonc",
];

const IN_PROJECT: [&str; 6] = [".vscode", ".cursor", ".gemini", ".codex", ".zed", ".roo"];

/// The files in which apps keep a person's servers, whether or not they exist.
pub fn usual_files(env: Env<'_>) -> Vec<PathBuf> {
    let folder = |name| env(name).filter(|path| !path.is_empty()).map(PathBuf::from);
    let Some(home) = folder("HOME") else { return Vec::new() };
    let settings = folder("XDG_CONFIG_HOME").unwrap_or_else(|| home.join(".config"));
    let mut files = Vec::new();
    for settings in [home.join("Library/Application Support"), settings] {
        files.extend(IN_SETTINGS.map(|file| settings.join(file)));
    }
    files.extend(IN_HOME.map(|file| home.join(file)));
    files.extend(folder("CODEX_HOME").map(|codex| codex.join("config.toml")));
    files
}

/// The folder of the project whose file this is.
pub(crate) fn project_of(file: &Path) -> &Path {
    let folder = file.parent().unwrap_or(file);
    let is_an_apps = IN_PROJECT.iter().any(|name| folder.ends_with(name));
    folder.parent().filter(|_| is_an_apps).unwrap_or(folder)
}
