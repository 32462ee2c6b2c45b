//! How things stand, for people.

use std::sync::Arc;

use store::Switch;
use tokio::sync::watch;
use wire::ListKind;

use super::ControlError;
use crate::{Caller, Gateway, PinChange, catalogue::Catalogue};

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
    /// True also if it needs no approval.
    pub is_approved: bool,
    /// Exposed names.
    pub tools: Vec<String>,
    /// What its pins keep from anyone.
    pub withheld: Vec<PinChange>,
}

impl Gateway {
    pub fn status(&self) -> Status {
        self.status_in(&self.catalogues.whole())
    }

    /// As [`status`](Self::status), with only the tools that this caller is offered.
    pub fn status_for(&self, caller: &Caller) -> Status {
        self.status_in(&self.catalogue(caller))
    }

    fn status_in(&self, catalogue: &Catalogue) -> Status {
        let setup = self.setup();
        let mut servers: Vec<_> = (catalogue.sources.iter())
            .map(|source| {
                let config = source.server.config().clone();
                let switches = setup.switches.iter().filter(|switch| switch.server == config.name);
                ServerStatus {
                    switches: switches.cloned().collect(),
                    is_approved: setup.is_approved(&config),
                    withheld: self
                        .pins_of(&config.name)
                        .map(|pins| pins.changes)
                        .unwrap_or_default(),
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

    /// What a server's processes wrote lately. For admins only: it may hold secrets.
    pub fn stderr(&self, name: &str) -> Result<String, ControlError> {
        let server = self.fleet.servers().into_iter().find(|server| &**server.name() == name);
        Ok(server.ok_or_else(|| ControlError::UnknownServer(name.into()))?.stderr())
    }

    /// Signalled whenever the status may have changed.
    pub fn status_changes(&self) -> watch::Receiver<()> {
        self.status_changed.subscribe()
    }
}
