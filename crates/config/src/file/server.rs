use std::{num::NonZeroUsize, time::Duration};

use http::HeaderValue;
use indexmap::IndexMap;
use policy::Pinning;
use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;
use url::Url;
use wire::Revision;

use super::{
    Named, OAuthTable, Setting,
    kinds::{FilePath, Place, Question},
    sandbox::{SandboxSetting, SandboxTable},
    shown,
};
use crate::{HttpTransport, Server, Share};

/// An MCP server: a `command` to run, or a `url` to call.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table headed [servers.<name>]")]
pub(crate) struct ServerTable {
    /// The program to run, which speaks MCP over stdio. A name without a slash is looked up in `PATH`.
    pub command: Option<Setting<FilePath>>,
    /// The arguments of `command`. No shell reads them.
    pub args: Option<Vec<Setting<String>>>,
    /// Environment variables for `command`. The gateway's own are not passed on.
    #[schemars(with = "Option<IndexMap<String, Setting<String>>>")]
    pub env: Option<Named<Setting<String>>>,
    /// A file of `NAME=value` lines with more variables for `command`. `env` wins.
    pub env_file: Option<Setting<Place>>,
    /// The folder in which `command` runs.
    pub cwd: Option<Setting<FilePath>>,
    /// What `command` may touch. By default, all but the config, the state and other processes.
    /// `sandbox = false` lifts that. With `true` or this table, the server does not start unless the
    /// kernel can enforce it. See [The sandbox](sandbox.md).
    #[schemars(with = "Option<SandboxTable>")]
    pub sandbox: Option<Spanned<SandboxSetting>>,
    /// The server's HTTP endpoint.
    pub url: Option<Setting<Url>>,
    /// Sent with each request to `url`. A client's own headers are never passed on.
    #[schemars(with = "Option<IndexMap<String, Setting<HeaderValue>>>")]
    pub headers: Option<Named<Setting<HeaderValue>>>,
    pub oauth: Option<OAuthTable>,
    /// How to speak to `url`: Streamable HTTP, or the older HTTP+SSE. Detected if not set.
    pub transport: Option<Setting<HttpTransport>>,
    /// The revision of MCP to speak. Detected if not set.
    pub protocol: Option<Setting<Revision>>,
    /// Whether to use the server at all.
    #[schemars(extend("default" = true))]
    pub enabled: Option<Setting<bool>>,
    /// The only tools to offer, by the server's own names. Without this, all of them.
    pub include_tools: Option<Vec<Setting<String>>>,
    /// Tools that are neither listed nor callable, even if `include_tools` names them.
    pub exclude_tools: Option<Vec<Setting<String>>>,
    /// Believes its annotations. Otherwise the hints on which apps skip their approval prompt are
    /// removed.
    #[schemars(extend("default" = false))]
    pub trusted: Option<Setting<bool>>,
    /// Withholds a tool or instructions that differ from when they were first seen, until an admin
    /// accepts them. `hold_new` withholds new tools too. `on` if not set, but `off` if `trusted`.
    pub pins: Option<Setting<Pinning>>,
    /// Exposes its names as `mcp__<server>__<name>`. Servers with `false` share one set of names, in
    /// which the first in the file that offers a name has it.
    #[schemars(extend("default" = true))]
    pub prefix: Option<Setting<bool>>,
    /// Replaces the secrets that the gateway holds in its results.
    #[schemars(extend("default" = false))]
    pub mask: Option<Setting<bool>>,
    /// Replaces what matches these in its results.
    pub mask_patterns: Option<Vec<Setting<policy::TextPattern>>>,
    /// Gives each user their own process or session, or everyone the same. `everyone` suits a server
    /// that keeps no state, or must be the only writer of its files.
    #[schemars(extend("default" = "user"))]
    pub share: Option<Setting<Share>>,
    /// How long a call may go without a result or a report of progress.
    #[schemars(extend("default" = shown(Server::TIMEOUT)))]
    pub timeout: Option<Setting<Duration>>,
    /// How long a call may take in all. The default rises to a longer `timeout`.
    #[schemars(extend("default" = shown(Server::MAX_TIMEOUT)))]
    pub max_timeout: Option<Setting<Duration>>,
    /// How long the server may take to start.
    #[schemars(extend("default" = shown(Server::START_TIMEOUT)))]
    pub start_timeout: Option<Setting<Duration>>,
    /// How long a user's process or session is kept without a call.
    #[schemars(extend("default" = shown(Server::IDLE_TIMEOUT)))]
    pub idle_timeout: Option<Setting<Duration>>,
    /// The most calls at once, over all users. No limit if not set.
    pub max_concurrent: Option<Setting<NonZeroUsize>>,
    /// Which of its questions are passed on to clients. A client's roots could widen what the server
    /// may touch.
    #[schemars(extend("default" = ["elicitation", "sampling"]))]
    pub relay: Option<Vec<Setting<Question>>>,
    /// The folders with which the gateway itself answers `roots/list`, unless `roots` is relayed.
    pub roots: Option<Vec<Setting<FilePath>>>,
}
