//! The tables for rules and profiles.

use indexmap::IndexMap;
use policy::{Action, Mode, Pattern, ToolPattern};
use schemars::{JsonSchema, Schema};
use serde::Deserialize;
use toml::Spanned;

use super::{
    LimitTable, Named, Setting,
    kinds::{Kind, NameLimit, Size, one_of},
};

/// Who may call what. See [rules.md](rules.md).
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table, headed [policy]")]
pub(crate) struct PolicyTable {
    /// What happens to a call that no rule matches. `ask` spares what a trusted server marks read-only.
    #[schemars(extend("default" = Action::default().as_str()))]
    pub default: Option<Setting<Action>>,
    pub rules: Option<Vec<RuleTable>>,
    #[schemars(with = "Option<Vec<LimitTable>>")]
    pub limits: Option<Vec<Spanned<LimitTable>>>,
}

/// The first rule that matches decides.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table headed [[policy.rules]], with an `action`")]
pub(crate) struct RuleTable {
    /// What messages and the audit trail call it. Without this, `rule 1`, `rule 2` and so on.
    pub name: Option<Setting<String>>,
    /// The tools that it covers. With neither this nor `servers`, it covers everything.
    pub tools: Option<Vec<Setting<ToolPattern>>>,
    /// The servers that it covers, with their prompts, resources and completions.
    pub servers: Option<Vec<Setting<Pattern>>>,
    /// The users that it applies to. With neither this nor `groups`, everyone.
    pub users: Option<Vec<Setting<String>>>,
    /// The groups that it applies to, as well as `users`.
    pub groups: Option<Vec<Setting<String>>>,
    /// A CEL condition on `args`, `user`, `groups`, `server` and `tool`. If it cannot be evaluated,
    /// the call is denied.
    pub when: Option<Setting<String>>,
    /// What happens to a call that it matches.
    pub action: Setting<Action>,
    /// For `ask`: the users, and groups as `group:<name>`, who decide instead of the caller.
    pub approvers: Option<Vec<Setting<String>>>,
    /// Shown to whoever is refused or asked.
    pub message: Option<Setting<String>>,
}

/// An endpoint of its own, at `/mcp/<name>`. See [profiles.md](profiles.md).
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table, headed [profiles.<name>]")]
pub(crate) struct ProfileTable {
    /// The servers that it offers whole. With neither this nor `tools`, it offers everything.
    pub servers: Option<Vec<Setting<Pattern>>>,
    /// The tools that it offers, with their servers' prompts and resources.
    pub tools: Option<Vec<Setting<ToolPattern>>>,
    /// The users who may use it. With neither this nor `groups`, everyone.
    pub users: Option<Vec<Setting<String>>>,
    /// The groups who may use it, as well as `users`.
    pub groups: Option<Vec<Setting<String>>>,
    /// Offers only the tools that a trusted server marks read-only.
    #[schemars(extend("default" = false))]
    pub read_only: Option<Setting<bool>>,
    /// With `search`, its list has [tools that find and call the others](search.md) in their place.
    #[schemars(extend("default" = "list"))]
    pub mode: Option<Setting<Mode>>,
    /// The tools that stay in the list with `mode = "search"`.
    pub listed: Option<Vec<Setting<ToolPattern>>>,
    /// Replaces the gateway's `name_limit`.
    pub name_limit: Option<Setting<NameLimit>>,
    /// Cuts a tool's text at this size, and lists `read_result` for the rest. See [large-results.md](large-results.md).
    pub max_result: Option<Setting<Size>>,
    #[schemars(with = "Option<IndexMap<String, OverrideTable>>")]
    pub overrides: Option<Named<OverrideTable>>,
}

/// How a profile presents one tool, which is named `"<server>/<its own tool name>"`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table with `name`, `description` or `arguments`")]
pub(crate) struct OverrideTable {
    /// Its whole exposed name.
    pub name: Option<Setting<String>>,
    /// Replaces its description.
    pub description: Option<Setting<String>>,
    /// Arguments that the model neither sees nor overrides.
    #[schemars(with = "Option<serde_json::Map<String, serde_json::Value>>", title = "table")]
    pub arguments: Option<Named<Spanned<toml::Value>>>,
}

impl Kind for Action {
    const NAME: &str = "action";
    const EXPECTED: &str = r#""allow", "deny" or "ask""#;

    fn parse(text: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|action| action.as_str().eq_ignore_ascii_case(text.trim()))
    }

    fn schema() -> Schema {
        one_of(&Self::ALL.map(Self::as_str))
    }
}

impl Kind for Pattern {
    const NAME: &str = "glob";
    const EXPECTED: &str = r#"a server's name, or a glob such as "docs-*"; tools go in `tools`"#;

    fn parse(text: &str) -> Option<Self> {
        Self::parse(text.trim()).filter(|_| !text.contains('/'))
    }
}

impl Kind for ToolPattern {
    const NAME: &str = "`<server>/<tool>` glob";
    const EXPECTED: &str = r#"<server>/<its own tool name>, such as "git/git_push" or "git/*""#;

    fn parse(text: &str) -> Option<Self> {
        Self::parse(text.trim())
    }
}
