//! Replicas on one database: which are alive, which owns whom, and the hop between them.

mod hop;
mod lease;
mod owners;
mod tls;

use std::{
    net::SocketAddr,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
};

use arc_swap::ArcSwap;
use auth::Sealer;
use config::Config;
use store::{Store, StoreError};
use tokio_util::sync::CancellationToken;
use url::Url;

pub use self::{
    hop::{Errand, Hop, Outbound, Undelivered, misdirected},
    owners::Owner,
};
use crate::Gateway;

pub type ReplicaId = u64;

pub struct Cluster {
    pub id: ReplicaId,
    /// Host and port.
    address: String,
    /// A digest of the one that it serves; empty without TLS.
    certificate: ArcSwap<String>,
    store: Store,
    sealer: Sealer,
    client: hop::Client,
    /// The others that are alive.
    peers: Arc<ArcSwap<Vec<Peer>>>,
    owners: owners::Owners,
    is_leaving: AtomicBool,
    /// Whether the last renewal failed.
    is_cut_off: AtomicBool,
}

#[derive(Clone, Debug)]
pub struct Peer {
    pub id: ReplicaId,
    pub address: Arc<str>,
    pub certificate: Arc<str>,
    /// It finishes what it has, and takes nothing new.
    pub is_leaving: bool,
    /// Cancelled when its lease has ended.
    pub gone: CancellationToken,
}

/// How the cluster looks from one replica.
pub struct Replicas {
    pub own_id: String,
    /// Those that take calls. Never 0.
    pub alive: usize,
}

impl Cluster {
    /// `None` if the store is this gateway's alone.
    pub async fn join(
        config: &Config,
        store: &Store,
        sealer: &Sealer,
        local_url: &Url,
    ) -> Result<Option<Arc<Self>>, StoreError> {
        if !store.is_shared() {
            return Ok(None);
        }
        let (ip, port) = (config.listen.ip(), local_url.port_or_known_default().unwrap_or(0));
        let address = match &config.advertise {
            Some(url) => {
                format!("{}:{}", url.host_str().unwrap_or_default(), url.port().unwrap_or(port))
            }
            None if ip.is_unspecified() => {
                SocketAddr::new(store.local_ip(ip).await?, port).to_string()
            }
            None => SocketAddr::new(ip, port).to_string(),
        };
        let peers = Arc::<ArcSwap<_>>::default();
        let cluster = Self {
            id: auth::random_id() as ReplicaId,
            address,
            certificate: ArcSwap::from_pointee(tls::own_fingerprint(config)),
            store: store.clone(),
            sealer: sealer.clone(),
            client: hop::client(tls::trusting(peers.clone())),
            peers,
            owners: Default::default(),
            is_leaving: false.into(),
            is_cut_off: false.into(),
        };
        cluster.renew().await?;
        tracing::info!(id = cluster.name(), address = cluster.address, "running as a replica");
        Ok(Some(Arc::new(cluster)))
    }

    /// Its id as text.
    pub fn name(&self) -> String {
        format!("{:016x}", self.id)
    }

    /// The id that a text starts with.
    pub fn id_in(text: &str) -> Option<ReplicaId> {
        ReplicaId::from_str_radix(text.get(..16)?, 16).ok()
    }

    pub fn is_leaving(&self) -> bool {
        self.is_leaving.load(SeqCst)
    }

    pub fn peers(&self) -> Arc<Vec<Peer>> {
        self.peers.load_full()
    }

    /// One that has only just started is looked up.
    pub async fn peer(&self, id: ReplicaId) -> Option<Peer> {
        let known = || self.peers.load().iter().find(|peer| peer.id == id).cloned();
        if known().is_none() {
            self.ask(self.renew()).await;
        }
        known()
    }

    /// How many replicas take calls, this one included.
    pub fn alive(&self) -> usize {
        1 + self.peers.load().iter().filter(|peer| !peer.is_leaving).count()
    }
}

impl Gateway {
    /// `None` unless it is a replica.
    pub fn replicas(&self) -> Option<Replicas> {
        self.cluster.as_ref().map(|it| Replicas { own_id: it.name(), alive: it.alive() })
    }
}
