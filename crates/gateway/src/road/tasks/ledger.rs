//! Each user's tasks as they were last seen. It serves lists and notifications; an id works without it.

use std::{collections::HashMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{sync::watch, time::Instant};
use wire::{
    User,
    call::{Client, Outcome, task::Task},
};

use super::Ticket;

/// The longest that a task is remembered, and keeps a connection from idling.
const LONGEST_LIFE: Duration = Duration::from_hours(24);
const TASKS_PER_USER: usize = 1000;
const KEPT_BYTES_PER_USER: usize = 256 << 20;

#[derive(Default)]
pub struct Ledger(Mutex<HashMap<User, Vec<Arc<Record>>>>);

pub struct Record {
    pub ticket: Ticket,
    /// The app that started the task, or that first asked about it after a restart.
    pub client: Arc<Client>,
    /// The outcome of a call that its server answered at once.
    pub kept: Option<Outcome>,
    pub sight: watch::Sender<Sight>,
    since: Instant,
}

pub struct Sight {
    pub task: Task,
    /// Whether a client has had its end.
    pub is_collected: bool,
    pub is_forgotten: bool,
}

impl Record {
    pub fn new(
        ticket: Ticket,
        client: Arc<Client>,
        task: &Task,
        kept: Option<Outcome>,
    ) -> Arc<Self> {
        let sight = Sight { task: task.summary(), is_collected: false, is_forgotten: false };
        Arc::new(Self {
            ticket,
            client,
            kept,
            sight: watch::Sender::new(sight),
            since: Instant::now(),
        })
    }

    pub fn task(&self) -> Task {
        self.sight.borrow().task.clone()
    }

    pub fn expiry(&self) -> Instant {
        self.since + self.sight.borrow().task.ttl.unwrap_or(LONGEST_LIFE).min(LONGEST_LIFE)
    }

    /// Says whether this is news. An end is final, whatever a slower poll reports.
    pub fn see(&self, now: &Task) -> bool {
        let mut is_news = false;
        self.sight.send_modify(|Sight { task, .. }| {
            if !task.status.has_ended() {
                is_news = task.status != now.status
                    || task.rest.raw("statusMessage") != now.rest.raw("statusMessage")
                    || !task.questions.keys().eq(now.questions.keys());
                *task = now.summary();
            }
        });
        is_news
    }

    pub fn collect(&self) {
        self.sight.send_modify(|sight| sight.is_collected = true);
    }

    pub fn forget(&self) {
        self.sight.send_modify(|sight| sight.is_forgotten = true);
    }

    fn kept_bytes(&self) -> usize {
        if let Some(Outcome::Result(result)) = &self.kept { result.size() } else { 0 }
    }
}

impl Ledger {
    /// Oldest first.
    pub fn of(&self, user: &User) -> Vec<Arc<Record>> {
        self.0.lock().get(user).cloned().unwrap_or_default()
    }

    pub fn find(&self, user: &User, id: &str) -> Option<Arc<Record>> {
        self.0.lock().get(user)?.iter().find(|record| record.ticket.id == id).cloned()
    }

    /// Says whether the task was new. Past a limit the oldest gives way, one that was collected first.
    pub(super) fn add(&self, user: &User, record: &Arc<Record>) -> bool {
        let mut all = self.0.lock();
        let own = all.entry(user.clone()).or_default();
        if own.iter().any(|known| known.ticket.id == record.ticket.id) {
            return false;
        }
        loop {
            let bytes: usize = own.iter().chain([record]).map(|it| it.kept_bytes()).sum();
            let is_full = own.len() >= TASKS_PER_USER;
            let spare = (own.iter().enumerate())
                .filter(|(_, it)| is_full || (bytes > KEPT_BYTES_PER_USER && it.kept_bytes() > 0))
                .min_by_key(|(_, it)| !it.sight.borrow().is_collected);
            let Some((index, _)) = spare else { break };
            own.remove(index).forget();
        }
        own.push(record.clone());
        true
    }

    pub(super) fn remove(&self, user: &User, record: &Arc<Record>) {
        let mut all = self.0.lock();
        let Some(own) = all.get_mut(user) else { return };
        own.retain(|known| !Arc::ptr_eq(known, record));
        if own.is_empty() {
            all.remove(user);
        }
    }
}

#[cfg(test)]
mod tests {
    use auth::Sealer;
    use wire::{Era, Object, tasks};

    use super::*;

    #[test]
    fn at_the_limit_a_collected_task_gives_way_before_an_older_one() {
        let (ledger, user, sealer) = (Ledger::default(), User::new("ann"), Sealer::new(b"secret"));
        let task = Object::new().with("taskId", "1").with("status", "working");
        let task = tasks::read(Era::Stateless, task).unwrap();
        let add = |_| {
            let ticket = Ticket::issue(&sealer, &user, "server", "tool", Some(&task));
            let record = Record::new(ticket, Arc::default(), &task, None);
            assert!(ledger.add(&user, &record));
            record
        };
        let records: Vec<_> = (0..TASKS_PER_USER).map(add).collect();
        records[5].collect();
        add(0);

        assert_eq!(ledger.of(&user).len(), TASKS_PER_USER);
        assert!(ledger.find(&user, &records[0].ticket.id).is_some());
        assert!(ledger.find(&user, &records[5].ticket.id).is_none());
        assert!(records[5].sight.borrow().is_forgotten);
    }
}
