//! From the file's text to a [`Config`].

mod approval;
mod approvals;
mod audit;
mod auth_server;
mod imports;
mod keys;
mod launch;
mod limits;
mod oauth;
mod oidc;
mod profiles;
mod rate_limits;
mod reader;
mod rules;
mod sandbox;
mod search;
mod secret_files;
mod server;
mod tls;
mod variables;
mod workspaces;

use std::{
    fs,
    io::{self, ErrorKind},
    net::{IpAddr, SocketAddr},
    path::{Path, PathBuf},
    sync::Arc,
};

use indexmap::IndexSet;
use secrecy::SecretString;
use url::{Host, Url};

use self::reader::Result;
pub(crate) use self::{imports::Found, reader::Reader};
use crate::{
    Auth, Config, ConfigError, Server,
    file::{
        AuthTable, File, Setting,
        kinds::{Database, FilePath},
    },
    source::Source,
    template::Env,
};

impl Config {
    /// Reads a file, with the variables of this process.
    pub fn load(path: &Path) -> Result<Config> {
        Self::from_disk(fs::read_to_string(path), path)
    }

    /// The same, but a missing file reads as an empty one.
    pub fn load_if_there(path: &Path) -> Result<Config> {
        match fs::read_to_string(path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => {
                Self::from_disk(Ok("".into()), path)
            }
            text => Self::from_disk(text, path),
        }
    }

    fn from_disk(text: io::Result<String>, path: &Path) -> Result<Config> {
        let text = text.map_err(|cause| unreadable(path, cause))?;
        Self::parse(&text, path, &|name| std::env::var(name).ok())
    }

    /// Reads `text` as if it stood at `path`, with the variables that `env` gives.
    pub fn parse(text: &str, path: &Path, env: &dyn Fn(&str) -> Option<String>) -> Result<Config> {
        let source = Source::new(path, text);
        let file = source.parse_toml()?;
        let absolute = absolute(path)?;
        let mut reader = Reader::new(source, absolute.parent().unwrap_or(&absolute), env);
        let stored = reader.variables(file.env_file.as_ref())?;
        let env = |name: &str| env(name).or_else(|| stored.get(name).cloned());
        Reader { env: &env, ..reader }.config(file, &absolute)
    }

    /// Checks the servers of a `gateway.toml` alone: the rest may need variables that are set only
    /// where the gateway runs.
    pub(crate) fn own_servers(source: Source<'_>, env: Env<'_>) -> Result<Vec<Server>> {
        let mut reader = Reader::new(source, source.path.parent().unwrap_or(source.path), env);
        let servers = source.parse_toml()?.servers.unwrap_or_default().into_iter();
        servers.map(|(name, table)| reader.server(&name, table, source.path)).collect()
    }
}

impl Reader<'_> {
    fn config(mut self, mut file: File, path: &Path) -> Result<Config> {
        let defaults = Config::default();
        let listen = match self.overriding("TRUNKLINE_LISTEN")? {
            None => self.value("listen", file.listen.as_ref())?.unwrap_or(defaults.listen),
            Some(listen) => listen,
        };
        let secret = match self.overriding("TRUNKLINE_SECRET")? {
            None => self.value("secret", file.secret.as_ref())?,
            secret => secret,
        };
        let previous_secrets = match self.overriding_list("TRUNKLINE_PREVIOUS_SECRETS")? {
            None => self.values("previous_secrets", file.previous_secrets.as_deref())?,
            Some(secrets) => secrets,
        };
        let database = self.database(file.database.as_ref(), secret.is_some())?;
        let advertise = match self.overriding("TRUNKLINE_ADVERTISE")? {
            None => self.value("advertise", file.advertise.as_ref())?,
            advertise => advertise,
        };
        let public_url = self.value("public_url", file.public_url.as_ref())?;
        let hosts = self.values("allowed_hosts", file.allowed_hosts.as_deref())?;
        let origins = self.values("allowed_origins", file.allowed_origins.as_deref())?;
        let max_message = self.value("max_message", file.max_message.as_ref())?;
        let max_message = max_message.map_or(defaults.max_message, |size| size.0);
        let name_limit = self.value("name_limit", file.name_limit.as_ref())?;
        let name_limit = name_limit.map_or(defaults.name_limit, |limit| limit.0);
        let knows_own_url = public_url.is_some() || listen.ip().to_canonical().is_loopback();
        let oidc = file.auth.as_mut().and_then(|auth| auth.oidc.take());
        let oidc = oidc.map(|table| self.oidc(table, knows_own_url).map(Arc::new)).transpose()?;
        self.has_oidc = oidc.is_some();
        let profiles = file.profiles.unwrap_or_default().into_iter();
        let profiles =
            profiles.map(|(name, table)| self.profile(&name, table, name_limit).map(Arc::new));
        let profiles = profiles.collect::<Result<Vec<_>>>()?;
        let auth = self.auth(file.auth.unwrap_or_default(), listen, public_url.as_ref())?;
        let servers = file.servers.unwrap_or_default().into_iter();
        let servers = servers.map(|(name, table)| self.server(&name, table, path).map(Arc::new));
        let mut servers = servers.collect::<Result<_>>()?;
        self.imports(&file.import.unwrap_or_default(), &mut servers)?;
        let listed = self.values("workspace_variables", file.workspace_variables.as_deref())?;
        let own_inputs = self.inputs.len();
        self.workspaces(&file.workspaces.unwrap_or_default(), &listed, &mut servers)?;
        let workspace_inputs = self.inputs.split_off(own_inputs);
        let keys = self.keys(&file.keys.unwrap_or_default(), &profiles)?;
        Ok(Config {
            servers,
            listen,
            public_url,
            tls: file.tls.map(|table| self.tls(table)).transpose()?,
            allowed_hosts: hosts.into_iter().map(|host| host.0).collect(),
            allowed_origins: origins.into_iter().map(|origin| origin.0).collect(),
            state_dir: self.state_dir(file.state_dir.as_ref(), defaults.state_dir)?,
            database,
            advertise: advertise.map(|address| address.0),
            secret,
            previous_secrets,
            max_message,
            name_limit,
            auth,
            oidc,
            metrics_token: file
                .metrics_token
                .map(|it| self.metrics_token(&it, &keys))
                .transpose()?,
            keys,
            limits: self.limits(file.limits.unwrap_or_default(), max_message)?,
            audit: self.audit(file.audit.unwrap_or_default())?,
            policy: self.policy(file.policy.unwrap_or_default())?,
            approvals: self.approvals(file.approvals.unwrap_or_default())?,
            search_model: match profiles.iter().any(|it| it.mode == policy::Mode::Search) {
                true => self.search_model(file.search.unwrap_or_default())?,
                false => None,
            },
            profiles,
            path: Some(path.into()),
            inputs: IndexSet::<_>::from_iter([&self.inputs[..], &workspace_inputs].concat())
                .into_iter()
                .collect(),
            workspace_inputs: workspace_inputs
                .into_iter()
                .filter(|input| !self.inputs.contains(input))
                .collect(),
            file_secrets: self.file_secrets,
            warnings: self.warnings,
        })
    }

    fn state_dir(&mut self, set: Option<&Setting<FilePath>>, default: PathBuf) -> Result<PathBuf> {
        if let Some(FilePath(folder)) = self.overriding("TRUNKLINE_STATE_DIR")? {
            return absolute(folder.as_ref());
        }
        let folder = self.value("state_dir", set)?.map_or(default, |folder| folder.0.into());
        absolute(&self.folder.join(folder))
    }

    fn database(
        &mut self,
        set: Option<&Setting<Database>>,
        has_secret: bool,
    ) -> Result<Option<SecretString>> {
        const WHY: &str = "every replica needs the same `secret`; set it, or TRUNKLINE_SECRET";
        let database = match self.overriding("TRUNKLINE_DATABASE")? {
            None => self.value("database", set)?,
            database => database,
        };
        match (database, set) {
            (Some(_), Some(set)) if !has_secret => Err(self.refuse("database", set, WHY)),
            (Some(_), None) if !has_secret => Err(ConfigError::Override {
                variable: "TRUNKLINE_SECRET",
                expected: "a secret that all replicas share, since TRUNKLINE_DATABASE is set",
            }),
            (database, _) => Ok(database.map(|Database(url)| url)),
        }
    }

    fn auth(&mut self, table: AuthTable, listen: SocketAddr, url: Option<&Url>) -> Result<Auth> {
        let oauth = self.auth_server(table.oauth.unwrap_or_default())?;
        let Some(setting) = table.anonymous else { return Ok(Auth { oauth, ..Auth::default() }) };
        let anonymous = self.required("auth.anonymous", &setting)?;
        if anonymous && !listen.ip().to_canonical().is_loopback() {
            let why = format!(
                "refused off loopback, and the gateway would listen on {listen}; \
                 listen on 127.0.0.1, or use [[keys]]"
            );
            return Err(self.refuse("auth.anonymous", &setting, &why));
        }
        if anonymous && url.is_some_and(|url| !is_loopback(url)) {
            self.warn(&setting.span(), "whoever reaches `public_url` can call without a key");
        }
        Ok(Auth { anonymous, oauth })
    }
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(ip)) => ip.is_loopback(),
        Some(Host::Ipv6(ip)) => IpAddr::from(ip).to_canonical().is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

pub(crate) fn absolute(path: &Path) -> Result<PathBuf> {
    std::path::absolute(path).map_err(|cause| unreadable(path, cause))
}

pub(crate) fn unreadable(path: &Path, cause: io::Error) -> ConfigError {
    ConfigError::Unreadable { path: path.into(), cause }
}
