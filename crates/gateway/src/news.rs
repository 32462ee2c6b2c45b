//! Keeping up with what other replicas store, and knowing when that has failed for too long.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use store::{Lock, News, StoreError};
use tokio::{
    sync::Notify,
    time::{Instant, sleep, timeout},
};

use crate::{Gateway, TurnedAway};

const RETRY_AFTER: Duration = Duration::from_millis(500);
/// A connection that died without a word would hold up its query for ever.
const GIVE_UP_AFTER: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Contact {
    /// Each time that this replica is known to be up to date.
    caught_up: Notify,
    is_lost: AtomicBool,
    /// Lost for longer than `limits.database_outage`.
    is_cut_off: AtomicBool,
}

/// For work in the background, which tries again.
pub(crate) async fn unless_hung<T>(
    work: impl Future<Output = Result<T, StoreError>>,
) -> Result<T, StoreError> {
    timeout(GIVE_UP_AFTER, work).await.unwrap_or(Err(StoreError::Unreachable))
}

impl Gateway {
    /// Refuses everyone while this replica may have missed a revocation for too long.
    pub fn check_contact(&self) -> Result<(), TurnedAway> {
        if self.contact.is_cut_off.load(Relaxed) { Err(TurnedAway::CutOff) } else { Ok(()) }
    }

    /// A lock over all replicas. Nobody waits for a database that is known to be away.
    pub(crate) async fn lock(&self, name: &str) -> Result<Lock, StoreError> {
        if self.contact.is_lost.load(Relaxed) {
            return Err(StoreError::Unreachable);
        }
        self.store.lock(name).await
    }

    /// Runs until the gateway closes its store.
    pub(crate) async fn follow_news(self: Arc<Self>) {
        let follow = async {
            while let Err(error) = self.listen().await {
                if !self.contact.is_lost.swap(true, Relaxed) {
                    tracing::error!(
                        "lost contact with the database; serving for limits.database_outage: {error}"
                    );
                }
                sleep(RETRY_AFTER).await;
            }
        };
        tokio::select! {
            () = follow => {}
            () = self.cut_off_when_stale() => {}
        }
    }

    async fn cut_off_when_stale(&self) {
        loop {
            let limit = self.config().limits.database_outage;
            let is_stale = timeout(limit, self.contact.caught_up.notified()).await.is_err();
            if !self.contact.is_cut_off.swap(is_stale, Relaxed) && is_stale {
                tracing::error!("refusing requests: limits.database_outage is over");
            }
        }
    }

    /// `Ok` only for a database that has no news.
    async fn listen(&self) -> Result<(), StoreError> {
        let Some(mut listener) = self.store.listen().await? else { return Ok(()) };
        unless_hung(self.reread_everything()).await?;
        if self.contact.is_lost.swap(false, Relaxed) {
            tracing::info!("in contact with the database again");
        }
        let since = Instant::now();
        loop {
            self.contact.caught_up.notify_one();
            for news in listener.next().await? {
                unless_hung(self.reread(news)).await?;
            }
            unless_hung(self.sweep_queue(since.elapsed())).await?;
        }
    }

    async fn reread(&self, news: News) -> Result<(), StoreError> {
        match news {
            News::Setup => self.restate().await,
            News::Grants => self.recheck_grants().await,
            News::SignOuts { holder } => self.sign_outs.read(&self.store, Some(&holder)).await,
            News::Member { issuer, subject } => {
                self.reread_members(Some((&issuer, &subject))).await
            }
            News::Account { holder, place } => self.reread_accounts(Some((&holder, &place))).await,
            News::Approvals => self.renew_queue().await,
            News::Restarts => self.reread_restarts().await,
            News::Pins { server } => self.reread_pins(Some(&server)).await,
        }
    }

    async fn reread_everything(&self) -> Result<(), StoreError> {
        self.sign_outs.read(&self.store, None).await?;
        self.reread_accounts(None).await?;
        self.reread_members(None).await?;
        self.reread_pins(None).await?;
        for news in [News::Setup, News::Grants, News::Approvals, News::Restarts] {
            self.reread(news).await?;
        }
        Ok(())
    }
}
