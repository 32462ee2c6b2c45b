//! How each AI app is set up, for the console and the command line. No set-up holds the key itself.

use serde_json::{Value, json};
use url::Url;

use crate::types::setup::Steps;

/// Short, because apps put it before every tool's name.
pub const ALIAS: &str = "gw";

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

impl App {
    pub fn title(self) -> &'static str {
        match self {
            Self::ClaudeCode => "Claude Code",
            Self::ClaudeDesktop => "Claude Desktop",
            Self::Cursor => "Cursor",
            Self::Vscode => "VS Code",
            Self::Codex => "Codex",
            Self::GeminiCli => "Gemini CLI",
        }
    }

    /// `program` is the whole path of `trunkline`, for an app that does not search the shell's PATH.
    pub fn by_key(self, url: &Url, program: &str) -> Steps {
        let with_key = |key: &str| {
            let mut server = self.server(url);
            server["headers"] = json!({ "Authorization": format!("Bearer {key}") });
            server
        };
        match self {
            Self::ClaudeCode => self.in_file(
                listed(with_key("${TRUNKLINE_KEY}")),
                &format!(
                    "Or, for all your projects, run:\n\n  {} \
                     --header 'Authorization: Bearer ${{TRUNKLINE_KEY}}'\n\n{EXPORT}",
                    claude_command(url),
                ),
            ),
            Self::ClaudeDesktop => {
                let env = json!({"TRUNKLINE_URL": url, "TRUNKLINE_KEY": "YOUR_KEY"});
                self.in_file(
                    listed(json!({"command": program, "args": ["bridge"], "env": env})),
                    "Claude Desktop expands no variables: replace YOUR_KEY, then restart it.",
                )
            }
            Self::Cursor => self.in_file(listed(with_key("${env:TRUNKLINE_KEY}")), EXPORT),
            Self::Vscode => {
                let input = json!({
                    "type": "promptString",
                    "id": "trunkline-key",
                    "description": "Your Trunkline key",
                    "password": true,
                });
                let server = with_key("${input:trunkline-key}");
                self.in_file(
                    format!("{:#}", json!({"inputs": [input], "servers": { ALIAS: server }})),
                    "VS Code asks for your key once, and stores it.",
                )
            }
            Self::Codex => self.in_file(
                format!("{}\nbearer_token_env_var = \"TRUNKLINE_KEY\"", codex_table(url)),
                EXPORT,
            ),
            Self::GeminiCli => self.in_file(listed(with_key("${TRUNKLINE_KEY}")), EXPORT),
        }
    }

    pub fn by_sign_in(self, url: &Url) -> Steps {
        let (server, asks) = (self.server(url), "The app then asks you to sign in.");
        match self {
            Self::ClaudeCode => Steps {
                before: "Run this in a terminal:".into(),
                config: claude_command(url),
                after: "Then type /mcp in Claude Code, and sign in.".into(),
            },
            Self::ClaudeDesktop => Steps {
                before: "Add this URL under Settings > Connectors > Add custom connector:".into(),
                config: url.to_string(),
                after: "Connectors call from the internet, so the gateway needs a public HTTPS \
                        address. If it has none, use a key."
                    .into(),
            },
            Self::Cursor => self.in_file(listed(server), asks),
            Self::Vscode => {
                self.in_file(format!("{:#}", json!({"servers": { ALIAS: server }})), asks)
            }
            Self::Codex => {
                self.in_file(codex_table(url), &format!("Then run: codex mcp login {ALIAS}"))
            }
            Self::GeminiCli => {
                self.in_file(listed(server), &format!("Then type /mcp auth {ALIAS} in Gemini CLI."))
            }
        }
    }

    fn server(self, url: &Url) -> Value {
        match self {
            Self::ClaudeCode | Self::Vscode => json!({"type": "http", "url": url}),
            Self::GeminiCli => json!({"httpUrl": url}),
            _ => json!({"url": url}),
        }
    }

    fn in_file(self, config: String, after: &str) -> Steps {
        let file = match self {
            Self::ClaudeCode => "your project's .mcp.json",
            Self::ClaudeDesktop => {
                "claude_desktop_config.json (Settings > Developer > Edit Config)"
            }
            Self::Cursor => "~/.cursor/mcp.json",
            Self::Vscode => {
                ".vscode/mcp.json, or the file that \"MCP: Open User Configuration\" opens"
            }
            Self::Codex => "~/.codex/config.toml",
            Self::GeminiCli => "~/.gemini/settings.json",
        };
        Steps { before: format!("Add this to {file}:"), config, after: after.into() }
    }
}

fn listed(server: Value) -> String {
    format!("{:#}", json!({ "mcpServers": { ALIAS: server } }))
}

fn claude_command(url: &Url) -> String {
    let url = url.as_str().replace('\'', "%27");
    format!("claude mcp add --scope user --transport http {ALIAS} '{url}'")
}

fn codex_table(url: &Url) -> String {
    format!("[mcp_servers.{ALIAS}]\nurl = {}", json!(url))
}
