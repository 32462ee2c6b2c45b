//! Servers that run for the length of one command, apart from any gateway.

use std::{io, path::Path, sync::Arc};

use servers::{Desired, Fleet, Offer, Server, Settings};
use tempfile::TempDir;

use crate::error::Error;

const STDERR_LINES: usize = 10;

pub struct Trial {
    fleet: Fleet,
    /// Stands in for `state_dir`, which a running gateway's servers may be using.
    _scratch: Option<TempDir>,
}

impl Trial {
    pub fn start(
        config: &config::Config,
        servers: Vec<Arc<config::Server>>,
    ) -> Result<Self, Error> {
        let needs_folder = |server: &Arc<config::Server>| {
            let is_program = matches!(server.launch, Ok(config::Launch::Stdio(_)));
            server.uses_user_dir() || (is_program && server.sandbox != config::Sandbox::Off)
        };
        let scratch = servers.iter().any(needs_folder).then(|| scratch(&config.state_dir));
        let scratch = scratch.transpose().map_err(Error::io("make a temporary folder"))?;
        let settings = Settings {
            state_dir: scratch.as_ref().map(|folder| folder.path().into()).unwrap_or_default(),
            ..Settings::new(config, Arc::new(drop))
        };
        telemetry::secrets::hold(config.secrets());
        let fleet = Fleet::default();
        fleet.apply(
            settings,
            servers.into_iter().map(|server| (server, Desired::Enabled)).collect(),
        );
        Ok(Self { fleet, _scratch: scratch })
    }

    /// How the first attempt to connect to one of its servers ends.
    pub async fn outcome(&self, name: &str) -> Result<(Arc<Server>, Arc<Offer>), Failure> {
        self.fleet.applied(name).await;
        let server = self.fleet.servers().into_iter().find(|server| **server.name() == *name);
        if let Some(connected) = server.clone().and_then(|one| Some((one.clone(), one.offer()?))) {
            return Ok(connected);
        }
        Err(match server.and_then(|server| server.status().last_error) {
            Some(error) => Failure::new(error.message, &error.stderr),
            None => Failure::new("did not start".into(), ""),
        })
    }

    pub async fn stop(self) {
        self.fleet.stop().await;
    }
}

/// What a gateway would start with. Its state is only read.
pub async fn foresee(config: &config::Config) -> Result<gateway::Setup, Error> {
    let store = crate::state::read_only(config).await?;
    let setup = gateway::Setup::foresee(Arc::new(config.clone()), store.as_ref()).await;
    if let Some(store) = store {
        store.close().await;
    }
    Ok(setup?)
}

/// In a container, `state_dir` may be the only folder that can be written.
fn scratch(state_dir: &Path) -> io::Result<TempDir> {
    TempDir::new().or_else(|error| TempDir::new_in(state_dir).map_err(|_| error))
}

/// Why a server did not come up.
pub struct Failure {
    pub cause: String,
    /// The last lines that its process wrote.
    pub stderr: Vec<String>,
}

impl Failure {
    fn new(cause: String, stderr: &str) -> Self {
        let lines: Vec<_> = stderr.trim_end().lines().map(String::from).collect();
        Self { cause, stderr: lines[lines.len().saturating_sub(STDERR_LINES)..].to_vec() }
    }

    pub fn is_unauthorized(&self) -> bool {
        self.cause.contains("HTTP 401") || self.cause.contains("HTTP 403")
    }
}
