//! The fleet's sandboxes as a whole: what to tell the operator, and when to build them anew.

use std::sync::Arc;

use config::{Launch, Sandbox};
use foldhash::HashMap;

use crate::{Desired, SandboxReport, Settings, connection::Filler, transport::stdio::Register};

/// What a server's sandbox comes to here. `None` unless it is a program.
pub fn sandbox_report(config: &config::Server, settings: &Settings) -> Option<SandboxReport> {
    let Ok(Launch::Stdio(stdio)) = &config.launch else { return None };
    Some(SandboxReport::new(&Filler { config, settings, user: None, access: None }.program(stdio)))
}

#[derive(Default)]
pub(crate) struct Sandboxes {
    register: Arc<Register>,
    /// The config of each server when its warnings were last logged.
    reported: HashMap<String, Arc<config::Server>>,
}

impl Sandboxes {
    /// Logs what is new, and names the running servers whose sandbox no longer closes all it should.
    /// Gives `settings` the fleet's one register.
    pub fn review(
        &mut self,
        settings: &mut Settings,
        wanted: &[(Arc<config::Server>, Desired)],
    ) -> Vec<String> {
        let open = self.register.close(settings.private.paths());
        settings.private = self.register.clone();

        let before = std::mem::take(&mut self.reported);
        let mut outgrown = Vec::new();
        for (config, desired) in wanted {
            let is_program = matches!(config.launch, Ok(Launch::Stdio(_)));
            if *desired != Desired::Enabled || !is_program || config.sandbox == Sandbox::Off {
                continue;
            }
            let (server, is_unchanged) = (&config.name, before.get(&config.name) == Some(config));
            let is_outgrown = open.contains(server);
            if is_outgrown {
                tracing::info!(
                    server,
                    "restarting it, as its sandbox is open to a file of the config"
                );
                outgrown.push(server.clone());
            }
            let report = (is_outgrown || !is_unchanged).then(|| sandbox_report(config, settings));
            for (warning, fix) in report.flatten().into_iter().flat_map(|it| it.warnings) {
                tracing::warn!(server, "{warning}. {fix}");
            }
            self.reported.insert(server.clone(), config.clone());
        }
        outgrown
    }
}
