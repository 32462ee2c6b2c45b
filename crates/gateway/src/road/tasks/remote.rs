//! One task at its server: looking at it, answering it, and keeping an eye on it.

use std::{sync::Arc, time::Duration};

use servers::{Server, TaskHold};
use tokio::time::{sleep, sleep_until, timeout};
use wire::{
    Object, User,
    call::{
        Call, Client, Events, Outcome,
        task::{self, Status, Taking, Task},
    },
    code, method,
};

use super::{Record, Ticket};
use crate::Gateway;

const USUAL_POLL: Duration = Duration::from_secs(1);
/// However often a server asks to be polled, or says that something changed.
pub const SHORTEST_POLL: Duration = Duration::from_millis(50);
/// For a task whose user has no stream to hear of a change on.
const UNHEARD_POLL: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Remote {
    pub gateway: Arc<Gateway>,
    pub server: Arc<Server>,
    pub user: User,
    pub ticket: Ticket,
    pub client: Arc<Client>,
    pub meta: Object,
}

pub fn poll_interval(task: &Task) -> Duration {
    task.poll_interval.unwrap_or(USUAL_POLL).max(SHORTEST_POLL)
}

impl Remote {
    pub fn record(&self) -> Option<Arc<Record>> {
        self.gateway.tasks.find(&self.user, &self.ticket.id)
    }

    /// The task as it is now, under the id that clients know.
    pub async fn look(&self, taking: Taking) -> Result<Task, Outcome> {
        let unknown = || Outcome::Error(task::unknown());
        let record = self.record();
        if let Some(record) = &record {
            let task = record.task();
            if record.kept.is_some() || task.status == Status::Cancelled {
                return Ok(Task { end: record.kept.clone(), ..task });
            }
        }
        let mut task = match self.send(method::GET_TASK, Object::new(), taking).await {
            Outcome::Task(task) if self.ticket.is_for(&task) => *task,
            Outcome::Error(error) if error.code() != Some(code::INVALID_PARAMS) => {
                return Err(Outcome::Error(error));
            }
            Outcome::Failed(failure) => return Err(failure.into()),
            _ => {
                record.inspect(|record| record.forget());
                return Err(unknown());
            }
        };
        task.id.clone_from(&self.ticket.id);
        self.see(&task);
        Ok(task)
    }

    /// Notes the task's state, and tells the user's streams if it changed.
    pub fn see(&self, task: &Task) {
        if self.record().is_some_and(|record| record.see(task)) {
            let (server, about) = (self.ticket.server.as_str().into(), task.id.as_str());
            let params = Object::new().with(task::ID, about);
            self.gateway.listeners.publish(
                server,
                Some(&self.user),
                method::TASK_CHANGED.into(),
                params,
            );
        }
    }

    pub async fn update(&self, answers: Object, refusals: Object) -> Result<(), Outcome> {
        let params = Object::new().with(task::ANSWERS, answers).with(task::REFUSALS, refusals);
        acknowledged(self.send(method::UPDATE_TASK, params, Taking::Welcome).await)
    }

    pub async fn cancel(&self) -> Result<(), Outcome> {
        acknowledged(self.send(method::CANCEL_TASK, Object::new(), Taking::Welcome).await)
    }

    async fn send(&self, method: &'static str, params: Object, tasks: Taking) -> Outcome {
        let Some(id) = &self.ticket.own_id else { return Outcome::Error(task::unknown()) };
        let (client, meta) = (self.client.clone(), self.meta.clone());
        let call =
            Call { client, meta, tasks, ..Call::new(method, params.with(task::ID, id.as_str())) };
        self.server.call(&self.user, &call, &Events::ignored()).await
    }

    pub async fn hold(&self, waiter: Option<Events>) -> Option<TaskHold> {
        Some(self.server.hold_task(&self.user, self.ticket.own_id.as_ref()?, waiter).await)
    }

    /// Enters the task in the ledger until it expires, unless it is there already.
    pub async fn enter(&self, task: &Task, kept: Option<Outcome>) {
        if self.record().is_some() {
            return;
        }
        let hold = self.hold(None).await;
        let record = Record::new(self.ticket.clone(), self.client.clone(), task, kept);
        if !self.gateway.tasks.add(&self.user, &record) {
            return;
        }
        // Later polls are no part of the request's trace.
        let remote = Self { meta: Object::new(), ..self.clone() };
        tokio::spawn(async move {
            let kept = remote.keep(&record, hold);
            remote.gateway.stopping.run_until_cancelled(kept).await;
            remote.gateway.tasks.remove(&remote.user, &record);
        });
    }

    /// Holds the connection until the end has been collected. Servers need not announce changes, so
    /// this polls whenever no client does.
    async fn keep(&self, record: &Record, mut hold: Option<TaskHold>) {
        let mut sights = record.sight.subscribe();
        loop {
            let (status, interval) = {
                let sight = sights.borrow_and_update();
                if sight.is_forgotten {
                    return;
                }
                if sight.is_collected || sight.task.status == Status::Cancelled {
                    hold = None;
                }
                (sight.task.status, poll_interval(&sight.task))
            };
            let is_heard = self.gateway.listeners.has_stream(&self.user);
            // Longer than a client that polls leaves between its own polls.
            let pause = interval.saturating_mul(2);
            let pause = if is_heard { pause } else { pause.max(UNHEARD_POLL) };
            let due = async {
                match hold.as_mut().filter(|_| !status.has_ended()) {
                    Some(hold) => drop(timeout(pause, hold.news()).await),
                    None => std::future::pending().await,
                }
            };
            tokio::select! {
                () = sleep_until(record.expiry()) => return,
                _ = sights.changed() => {}
                () = due => {
                    let _ = self.look(Taking::Unaware).await;
                    sleep(SHORTEST_POLL).await;
                }
            }
        }
    }
}

fn acknowledged(outcome: Outcome) -> Result<(), Outcome> {
    if let Outcome::Result(_) = outcome { Ok(()) } else { Err(outcome) }
}
