//! The calls that wait for someone to decide through the API. The store settles every race; lists and
//! waiting calls read a copy of it that each change renews.

use std::{future::pending, sync::Arc, time::Duration};

use arc_swap::ArcSwap;
use auth::Identity;
use store::{StoreError, StoredApproval};
use tokio::{
    sync::{Mutex, oneshot, watch},
    time::{Instant, sleep, sleep_until},
};
use wire::{
    Json, User,
    call::{Failure, FailureKind, Ran},
};

use super::{Verdict, Waiting, seats::Seats, webhook};
use crate::Gateway;

/// The purpose of the seal on stored arguments.
const ARGUMENTS: &str = "approval arguments";

/// How often a replica says that a call still waits, and the silence after which it is taken for dead.
const HOLD_EVERY: Duration = Duration::from_secs(2);
const ABANDONED_AFTER: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Queue {
    pub(super) seats: Seats,
    rows: ArcSwap<Vec<StoredApproval>>,
    /// Held while `rows` is renewed, so that an older reading never replaces a newer.
    renewing: Mutex<()>,
    changed: watch::Sender<()>,
}

impl Queue {
    /// This process's calls that wait for approval, here or in their app.
    pub fn waiting(&self) -> usize {
        self.seats.taken()
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ApprovalError {
    /// One answer for every cause, so that it tells nobody of another user's calls.
    #[error("no call with the id {0:?} is waiting; it may have been decided, cancelled or expired")]
    NotWaiting(String),
    #[error("only the rule's approvers may approve this call, and never its caller")]
    NotApprover,
    #[error(transparent)]
    Store(#[from] StoreError),
}

type Reply = oneshot::Sender<Result<Option<Verdict>, StoreError>>;

impl Gateway {
    /// The waiting calls that this person may see, oldest first.
    pub fn waiting_calls(&self, who: &Identity) -> Vec<Waiting> {
        let rows = self.approvals.rows.load();
        let open = rows.iter().filter(|row| row.verdict.is_none()).filter_map(Waiting::read);
        open.filter(|waiting| waiting.request.is_visible_to(who)).collect()
    }

    pub fn waiting_call_changes(&self) -> watch::Receiver<()> {
        self.approvals.changed.subscribe()
    }

    fn find_waiting(&self, who: &Identity, id: &str) -> Result<Waiting, ApprovalError> {
        let found = self.waiting_calls(who).into_iter().find(|waiting| waiting.id == id);
        found.ok_or_else(|| ApprovalError::NotWaiting(id.into()))
    }

    /// One call, and its arguments as they are shown.
    pub async fn waiting_call(
        &self,
        who: &Identity,
        id: &str,
    ) -> Result<(Waiting, String), ApprovalError> {
        let waiting = self.find_waiting(who, id)?;
        let open = |sealed: String| {
            let caller = User::new(&waiting.request.user);
            String::from_utf8(self.sealer.open(ARGUMENTS, &caller, sealed.as_bytes())?).ok()
        };
        let arguments = self.store.approval_arguments(id).await?.and_then(open);
        Ok((waiting, arguments.ok_or_else(|| ApprovalError::NotWaiting(id.into()))?))
    }

    /// Of several verdicts on one call, only the first succeeds.
    pub async fn decide_call(
        &self,
        who: &Identity,
        id: &str,
        approved: bool,
        reason: Option<String>,
    ) -> Result<Waiting, ApprovalError> {
        let waiting = self.find_waiting(who, id)?;
        if approved && !waiting.request.may_approve(who) {
            return Err(ApprovalError::NotApprover);
        }
        let verdict = Json::of(&Verdict { approved, by: who.user.as_str().into(), reason });
        if !self.store.decide_approval(id, verdict.text()).await? {
            return Err(ApprovalError::NotWaiting(id.into()));
        }
        self.renew_queue().await?;
        Ok(waiting)
    }

    /// Removes the rows of replicas that have died, once the living have had time to hold theirs again.
    pub(crate) async fn sweep_queue(&self, in_contact_for: Duration) -> Result<(), StoreError> {
        let before = store::now_ms() - ABANDONED_AFTER.as_millis() as i64;
        let has_old = self.approvals.rows.load().iter().any(|row| row.created_at < before);
        if has_old && in_contact_for >= ABANDONED_AFTER {
            self.store.clear_approvals(before).await?;
        }
        Ok(())
    }

    pub(crate) async fn renew_queue(&self) -> Result<(), StoreError> {
        let _turn = self.approvals.renewing.lock().await;
        self.approvals.rows.store(self.store.approvals().await?.into());
        self.approvals.changed.send_replace(());
        Ok(())
    }

    /// `None` if nobody decided in time. Dropping the future takes the call out of the queue.
    pub(super) async fn enqueue(
        self: &Arc<Self>,
        waiting: Waiting,
        arguments: String,
        deadline: Instant,
    ) -> Result<Option<Verdict>, Failure> {
        let (gateway, (mut reply, replied)) = (self.clone(), oneshot::channel());
        // A task of its own, so that the row is removed wherever the call is dropped.
        self.calls.spawn(async move {
            let held = gateway.hold(&waiting, &arguments, deadline, &mut reply).await;
            let end = held.and(gateway.release(&waiting.id).await);
            if let Err(error) = &end {
                tracing::error!(cause = ?error.to_string(), "the queue of approvals failed");
            }
            let _ = reply.send(end);
        });
        replied.await.ok().and_then(Result::ok).ok_or_else(|| {
            let cause = "The call needs approval, and the gateway's queue failed";
            Failure::new(FailureKind::Unavailable, Ran::No, cause)
        })
    }

    async fn hold(
        &self,
        waiting: &Waiting,
        arguments: &str,
        deadline: Instant,
        reply: &mut Reply,
    ) -> Result<(), StoreError> {
        let Waiting { id, request, .. } = waiting;
        let sealed = self.sealer.seal(ARGUMENTS, &User::new(&request.user), arguments.as_bytes());
        self.store.add_approval(&waiting.stored(), &sealed).await?;
        drop(sealed);
        self.renew_queue().await?;
        tracing::info!(
            id,
            user = request.user,
            server = request.server,
            "a call waits for approval"
        );

        let announce = async {
            if let Some(webhook) = &self.config().approvals.webhook {
                webhook::announce(webhook, &self.base_url(), waiting, arguments).await;
            }
            pending().await
        };
        let decided = async {
            let mut changes = self.waiting_call_changes();
            let is_open = |row: &StoredApproval| row.id == *id && row.verdict.is_none();
            while self.approvals.rows.load().iter().any(is_open) {
                let _ = changes.changed().await;
            }
        };
        let keep_held = async {
            loop {
                sleep(HOLD_EVERY).await;
                // A failure is that of the whole database, which is logged once elsewhere.
                let _ = self.store.hold_approval(id).await;
            }
        };
        tokio::select! {
            () = keep_held, if self.store.is_shared() => {}
            () = decided => {}
            () = reply.closed() => {}
            () = sleep_until(deadline) => {}
            () = announce => {}
        }
        Ok(())
    }

    async fn release(&self, id: &str) -> Result<Option<Verdict>, StoreError> {
        let verdict = self.store.take_approval(id).await?;
        self.renew_queue().await?;
        Ok(verdict.and_then(|verdict| serde_json::from_str(&verdict).ok()))
    }
}
