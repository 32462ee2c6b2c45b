//! The validated configuration, as the rest of the gateway sees it.

use std::{
    net::{Ipv4Addr, SocketAddr},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use policy::{Mode, Policy, Profile};
use secrecy::SecretString;
use url::Url;

use crate::{Approvals, AuthServer, Key, Limits, Server};

/// Variables are expanded, and paths that came from a file are absolute.
#[derive(Clone, Debug)]
pub struct Config {
    pub listen: SocketAddr,
    pub public_url: Option<Url>,
    /// With it, only loopback may speak plain HTTP.
    pub tls: Option<Tls>,
    /// In lower case, each `host` or `host:port`.
    pub allowed_hosts: Vec<String>,
    /// As a browser sends them: `scheme://host[:port]`.
    pub allowed_origins: Vec<String>,
    pub state_dir: PathBuf,
    /// A PostgreSQL URL.
    pub database: Option<SecretString>,
    /// Only its host and port count.
    pub advertise: Option<Url>,
    pub secret: Option<SecretString>,
    pub previous_secrets: Vec<SecretString>,
    pub metrics_token: Option<SecretString>,
    /// What `${file:PATH}` and the `_FILE` variables brought in.
    pub file_secrets: Vec<SecretString>,
    pub max_message: usize,
    pub name_limit: usize,
    pub auth: Auth,
    pub oidc: Option<Arc<crate::Oidc>>,
    pub keys: Vec<Key>,
    /// In file order, disabled ones included.
    pub servers: Vec<Arc<Server>>,
    pub policy: Policy,
    pub approvals: Approvals,
    pub profiles: Vec<Arc<Profile>>,
    /// `None` to search by words alone, as when no profile uses search.
    pub search_model: Option<SearchModel>,
    pub limits: Limits,
    pub audit: Audit,
    pub path: Option<PathBuf>,
    /// The other files that it was read from, or would be if they existed.
    pub inputs: Vec<PathBuf>,
    /// Those of `inputs` that are a workspace's, and so not the operator's own.
    pub workspace_inputs: Vec<PathBuf>,
    /// What is allowed but probably not meant, each with its file and line.
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SearchModel {
    /// `name` is `<owner>/<model>`.
    Hub {
        endpoint: Url,
        name: String,
    },
    Folder(PathBuf),
}

#[derive(Clone, Debug)]
pub struct Tls {
    pub server: Arc<rustls::ServerConfig>,
    /// The gateway's own, without its chain.
    pub certificate: rustls::pki_types::CertificateDer<'static>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 8808).into(),
            public_url: None,
            tls: None,
            allowed_hosts: Vec::new(),
            allowed_origins: Vec::new(),
            state_dir: "state".into(),
            database: None,
            advertise: None,
            secret: None,
            previous_secrets: Vec::new(),
            metrics_token: None,
            file_secrets: Vec::new(),
            max_message: 32 << 20,
            name_limit: 64,
            auth: Auth::default(),
            oidc: None,
            keys: Vec::new(),
            servers: Vec::new(),
            policy: Policy::default(),
            approvals: Approvals::default(),
            profiles: Vec::new(),
            search_model: None,
            limits: Limits::default(),
            audit: Audit::default(),
            path: None,
            inputs: Vec::new(),
            workspace_inputs: Vec::new(),
            warnings: Vec::new(),
        }
    }
}

impl Config {
    /// What the gateway serves on `listen`.
    pub fn scheme(&self) -> &'static str {
        if self.tls.is_some() { "https" } else { "http" }
    }

    /// The files and folders that no server may touch.
    pub fn private_paths(&self) -> Vec<PathBuf> {
        let own = self.inputs.iter().filter(|input| !self.workspace_inputs.contains(input));
        self.path.iter().chain(own).chain([&self.state_dir]).cloned().collect()
    }

    pub fn server(&self, name: &str) -> Option<&Arc<Server>> {
        self.servers.iter().find(|server| server.name == name)
    }

    pub fn uses_search(&self) -> bool {
        self.profiles.iter().any(|profile| profile.mode == Mode::Search)
    }

    pub fn profile(&self, name: &str) -> Option<&Arc<Profile>> {
        self.profiles.iter().find(|profile| profile.name == name)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Auth {
    pub anonymous: bool,
    pub oauth: AuthServer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Audit {
    pub enabled: bool,
    pub arguments: bool,
    pub results: bool,
    pub max_age: Duration,
    pub max_size: u64,
    pub queue: usize,
}

impl Default for Audit {
    fn default() -> Self {
        Self {
            enabled: true,
            arguments: false,
            results: false,
            max_age: Duration::from_hours(90 * 24),
            max_size: 2 << 30,
            queue: 32 << 20,
        }
    }
}
