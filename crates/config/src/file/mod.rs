//! The shape of `gateway.toml`. The comments on its fields are the text of the reference.

mod approvals;
mod audit;
mod auth_server;
pub(crate) mod kinds;
mod limits;
mod oauth;
mod oidc;
mod policy;
mod rate_limits;
mod sandbox;
mod search;
mod server;
mod setting;
mod tls;

use std::{net::SocketAddr, time::Duration};

use indexmap::IndexMap;
use schemars::{JsonSchema, generate::SchemaSettings};
use secrecy::SecretString;
use serde::Deserialize;
use toml::Spanned;
use url::Url;

use self::kinds::{FilePath, Host, NameLimit, Origin, Place, Size, Time, UserName};
pub(crate) use self::{
    approvals::{ApprovalsTable, WebhookTable},
    audit::AuditTable,
    auth_server::AuthServerTable,
    limits::LimitsTable,
    oauth::OAuthTable,
    oidc::OidcTable,
    policy::{OverrideTable, PolicyTable, ProfileTable, RuleTable},
    rate_limits::LimitTable,
    sandbox::SandboxSetting,
    search::{DEFAULT_MODEL, SearchTable},
    server::ServerTable,
    setting::Setting,
    tls::TlsTable,
};
use crate::Config;

/// A table whose keys the operator chooses.
pub(crate) type Named<T> = IndexMap<Spanned<String>, T>;

/// The JSON Schema of `gateway.toml`.
pub fn json_schema() -> serde_json::Value {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<File>().into()
}

fn shown(duration: Duration) -> String {
    humantime::format_duration(duration).to_string()
}

/// The settings of a Trunkline gateway.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "gateway.toml")]
pub(crate) struct File {
    /// Where to listen. `TRUNKLINE_LISTEN` overrides it.
    #[schemars(extend("default" = Config::default().listen))]
    pub listen: Option<Setting<SocketAddr>>,
    /// The URL at which clients reach the gateway. Its host passes the Host and Origin checks. It may
    /// have a [path](deploy.md#behind-a-proxy).
    pub public_url: Option<Setting<Url>>,
    /// More names that pass the Host check, beside loopback and the host of `public_url`.
    pub allowed_hosts: Option<Vec<Setting<Host>>>,
    /// More web origins that pass the Origin check.
    pub allowed_origins: Option<Vec<Setting<Origin>>>,
    /// The folder for what the gateway keeps. `TRUNKLINE_STATE_DIR` overrides it.
    #[schemars(extend("default" = Config::default().state_dir))]
    pub state_dir: Option<Setting<FilePath>>,
    /// A PostgreSQL database that replicas share, in place of SQLite in `state_dir`. It needs `secret`.
    /// `TRUNKLINE_DATABASE` overrides it.
    pub database: Option<Setting<kinds::Database>>,
    /// Where the other replicas reach this one: a host or `host:port`. Without it, the address that
    /// leads to the database, and the port of `listen`. `TRUNKLINE_ADVERTISE` overrides it.
    pub advertise: Option<Setting<kinds::Address>>,
    /// Encrypts people's credentials, and seals session ids and other handles. Without it, one is
    /// generated into `state_dir`. `TRUNKLINE_SECRET` overrides it.
    pub secret: Option<Setting<SecretString>>,
    /// Earlier values of `secret`, which still open what they sealed. `TRUNKLINE_PREVIOUS_SECRETS`, with
    /// commas between them, overrides it.
    pub previous_secrets: Option<Vec<Setting<SecretString>>>,
    /// A bearer token that reads [`/metrics`](metrics.md) and nothing else. Without it, only admins can.
    pub metrics_token: Option<Setting<SecretString>>,
    /// The largest message taken from a client or a server.
    #[schemars(extend("default" = format!("{}MiB", Config::default().max_message >> 20)))]
    pub max_message: Option<Setting<Size>>,
    /// The longest name of a tool or prompt, at least 16. A longer one is cut and ends in a hash.
    /// Lower it for apps that add a prefix of their own.
    #[schemars(extend("default" = Config::default().name_limit))]
    pub name_limit: Option<Setting<NameLimit>>,
    /// A file of `NAME=value` lines with variables for this config. The gateway's environment wins.
    pub env_file: Option<Setting<Place>>,
    /// Your own config files of AI apps, whose servers are [imported](importing.md). A later file
    /// replaces a server of the same name, and this file wins over all.
    pub import: Option<Vec<Setting<Place>>>,
    /// Folders whose `.mcp.json` is read but not trusted: its servers need an admin's approval.
    pub workspaces: Option<Vec<Setting<Place>>>,
    /// The only variables that a workspace's file may expand.
    pub workspace_variables: Option<Vec<Setting<String>>>,
    pub tls: Option<TlsTable>,
    pub auth: Option<AuthTable>,
    pub keys: Option<Vec<KeyTable>>,
    #[schemars(with = "Option<IndexMap<String, ServerTable>>")]
    pub servers: Option<Named<ServerTable>>,
    pub policy: Option<PolicyTable>,
    pub approvals: Option<ApprovalsTable>,
    #[schemars(with = "Option<IndexMap<String, ProfileTable>>")]
    pub profiles: Option<Named<ProfileTable>>,
    pub search: Option<SearchTable>,
    pub limits: Option<LimitsTable>,
    pub audit: Option<AuditTable>,
}

/// Who may call.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table, headed [auth]")]
pub(crate) struct AuthTable {
    /// Serves MCP without a credential, as the user `anonymous`. Refused unless `listen` is a
    /// loopback address.
    #[schemars(extend("default" = Config::default().auth.anonymous))]
    pub anonymous: Option<Setting<bool>>,
    pub oauth: Option<AuthServerTable>,
    pub oidc: Option<OidcTable>,
}

/// A key that clients send as `Authorization: Bearer <key>`. With none, the first start mints an
/// admin key and an app key and prints them once.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table headed [[keys]], with `user` and `key`")]
pub(crate) struct KeyTable {
    /// Whose key it is: letters, digits and `_.@+-`. A user may have several keys.
    pub user: Setting<UserName>,
    /// The key itself, in ASCII. `openssl rand -hex 32` makes a good one.
    pub key: Setting<SecretString>,
    /// The groups that its holder belongs to.
    pub groups: Option<Vec<Setting<String>>>,
    /// Whether its holder may administer the gateway.
    #[schemars(extend("default" = false))]
    pub admin: Option<Setting<bool>>,
    /// The only profiles that it may use. See [keys.md](keys.md).
    pub profiles: Option<Vec<Setting<String>>>,
    /// When it ends: a date, or a time in UTC.
    pub expires: Option<Setting<Time>>,
    /// What it is for, as `trunkline keys list` shows.
    pub label: Option<Setting<String>>,
}
