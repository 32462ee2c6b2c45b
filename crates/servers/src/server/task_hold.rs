use std::sync::Arc;

use tokio::sync::watch;
use wire::{User, call::Events};

use super::{Server, slot::Lease};
use crate::connection::TaskInbox;

/// An interest in a task. It keeps the user's connection from idling, and ends when dropped.
pub struct TaskHold {
    id: String,
    lease: Option<Lease>,
    waiter: Option<(User, Events)>,
    inbox: Option<(Arc<TaskInbox>, watch::Receiver<()>)>,
}

impl Server {
    /// `waiter` gets the task's progress and log lines.
    pub async fn hold_task(&self, user: &User, id: &str, waiter: Option<Events>) -> TaskHold {
        let lease = self.keeper.connection(user).await.ok().map(|(call, _)| call.lease());
        let waiter = waiter.map(|events| (user.clone(), events));
        let mut hold = TaskHold { id: id.into(), lease, waiter, inbox: None };
        hold.attach();
        hold
    }
}

impl TaskHold {
    /// Waits for a sign that the task has changed. Many servers give none. Safe to cancel.
    pub async fn news(&mut self) {
        self.attach();
        match &mut self.inbox {
            Some((_, news)) => drop(news.changed().await),
            None => std::future::pending().await,
        }
    }

    /// Follows the slot to its present connection.
    fn attach(&mut self) {
        let Some(Ok(connection)) = self.lease.as_ref().and_then(|lease| lease.connection()) else {
            return;
        };
        let inbox = connection.task_inbox(&self.id);
        if self.inbox.as_ref().is_some_and(|(known, _)| Arc::ptr_eq(known, &inbox)) {
            return;
        }
        if self.waiter.is_some() {
            inbox.waiter.lock().clone_from(&self.waiter);
        }
        let news = inbox.news.subscribe();
        self.inbox = Some((inbox, news));
    }
}
