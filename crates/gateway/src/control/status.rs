//! How things stand, for people.

use std::sync::Arc;

use store::Switch;
use tokio::sync::watch;
use wire::ListKind;

use crate::Gateway;

pub struct Status {
    /// In config order.
    pub servers: Vec<ServerStatus>,
    /// Vetoes that match no configured server.
    pub stray_vetoes: Vec<Switch>,
    /// Why the config on disk is not the one in force.
    pub reload_error: Option<String>,
    pub warnings: Vec<String>,
}

pub struct ServerStatus {
    pub config: Arc<config::Server>,
    pub live: servers::Status,
    /// Its vetoes in any scope, or the switch that overrules its file.
    pub switches: Vec<Switch>,
    /// Exposed names.
    pub tools: Vec<String>,
}

impl Gateway {
    pub fn status(&self) -> Status {
        let (setup, catalogue) = (self.setup(), self.catalogues.whole());
        let mut servers: Vec<_> = (catalogue.sources.iter())
            .map(|source| {
                let config = source.server.config().clone();
                let switches = setup.switches.iter().filter(|switch| switch.server == config.name);
                ServerStatus {
                    switches: switches.cloned().collect(),
                    config,
                    live: source.server.status(),
                    tools: Vec::new(),
                }
            })
            .collect();
        for tool in catalogue.entries(ListKind::Tools) {
            servers[tool.source].tools.push(tool.name.clone());
        }
        let is_stray =
            |switch: &&Switch| !switch.enabled && setup.config.server(&switch.server).is_none();
        Status {
            servers,
            stray_vetoes: setup.switches.iter().filter(is_stray).cloned().collect(),
            reload_error: self.reload_error.lock().clone(),
            warnings: setup.config.warnings.clone(),
        }
    }

    /// Signalled whenever the status may have changed.
    pub fn status_changes(&self) -> watch::Receiver<()> {
        self.status_changed.subscribe()
    }
}
