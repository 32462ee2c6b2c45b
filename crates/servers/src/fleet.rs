//! All the configured servers, kept in line with what is wanted of them.

use std::sync::Arc;

use foldhash::HashMap;
use futures_util::future::join_all;
use parking_lot::{Mutex, RwLock};

use crate::{Desired, Server, Settings, sandboxes::Sandboxes};

#[derive(Default)]
pub struct Fleet {
    /// Apart from `changing`, so that whoever hears a notice may read it.
    servers: RwLock<Vec<Arc<Server>>>,
    /// Held for the whole of a change.
    changing: Mutex<Changing>,
}

#[derive(Default)]
struct Changing {
    /// No longer configured, and perhaps still finishing calls.
    leaving: Vec<Arc<Server>>,
    sandboxes: Sandboxes,
    is_stopped: bool,
}

impl Fleet {
    /// Returns at once, and touches only what changed.
    pub fn apply(&self, mut settings: Settings, wanted: Vec<(Arc<config::Server>, Desired)>) {
        let mut changing = self.changing.lock();
        if changing.is_stopped {
            return;
        }
        let outgrown = changing.sandboxes.review(&mut settings, &wanted);
        let settings = Arc::new(settings);
        // One that returns while it is leaving is taken up again, so that two never run at once.
        let leaving = changing.leaving.drain(..).filter(|server| server.status().pending.is_some());
        let mut known: HashMap<_, _> =
            leaving.chain(self.servers()).map(|server| (server.name().clone(), server)).collect();
        let server = |(config, desired): &(Arc<config::Server>, Desired)| match known
            .remove(config.name.as_str())
        {
            Some(server) => server.with_config(config),
            None => Server::new(config.clone(), settings.clone(), *desired),
        };
        let servers: Vec<_> = wanted.iter().map(server).collect();
        self.servers.write().clone_from(&servers);

        changing.leaving.extend(known.into_values());
        for server in &changing.leaving {
            server.steer(settings.clone(), Desired::Disabled);
        }
        for (server, (_, desired)) in servers.iter().zip(wanted) {
            server.steer(settings.clone(), desired);
        }
        outgrown.iter().for_each(|name| self.restart(name));
    }

    /// In config order. A server whose config has changed is a new `Arc`.
    pub fn servers(&self) -> Vec<Arc<Server>> {
        self.servers.read().clone()
    }

    /// Returns at once. Does nothing to a server that is unknown or not enabled.
    pub fn restart(&self, name: &str) {
        if let Some(server) = self.named(name) {
            server.restart();
        }
    }

    /// Waits until no action is pending, and the first attempt to connect has ended either way.
    pub async fn applied(&self, name: &str) {
        if let Some(server) = self.named(name) {
            server.settled().await;
        }
    }

    /// Fails the calls in flight, and returns once every process is reaped and every session ended.
    pub async fn stop(&self) {
        let servers = {
            let mut changing = self.changing.lock();
            changing.is_stopped = true;
            [self.servers(), changing.leaving.clone()].concat()
        };
        join_all(servers.iter().map(|server| server.stop())).await;
    }

    pub fn named(&self, name: &str) -> Option<Arc<Server>> {
        self.servers.read().iter().find(|server| &**server.name() == name).cloned()
    }
}
