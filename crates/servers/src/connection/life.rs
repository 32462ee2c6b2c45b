//! Whether a server that has gone quiet is still there.

use std::{sync::atomic::Ordering, time::Duration};

use tokio::time::timeout;
use wire::{Era, Object, method};

use super::{Connection, peer::Patience};
use crate::fault::Fault;

const PROBE_PATIENCE: Patience = Patience::fixed(Duration::from_secs(20));

impl Connection {
    /// Returns once there is reason to ask: nothing came for all of `quiet`, or a call got no answer.
    pub async fn doubted(&self, quiet: Duration) {
        while timeout(quiet, self.doubt.notified()).await.is_err() && self.was_heard() {}
    }

    /// Any reply or other traffic proves life.
    pub async fn probe(&self) -> Result<(), Fault> {
        self.was_heard();
        let ask = async |method| match self.request(method, Object::new(), PROBE_PATIENCE).await {
            Err(fault) if fault.is_silence() && !self.was_heard() => Err(fault),
            _ => Ok(()),
        };
        let lightest = if self.era() == Era::Handshake { method::PING } else { method::DISCOVER };
        let answer = match (ask(lightest).await, self.offered().next()) {
            // Some servers ignore a ping, or fail on it.
            (Err(_), Some(list)) => ask(list.method()).await,
            // With nothing else to ask, being ignored shows nothing.
            (Err(Fault::Timeout { .. }), None) => Ok(()),
            (answer, _) => answer,
        };
        answer.map_err(|fault| match fault {
            Fault::Timeout { .. } => Fault::unanswering(),
            other => other,
        })
    }

    /// Its lists may have changed while it was away.
    pub fn returned(&self) {
        self.peer.mark_all_stale();
    }

    /// Since this was last asked.
    fn was_heard(&self) -> bool {
        self.peer.heard.swap(false, Ordering::Relaxed)
    }
}
