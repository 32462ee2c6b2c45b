//! JSON-RPC over one transport: our ids, deadlines and cancellation.

mod inbound;
mod pending;
mod strays;
mod tasks;

use std::{
    collections::HashMap,
    future::poll_fn,
    pin::pin,
    sync::{
        Arc, OnceLock, Weak,
        atomic::{AtomicBool, Ordering},
    },
    task::Waker,
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{
    sync::{Notify, Semaphore},
    task::coop::unconstrained,
    time::{Instant, sleep_until, timeout},
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tracing::Instrument;
use wire::{Account, Era, Json, ListKind, Message, Object, Reply, Revision, Rope, method};

pub(super) use self::pending::Caller;
pub(crate) use self::tasks::TaskInbox;
use self::{inbound::OpenQuestion, pending::Pending, strays::Strays, tasks::TaskInboxes};
use super::{
    plan::{Listener, Plan},
    relay::Relay,
    request::Request,
};
use crate::{
    fault::Fault,
    settings::Unread,
    transport::{Inbox, Link, Outgoing, Transport, stdio::Tail},
};

/// Bounds the answers and notices on their way to a server, and the questions it may have open.
const MAX_ERRANDS: usize = 1024;
const POST_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) struct Peer {
    pub link: Link,
    pub relay: Relay,
    pub client_info: Json,
    pub origin: String,
    /// The messages that are on their way in the background.
    pub posts: TaskTracker,
    /// Cancelled when the connection ends, which stops its transport.
    pub ended: CancellationToken,
    /// For each list, signalled when it may have changed. Signals do not add up.
    pub stale: [Notify; ListKind::ALL.len()],
    /// Signalled when the server acknowledges a `subscriptions/listen`.
    pub acknowledged: Notify,
    /// Set once the server has said which it speaks.
    pub revision: OnceLock<Revision>,
    /// The server asked for a client's roots when no client could be asked.
    pub missed_roots: AtomicBool,
    /// Set by whatever the server sends.
    pub heard: AtomicBool,
    pub stderr: Arc<Tail>,
    pending: Mutex<Pending>,
    /// By the server's id for each.
    questions: Mutex<HashMap<Json, OpenQuestion>>,
    question_timeout: Duration,
    tasks: TaskInboxes,
    strays: Strays,
    errands: Arc<Semaphore>,
    account: Arc<Account>,
    unread: Unread,
    listener: Listener,
    span: tracing::Span,
    me: Weak<Self>,
}

/// How long a request may take.
#[derive(Clone, Copy)]
pub(super) struct Patience {
    /// Renewed by progress, and paused while a question is open.
    pub quiet: Duration,
    pub total: Duration,
}

impl Patience {
    pub const ENDLESS: Self = Self::fixed(Duration::MAX);

    pub const fn fixed(limit: Duration) -> Self {
        Self { quiet: limit, total: limit }
    }
}

impl Peer {
    pub fn new(link: Link, plan: &Plan) -> Arc<Self> {
        Arc::new_cyclic(|me| Self {
            link,
            relay: Relay::new(&plan.config, plan.roots()),
            origin: plan.config.origin(),
            client_info: plan.config.client_info.clone(),
            posts: TaskTracker::new(),
            ended: CancellationToken::new(),
            stale: Default::default(),
            acknowledged: Notify::new(),
            pending: Mutex::default(),
            questions: Mutex::default(),
            question_timeout: plan.settings.limits.question_timeout,
            revision: OnceLock::new(),
            missed_roots: AtomicBool::new(false),
            tasks: TaskInboxes::default(),
            strays: Strays::default(),
            stderr: plan.stderr.clone(),
            heard: AtomicBool::new(false),
            errands: Arc::new(Semaphore::new(MAX_ERRANDS)),
            account: plan.account.clone(),
            unread: plan.settings.unread.clone(),
            listener: plan.listener.clone(),
            span: tracing::Span::current(),
            me: me.clone(),
        })
    }

    /// Dropping the future cancels the request at the server.
    pub async fn request(
        &self,
        request: &Request<'_>,
        caller: Option<Caller>,
        patience: Patience,
    ) -> Result<Reply, Fault> {
        let id = self.pending.lock().add(request.method(), caller)?;
        let mut ticket = Ticket { peer: self, id, request, is_over: false };
        let started = Instant::now();
        let mut timer = pin!(sleep_until(after(started, patience.quiet)));
        let mut exchange = pin!(self.exchange(id, request));
        let answer = loop {
            tokio::select! {
                biased;
                answer = &mut exchange => break answer,
                answer = poll_fn(|context| self.pending.lock().poll_answer(id, context)) => break answer,
                // A server that never pauses uses up the task's budget, without which no timer fires.
                () = unconstrained(&mut timer) => timer.as_mut().reset(self.next_deadline(id, started, patience)?),
            }
        };
        ticket.is_over = true;
        drop(ticket);
        if answer.is_ok() {
            self.hear();
        }
        if matches!(answer, Err(Fault::SessionGone)) && request.method() != method::DISCOVER {
            self.close(Fault::SessionGone);
        }
        answer
    }

    /// On a transport where the reply comes to the inbox, this ends only if sending fails.
    async fn exchange(&self, id: u64, request: &Request<'_>) -> Result<Reply, Fault> {
        match &self.link {
            Link::Http(http) => return http.exchange(id, request, self).await,
            Link::Stdio(input) => input.send(request.body(id))?,
            Link::Sse(poster) => Box::pin(poster.send(request.body(id))).await?,
        }
        std::future::pending().await
    }

    fn next_deadline(
        &self,
        id: u64,
        started: Instant,
        patience: Patience,
    ) -> Result<Instant, Fault> {
        let quiet_end = after(self.pending.lock().renewed(id).unwrap_or(started), patience.quiet);
        let total_end = after(started, patience.total);
        match Instant::now() {
            now if now >= quiet_end => {
                Err(Fault::Timeout { setting: "timeout", limit: patience.quiet })
            }
            now if now >= total_end => {
                Err(Fault::Timeout { setting: "max_timeout", limit: patience.total })
            }
            _ => Ok(quiet_end.min(total_end)),
        }
    }

    pub fn notify(&self, method: &str, params: &Object) {
        self.post(Message::encode_request(None, method, params));
    }

    /// Sends without waiting. If that fails, the connection's next request will say why.
    fn post(&self, message: Rope) {
        if let Link::Stdio(input) = &self.link {
            let _ = input.send(message);
        } else {
            let posting = self.posts.token();
            self.errand(async move |peer| {
                drop((timeout(POST_TIMEOUT, peer.link.send(message)).await, posting))
            });
        }
    }

    /// Runs `work` in the background while the connection lasts, and says whether there was room.
    fn errand<F>(&self, work: impl FnOnce(Arc<Self>) -> F) -> bool
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let (Some(peer), Ok(room), Ok(runtime)) = (
            self.me.upgrade(),
            self.errands.clone().try_acquire_owned(),
            tokio::runtime::Handle::try_current(),
        ) else {
            return false;
        };
        let work = self.ended.clone().run_until_cancelled_owned(work(peer));
        runtime.spawn(async move { (work.await, drop(room)) }.instrument(self.span.clone()));
        true
    }

    /// Waits for the connection to end, and says why it did.
    pub async fn closed(&self) -> Fault {
        self.ended.cancelled().await;
        self.pending.lock().closed().unwrap_or(Fault::SessionGone)
    }

    fn hear(&self) {
        // Reading first spares the calls on other cores a write to memory that they share.
        if !self.heard.load(Ordering::Relaxed) {
            self.heard.store(true, Ordering::Relaxed);
        }
    }

    pub fn mark_all_stale(&self) {
        self.stale.iter().for_each(Notify::notify_one);
    }

    fn settle(&self, id: u64, answer: Result<Reply, Fault>) {
        let mut pending = self.pending.lock();
        let answer = answer.and_then(|reply| pending.charge(id, reply, &self.unread));
        let waker = pending.settle(id, answer);
        drop(pending);
        waker.into_iter().for_each(Waker::wake);
    }

    fn end(&self, cause: Fault) {
        let mut pending = self.pending.lock();
        pending.close(cause.clone());
        let wakers = match cause {
            // Each POST learns for itself whether it was refused, or is still being served.
            Fault::SessionGone if self.link.transport() == Transport::Http => Vec::new(),
            Fault::SessionGone => pending.fail_all(&Fault::Lost("its session ended".into())),
            cause => pending.fail_all(&cause),
        };
        drop(pending);
        self.ended.cancel();
        wakers.into_iter().for_each(Waker::wake);
    }
}

fn after(start: Instant, wait: Duration) -> Instant {
    const FAR: Duration = Duration::from_hours(24 * 365);
    start + wait.min(FAR)
}

/// A request's place among the pending. Dropped before the request is over, it cancels it.
struct Ticket<'a> {
    peer: &'a Peer,
    id: u64,
    request: &'a Request<'a>,
    is_over: bool,
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        let Self { peer, id, request, is_over } = *self;
        let mut pending = peer.pending.lock();
        if !is_over {
            pending.abandon(id);
        }
        let had_questions = pending.remove(id);
        drop(pending);
        let is_opening = matches!(request.method(), method::INITIALIZE | method::DISCOVER);
        let hanging_up_cancels =
            request.era() == Era::Stateless && peer.link.transport() == Transport::Http;
        if !is_over && !is_opening && !hanging_up_cancels {
            peer.notify(method::CANCELLED, &Object::new().with("requestId", id));
        }
        if had_questions {
            peer.refuse_orphaned_questions();
        }
    }
}
