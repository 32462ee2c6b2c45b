//! Carries out a server's course: starts and drains its runs, and tells of what changes.

use std::{sync::Arc, time::SystemTime};

use futures_util::future::join_all;
use parking_lot::{Mutex, RwLock};
use tokio::{
    sync::watch,
    time::{Instant, sleep_until},
};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};
use wire::User;

use super::{
    course::{Course, Step},
    pool::{Changed, Pool},
    run::{Run, Spec},
    slot::Slot,
    subscription::Interests,
    supervisor,
};
use crate::{Desired, LastError, Notice, NoticeKind, State, Status, transport::stdio::Tail};

pub(super) struct Keeper {
    pub name: Arc<str>,
    /// Whatever alters the status goes through [`change`](Self::change).
    pub inner: RwLock<Inner>,
    pub interests: Mutex<Interests>,
    pub stderr: Arc<Tail>,
    pub stopped: CancellationToken,
    is_settled: watch::Sender<bool>,
}

pub(super) struct Inner {
    pub pool: Pool,
    pub course: Course,
    /// Takes another look when an outage has become a long one.
    alarm: Option<AbortOnDropHandle<()>>,
}

impl Keeper {
    pub fn new(spec: Spec, desired: Desired) -> Arc<Self> {
        let course = Course::new(spec, desired);
        Arc::new(Self {
            name: course.spec.config.name.as_str().into(),
            is_settled: watch::Sender::new(course.shown().is_settled),
            inner: RwLock::new(Inner { pool: Pool::default(), course, alarm: None }),
            interests: Mutex::default(),
            stderr: Tail::journal(),
            stopped: CancellationToken::new(),
        })
    }

    pub fn steer(self: &Arc<Self>, spec: Spec, desired: Desired) {
        self.advance(|course| {
            // The same variable on another line restarts nothing, but the error names the line.
            if let (Err(_), Err(unset), Some(error)) =
                (&course.spec.config.launch, &spec.config.launch, &mut course.last_error)
            {
                error.message = unset.to_string();
            }
            (course.spec, course.desired) = (spec, desired);
        });
    }

    pub fn restart(self: &Arc<Self>) {
        self.advance(|course| course.wants_restart = true);
    }

    pub async fn stop(self: &Arc<Self>) {
        self.stopped.cancel();
        self.advance(|_| {});
        self.settled().await;
    }

    pub async fn settled(&self) {
        let _ = self.is_settled.subscribe().wait_for(|is_settled| *is_settled).await;
    }

    pub fn status(&self) -> Status {
        let Inner { pool, course, .. } = &*self.inner.read();
        let shown = course.shown();
        Status {
            state: shown.state,
            desired: shown.desired,
            applied: shown.applied,
            pending: shown.pending,
            transport: pool.base.as_ref().map(|offer| offer.transport),
            revision: pool.base.as_ref().map(|offer| offer.revision),
            connections: shown.connections,
            calls: pool.slots().map(|slot| slot.calls()).sum(),
            last_error: course.last_error.clone(),
            started_at: course.started.map(|(at, _)| at),
            changed_at: course.changed_at,
            time_to_start: course.started.map(|(_, took)| took),
        }
    }

    /// Edits the course, and takes the step that it then calls for.
    fn advance(self: &Arc<Self>, edit: impl FnOnce(&mut Course)) {
        self.change(|Inner { pool, course, .. }| {
            edit(course);
            if self.stopped.is_cancelled() {
                course.desired = Desired::Disabled;
            }
            match course.next() {
                Some(Step::Start(run)) => self.start(pool, course, &run),
                Some(Step::Drain(run)) => return self.drain(pool, run),
                None => {}
            }
            Changed::new()
        });
    }

    fn start(self: &Arc<Self>, pool: &mut Pool, course: &mut Course, run: &Arc<Run>) {
        pool.is_shared = false;
        if let Err(unset) = &run.spec.config.launch {
            let (message, stderr) = (unset.to_string(), String::new());
            course.last_error = Some(LastError { message, stderr, at: SystemTime::now() });
            return course.went_down(State::Failed);
        }
        pool.remembers = run.spec.config.needs_own_account();
        pool.forget_other_origins(&run.spec.config.origin());
        if pool.remembers {
            // Nothing can be known of it until someone connects, and nothing known before holds.
            pool.base = None;
            course.came_up(None);
        }
        self.boot(pool, run);
        let renewing = self.clone().renew_subscriptions();
        run.tasks.spawn(run.closing.clone().run_until_cancelled_owned(renewing));
    }

    /// Starts a connection that is nobody's, unless there is one.
    pub fn boot(self: &Arc<Self>, pool: &mut Pool, run: &Arc<Run>) {
        if pool.boot.is_none() && !run.spec.config.needs_own_account() {
            let slot = Slot::new(None, run.clone(), self.stopped.child_token());
            supervisor::spawn(self, pool.boot.insert(slot).clone());
        }
    }

    fn drain(self: &Arc<Self>, pool: &mut Pool, run: Arc<Run>) -> Changed {
        run.closing.cancel();
        let changed = pool.vacate();
        let (keeper, slots) = (self.clone(), pool.draining.clone());
        tokio::spawn(async move {
            join_all(slots.iter().map(|slot| slot.retire_after_calls())).await;
            run.tasks.close();
            run.tasks.wait().await;
            keeper.inner.write().pool.draining.clear();
            keeper.advance(Course::drained);
        });
        changed
    }

    /// Makes a change under the lock, and then tells of all that follows from it.
    pub fn change(self: &Arc<Self>, edit: impl FnOnce(&mut Inner) -> Changed) {
        let mut inner = self.inner.write();
        let before = inner.course.shown();
        let known_error = inner.course.last_error.as_ref().map(|error| error.message.clone());
        let mut changed = edit(&mut inner);

        let Inner { pool, course, alarm } = &mut *inner;
        course.show(pool.slots().filter(|slot| slot.is_working()).count());
        let (shown, error) = (course.shown(), course.last_error.clone());
        *alarm = course.unlisted_at().filter(|_| shown.is_listed).map(|at| self.alarm(at));
        if !shown.is_settled {
            self.is_settled.send_replace(false);
        }
        drop(inner);

        if shown.state != before.state && !self.stopped.is_cancelled() {
            self.log(shown.state, error.as_ref().filter(|_| shown.pending.is_none()));
        }
        if shown.is_listed != before.is_listed && !changed.contains(&None) {
            changed.push(None);
        }
        changed.into_iter().for_each(|user| self.notice(user, NoticeKind::OfferChanged));
        if shown != before || error.map(|error| error.message) != known_error {
            self.notice(None, NoticeKind::StatusChanged);
        }
        // Only now, so that whoever waited finds the catalogue up to date.
        let inner = self.inner.read();
        if shown.is_settled && inner.course.shown().is_settled {
            self.is_settled.send_replace(true);
        }
    }

    fn alarm(self: &Arc<Self>, at: Instant) -> AbortOnDropHandle<()> {
        let keeper = Arc::downgrade(self);
        AbortOnDropHandle::new(tokio::spawn(async move {
            sleep_until(at).await;
            keeper.upgrade().inspect(|keeper| keeper.change(|_| Changed::new()));
        }))
    }

    fn log(&self, state: State, error: Option<&LastError>) {
        let (server, name) = (&*self.name, state.as_str());
        match error.filter(|_| state.is_down() || state == State::Restarting) {
            Some(LastError { message, stderr, .. }) => {
                tracing::warn!(parent: None, server, state = name, cause = message, stderr, "the server is now {name}");
            }
            None => tracing::info!(parent: None, server, state = name, "the server is now {name}"),
        }
    }

    pub fn notice(&self, user: Option<User>, kind: NoticeKind) {
        let settings = self.inner.read().course.spec.settings.clone();
        (settings.notices)(Notice { server: self.name.clone(), user, kind });
    }
}
