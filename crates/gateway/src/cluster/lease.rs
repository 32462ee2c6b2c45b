//! Staying alive in the eyes of the others, and leaving.

use std::{
    sync::{Arc, atomic::Ordering::SeqCst},
    time::Duration,
};

use store::{Lease, StoreError};
use tokio::time::{Instant, MissedTickBehavior, interval, timeout};

use super::{Cluster, Peer, tls};
use crate::Gateway;

const RENEW_EVERY: Duration = Duration::from_secs(1);
/// A request waits no longer than this for the database.
const PATIENCE: Duration = Duration::from_secs(2);
const RENEWALS_PER_SWEEP: u64 = 60;

impl Cluster {
    /// Says whether this replica is steady: in touch for a whole lease.
    pub(super) async fn renew(&self) -> Result<bool, StoreError> {
        let (name, certificate) = (self.name(), self.certificate.load_full());
        let leases =
            self.store.renew_lease(&name, &self.address, &certificate, self.is_leaving()).await?;
        let is_steady = leases.iter().any(|lease| lease.replica == name && lease.is_steady);
        let before = self.peers.rcu(|before| {
            let peer = |lease: &Lease| {
                let id = Self::id_in(&lease.replica).filter(|id| *id != self.id)?;
                let known = before.iter().find(|peer| peer.id == id);
                // After an outage every lease has ended, and gets time to be renewed.
                let is_alive = !lease.has_ended || (!is_steady && known.is_some());
                is_alive.then(|| Peer {
                    id,
                    address: lease.address.as_str().into(),
                    certificate: lease.certificate.as_str().into(),
                    is_leaving: lease.is_leaving,
                    gone: known.map(|peer| peer.gone.clone()).unwrap_or_default(),
                })
            };
            leases.iter().filter_map(peer).collect::<Vec<_>>()
        });
        for peer in before.iter().filter(|_| is_steady) {
            let is_it = |lease: &Lease| Self::id_in(&lease.replica) == Some(peer.id);
            if leases.iter().any(|lease| is_it(lease) && lease.has_ended) {
                peer.gone.cancel();
            }
        }
        Ok(is_steady)
    }

    /// `None` if the database is away.
    pub(super) async fn ask<T>(
        &self,
        query: impl Future<Output = Result<T, StoreError>>,
    ) -> Option<T> {
        if self.is_cut_off.load(SeqCst) {
            return None;
        }
        let answer = timeout(PATIENCE, query).await.ok()?;
        answer.inspect_err(|error| tracing::warn!(%error, "cannot ask about replicas")).ok()
    }

    /// Gives up every user. Returns when the others will all have noticed, and send no more.
    pub async fn leave(&self) -> Instant {
        self.is_leaving.store(true, SeqCst);
        self.ask(self.renew()).await;
        Instant::now() + if self.alive() > 1 { RENEW_EVERY * 3 / 2 } else { Duration::ZERO }
    }
}

impl Gateway {
    pub(crate) async fn keep_lease(self: Arc<Self>, cluster: Arc<Cluster>) {
        let mut beat = interval(RENEW_EVERY);
        beat.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut alive = cluster.alive();
        for count in 1_u64.. {
            beat.tick().await;
            cluster.certificate.store(tls::own_fingerprint(&self.config()).into());
            let renewed = timeout(PATIENCE, cluster.renew()).await.ok().and_then(Result::ok);
            match (cluster.is_cut_off.swap(renewed.is_none(), SeqCst), renewed) {
                (false, None) => tracing::warn!("cannot renew the lease; owners stay as they are"),
                (true, Some(_)) => tracing::info!("renewed the lease again"),
                _ => {}
            }
            if std::mem::replace(&mut alive, cluster.alive()) != alive {
                self.status_changed.send_replace(());
            }
            let Some(is_steady) = renewed.filter(|_| !cluster.is_leaving()) else { continue };
            // What does not fit before the next renewal is taken up after it.
            let _ = timeout(RENEW_EVERY, cluster.review(is_steady)).await;
            for user in cluster.dismiss_strangers(&self.config()) {
                tracing::info!(%user, "another replica owns this user now");
                self.fleet.servers().iter().for_each(|server| server.forget(&user));
            }
            if is_steady && count % RENEWALS_PER_SWEEP == 0 {
                let _ = timeout(RENEW_EVERY, cluster.store.sweep_replicas()).await;
            }
        }
    }
}
