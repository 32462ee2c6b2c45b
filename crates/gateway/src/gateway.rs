//! The running gateway: what every request shares, from start to stop.

use std::{collections::HashMap, sync::Arc, time::Duration};

use arc_swap::ArcSwap;
use auth::{Keys, Members, Sealer, Tokens};
use config::Config;
use futures_util::future::{OptionFuture, join_all};
use parking_lot::Mutex;
use servers::{Fleet, Notice, NoticeKind};
use store::{Store, StoreError};
use tokio::{sync::watch, time::timeout};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use url::Url;
use wire::User;

use crate::{
    Accounts, Audit, Caller, Counter, Full, Place, Setup,
    catalogue::{Catalogue, Catalogues, Links},
    changes::Listeners,
    cluster::Cluster,
    issuer::Discovery,
    load::Load,
    metrics::Tallies,
    news::Contact,
    pins::Pins,
    results::Results,
    road::{Ledger, Queue, Throttle},
    search::Searcher,
    sessions::Records,
    signin::SignOuts,
};

/// How long after start-up lists wait for servers. Apps give up on a list after about five seconds.
const START_GRACE: Duration = Duration::from_secs(3);

pub struct Gateway {
    pub(crate) setup: ArcSwap<Setup>,
    /// Held by whoever replaces `setup`.
    pub(crate) steering: tokio::sync::Mutex<()>,
    pub(crate) reload_error: Mutex<Option<String>>,
    pub(crate) status_changed: watch::Sender<()>,
    pub(crate) fleet: Fleet,
    pub(crate) notices: Arc<dyn Fn(Notice) + Send + Sync>,
    pub(crate) store: Store,
    /// `None` unless it is a replica.
    pub(crate) cluster: Option<Arc<Cluster>>,
    pub(crate) sessions: Records,
    pub(crate) sign_outs: SignOuts,
    pub(crate) contact: Contact,
    /// The counts of restarts that this replica has acted on.
    pub(crate) restarts: Mutex<HashMap<String, i64>>,
    pub(crate) audit: Arc<Audit>,
    pub(crate) sealer: Sealer,
    pub(crate) tokens: Tokens,
    /// Keeps a grant that was just read from being cached after its revocation.
    pub(crate) revoking: tokio::sync::RwLock<()>,
    pub(crate) catalogues: Arc<Catalogues>,
    pub(crate) listeners: Arc<Listeners>,
    pub(crate) pins: Arc<Pins>,
    pub(crate) accounts: Arc<Accounts>,
    /// Its URL on this machine.
    pub(crate) local_url: Url,
    pub(crate) discovery: Discovery,
    pub(crate) links: Links,
    pub(crate) load: Arc<Load>,
    pub(crate) tallies: Tallies,
    pub(crate) tasks: Ledger,
    pub(crate) results: Results,
    pub(crate) approvals: Queue,
    pub(crate) throttle: Throttle,
    pub(crate) searcher: Searcher,
    pub(crate) calls: TaskTracker,
    pub(crate) stopping: CancellationToken,
    pub(crate) started: CancellationToken,
    /// Cancelled just before the store closes.
    pub(crate) closing: CancellationToken,
}

impl Gateway {
    /// Does not wait for the servers, which start in the background.
    pub async fn start(
        config: Config,
        store: Store,
        sealer: Sealer,
        local_url: Url,
    ) -> Result<Arc<Self>, StoreError> {
        let accounts = Accounts::load(&store, &sealer).await?;
        let config = accounts.with_detected_oauth(Arc::new(config));
        let members = Arc::new(Members::load(&store).await?);
        let setup = Arc::new(Setup::load(config, &store, &Keys::default(), members).await?);
        if !store.is_shared() {
            // Their calls ended with the process that held them.
            store.clear_approvals(i64::MAX).await?;
        }
        let restarts = store.restarts().await?.into();
        let pins = Pins::load(&store).await?;
        let catalogues =
            Arc::new(Catalogues::new(setup.clone(), pins.clone(), Some(accounts.clone())));
        let (sessions, session_writes) = Records::load(&store).await?;
        let sign_outs = SignOuts::default();
        sign_outs.read(&store, None).await?;
        let cluster = Cluster::join(&setup.config, &store, &sealer, &local_url).await?;
        let (listeners, status_changed) = Default::default();
        let gateway = Arc::new(Self {
            setup: ArcSwap::new(setup.clone()),
            steering: Default::default(),
            reload_error: Mutex::default(),
            fleet: Fleet::default(),
            notices: Arc::new(notice_router(&catalogues, &pins, &listeners, &status_changed)),
            status_changed,
            throttle: Throttle::new(store.is_shared()),
            store,
            cluster,
            sessions,
            sign_outs,
            contact: Contact::default(),
            restarts,
            audit: Arc::default(),
            sealer,
            tokens: Tokens::default(),
            revoking: Default::default(),
            catalogues,
            listeners,
            pins,
            accounts,
            local_url,
            discovery: Discovery::default(),
            links: Links::default(),
            load: Arc::default(),
            tallies: Tallies::default(),
            tasks: Ledger::default(),
            results: Results::default(),
            approvals: Queue::default(),
            searcher: Searcher::default(),
            calls: TaskTracker::new(),
            stopping: CancellationToken::new(),
            started: CancellationToken::new(),
            closing: CancellationToken::new(),
        });
        gateway.accounts.oauth.gateway.get_or_init(|| Arc::downgrade(&gateway));
        gateway.start_sharing_limits().await;
        gateway.enforce(setup);
        tokio::spawn(
            gateway.closing.clone().run_until_cancelled_owned(gateway.clone().write_audit()),
        );
        let sweeping = gateway.clone().sweep_grants();
        tokio::spawn(gateway.closing.clone().run_until_cancelled_owned(sweeping));
        let following = gateway.clone().follow_news();
        tokio::spawn(gateway.closing.clone().run_until_cancelled_owned(following));
        let pinning = gateway.clone().pin_on_sight();
        tokio::spawn(gateway.closing.clone().run_until_cancelled_owned(pinning));
        let indexing = gateway.clone().keep_search_ready();
        tokio::spawn(gateway.stopping.clone().run_until_cancelled_owned(indexing));
        let storing = gateway.clone().store_sessions(session_writes);
        tokio::spawn(gateway.closing.clone().run_until_cancelled_owned(storing));
        if let Some(cluster) = gateway.cluster.clone() {
            let renewing = gateway.clone().keep_lease(cluster);
            tokio::spawn(gateway.closing.clone().run_until_cancelled_owned(renewing));
        }
        let pins = gateway.pins.clone();

        let (servers, on_started) = (gateway.fleet.servers(), gateway.started.clone().drop_guard());
        tokio::spawn(async move {
            let _ =
                timeout(START_GRACE, join_all(servers.iter().map(|server| server.settled()))).await;
            pins.sights.stored().await;
            drop(on_started);
        });
        Ok(gateway)
    }

    pub fn setup(&self) -> Arc<Setup> {
        self.setup.load_full()
    }

    pub fn sealer(&self) -> &Sealer {
        &self.sealer
    }

    /// The connections of clients, which the listener counts.
    pub fn connections(&self) -> &Arc<Counter> {
        &self.load.connections
    }

    /// Room for one more of this user's lasting streams.
    pub fn stream_place(&self, user: &User) -> Result<Place, Full> {
        self.load.stream(user, &self.config().limits)
    }

    pub fn config(&self) -> Arc<Config> {
        self.setup.load().config.clone()
    }

    /// Resolves when the gateway begins to stop.
    pub async fn stopping(&self) {
        self.stopping.cancelled().await;
    }

    pub fn is_ready(&self) -> bool {
        self.started.is_cancelled() && !self.stopping.is_cancelled() && self.check_contact().is_ok()
    }

    /// Ends streams, lets calls in flight finish within the grace, and stops the servers.
    /// A replica awaits `last_requests` once the others send it no more, while its store is still open.
    pub async fn stop(&self, last_requests: impl Future<Output = ()>) {
        let noticed = OptionFuture::from(self.cluster.as_ref().map(|it| it.leave())).await;
        self.stopping.cancel();
        self.calls.close();
        if timeout(self.config().limits.shutdown_grace, self.calls.wait()).await.is_err() {
            tracing::warn!(
                calls = self.calls.len(),
                "stopping with calls in flight: limits.shutdown_grace is over"
            );
        }
        // Holding the turn, so that no reload starts a server after this.
        let _turn = self.steering.lock().await;
        self.fleet.stop().await;
        if let Some(noticed) = noticed {
            tokio::time::sleep_until(noticed).await;
            last_requests.await;
        }
        tokio::join!(self.flush_audit(), self.share_limits());
        self.closing.cancel();
        self.store.close().await;
    }

    /// What this person is offered right now.
    pub(crate) fn catalogue(&self, caller: &Caller) -> Arc<Catalogue> {
        self.catalogues.for_caller(caller)
    }

    /// What this person is offered, once servers that are still starting have had their grace.
    pub(crate) async fn settled_catalogue(&self, caller: &Caller) -> Arc<Catalogue> {
        self.started.cancelled().await;
        // What a server offers to a person's account is known only once it has connected as them.
        let unseen = self.catalogue(caller).unseen_accounts();
        let _ = timeout(
            START_GRACE,
            join_all(unseen.iter().map(|server| server.connect(caller.user()))),
        )
        .await;
        self.pins.sights.stored().await;
        self.catalogue(caller)
    }
}

fn notice_router(
    catalogues: &Arc<Catalogues>,
    pins: &Arc<Pins>,
    listeners: &Arc<Listeners>,
    status_changed: &watch::Sender<()>,
) -> impl Fn(Notice) + use<> {
    // Weak, because the catalogues hold the servers, which hold this function.
    let (catalogues, listeners) = (Arc::downgrade(catalogues), listeners.clone());
    let (pins, status_changed) = (pins.clone(), status_changed.clone());
    move |notice| match notice.kind {
        NoticeKind::Offered(offer) => pins.sights.add(notice.server, notice.user, offer),
        NoticeKind::StatusChanged => status_changed.send_replace(()),
        NoticeKind::OfferChanged => {
            if let Some(catalogues) = catalogues.upgrade() {
                catalogues.invalidate(notice.user.as_ref());
            }
            status_changed.send_replace(());
        }
        NoticeKind::Notification { method, params } => {
            listeners.publish(notice.server, notice.user.as_ref(), method, params);
        }
    }
}
