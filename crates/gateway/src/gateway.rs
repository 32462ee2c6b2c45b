//! The running gateway: what every request shares, from start to stop.

use std::{sync::Arc, time::Duration};

use auth::{Identity, Keys, Sealer};
use config::Config;
use futures_util::future::join_all;
use servers::{Notice, NoticeKind, Server, Settings};
use tokio::time::timeout;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    catalogue::{Catalogue, Catalogues, Links},
    changes::Listeners,
    road::Ledger,
};

/// How long after start-up lists wait for servers. Apps give up on a list after about five seconds.
const START_GRACE: Duration = Duration::from_secs(3);

pub struct Gateway {
    pub(crate) config: Arc<Config>,
    pub(crate) keys: Keys,
    pub(crate) sealer: Sealer,
    pub(crate) catalogues: Arc<Catalogues>,
    pub(crate) listeners: Arc<Listeners>,
    pub(crate) links: Links,
    pub(crate) tasks: Ledger,
    pub(crate) calls: TaskTracker,
    pub(crate) stopping: CancellationToken,
    started: CancellationToken,
}

impl Gateway {
    /// Returns at once; the servers start in the background.
    pub fn start(config: Arc<Config>, keys: Keys, sealer: Sealer) -> Arc<Self> {
        let catalogues = Arc::new(Catalogues::new());
        let listeners = Arc::new(Listeners::default());
        let settings = Arc::new(Settings {
            state_dir: config.state_dir.clone(),
            max_message: config.max_message,
            limits: config.limits.clone(),
            notices: Arc::new(notice_router(&catalogues, &listeners)),
        });
        let servers: Vec<_> = config
            .servers
            .iter()
            .map(|server| Server::start(server.clone(), settings.clone()))
            .collect();
        catalogues.replace(&servers, config.name_limit);

        let started = CancellationToken::new();
        let on_started = started.clone().drop_guard();
        tokio::spawn(async move {
            let _ =
                timeout(START_GRACE, join_all(servers.iter().map(|server| server.settled()))).await;
            drop(on_started);
        });

        Arc::new(Self {
            config,
            keys,
            sealer,
            catalogues,
            listeners,
            links: Links::default(),
            tasks: Ledger::default(),
            calls: TaskTracker::new(),
            stopping: CancellationToken::new(),
            started,
        })
    }

    pub fn is_ready(&self) -> bool {
        self.started.is_cancelled() && !self.stopping.is_cancelled()
    }

    /// Ends streams, lets calls in flight finish within the grace, and stops the servers.
    pub async fn stop(&self) {
        self.stopping.cancel();
        self.calls.close();
        if timeout(self.config.limits.shutdown_grace, self.calls.wait()).await.is_err() {
            tracing::warn!(
                calls = self.calls.len(),
                "stopping with calls in flight: limits.shutdown_grace is over"
            );
        }
        join_all(self.catalogues.servers().iter().map(|server| server.stop())).await;
    }

    /// What this person is offered right now.
    pub(crate) fn catalogue(&self, identity: &Identity) -> Arc<Catalogue> {
        self.catalogues.for_user(&identity.user)
    }

    /// What this person is offered, once servers that are still starting have had their grace.
    pub(crate) async fn settled_catalogue(&self, identity: &Identity) -> Arc<Catalogue> {
        self.started.cancelled().await;
        self.catalogue(identity)
    }
}

fn notice_router(
    catalogues: &Arc<Catalogues>,
    listeners: &Arc<Listeners>,
) -> impl Fn(Notice) + use<> {
    // Weak, because the catalogues hold the servers, which hold this function.
    let (catalogues, listeners) = (Arc::downgrade(catalogues), listeners.clone());
    move |notice| match notice.kind {
        NoticeKind::OfferChanged => {
            if let Some(catalogues) = catalogues.upgrade() {
                catalogues.invalidate(notice.user.as_ref());
            }
        }
        NoticeKind::StatusChanged => {}
        NoticeKind::Notification { method, params } => {
            listeners.publish(notice.server, notice.user.as_ref(), method, params);
        }
    }
}
