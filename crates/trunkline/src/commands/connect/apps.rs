//! Each app's config. None holds the key itself.

use serde_json::{Value, json};
use url::Url;

use super::ALIAS;
use crate::error::Error;

const EXPORT: &str = "Set TRUNKLINE_KEY to your key in the environment that starts the app.";

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum App {
    #[value(alias = "claude")]
    ClaudeCode,
    ClaudeDesktop,
    Cursor,
    #[value(alias = "vs-code")]
    Vscode,
    Codex,
    #[value(alias = "gemini")]
    GeminiCli,
}

pub struct Setup {
    pub before: String,
    pub config: String,
    pub after: String,
}

impl App {
    pub fn setup(self, url: &Url) -> Result<Setup, Error> {
        let bearer = |key: &str| json!({ "Authorization": format!("Bearer {key}") });
        let listed = |server: Value| format!("{:#}", json!({ "mcpServers": { ALIAS: server } }));
        let (file, config, after) = match self {
            Self::ClaudeCode => (
                "your project's .mcp.json",
                listed(json!({"type": "http", "url": url, "headers": bearer("${TRUNKLINE_KEY}")})),
                format!(
                    "Or, for all your projects, run:\n\n  \
                     claude mcp add --scope user --transport http {ALIAS} '{}' \
                     --header 'Authorization: Bearer ${{TRUNKLINE_KEY}}'\n\n{EXPORT}",
                    url.as_str().replace('\'', "%27"),
                ),
            ),
            Self::ClaudeDesktop => {
                // It does not search the PATH of the user's shell.
                let program = std::env::current_exe().map_err(Error::io("find this program"))?;
                let env = json!({"TRUNKLINE_URL": url, "TRUNKLINE_KEY": "YOUR_KEY"});
                (
                    "claude_desktop_config.json (Settings > Developer > Edit Config)",
                    listed(
                        json!({"command": program.to_string_lossy(), "args": ["bridge"], "env": env}),
                    ),
                    "Claude Desktop expands no variables: replace YOUR_KEY, then restart it."
                        .into(),
                )
            }
            Self::Cursor => (
                "~/.cursor/mcp.json",
                listed(json!({"url": url, "headers": bearer("${env:TRUNKLINE_KEY}")})),
                EXPORT.into(),
            ),
            Self::Vscode => {
                let input = json!({
                    "type": "promptString",
                    "id": "trunkline-key",
                    "description": "Your Trunkline key",
                    "password": true,
                });
                let headers = bearer("${input:trunkline-key}");
                let server = json!({"type": "http", "url": url, "headers": headers});
                (
                    ".vscode/mcp.json, or the file that \"MCP: Open User Configuration\" opens",
                    format!("{:#}", json!({"inputs": [input], "servers": { ALIAS: server }})),
                    "VS Code asks for your key once, and stores it.".into(),
                )
            }
            Self::Codex => (
                "~/.codex/config.toml",
                format!(
                    "[mcp_servers.{ALIAS}]\nurl = {}\nbearer_token_env_var = \"TRUNKLINE_KEY\"",
                    json!(url)
                ),
                EXPORT.into(),
            ),
            Self::GeminiCli => (
                "~/.gemini/settings.json",
                listed(json!({"httpUrl": url, "headers": bearer("${TRUNKLINE_KEY}")})),
                EXPORT.into(),
            ),
        };
        Ok(Setup { before: format!("Add this to {file}:"), config, after })
    }
}
