//! What a server sends unasked about its tasks. It names the task, so nothing is guessed: it waits
//! in that task's inbox for whoever may ask about that task.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use tokio::sync::{oneshot, watch};
use wire::{
    Json, Object, Reply, RpcError, User,
    call::{Call, Events, Question, task},
    code, meta, method, tasks,
};

use super::{Patience, Peer, inbound::too_many};
use crate::connection::request::Request;

const OPEN_QUESTIONS: usize = 64;

#[derive(Default)]
pub(super) struct TaskInboxes(Mutex<HashMap<String, Weak<TaskInbox>>>);

/// Lasts while someone holds the task, a question is open, or its result is awaited.
#[derive(Default)]
pub(crate) struct TaskInbox {
    /// Signalled when the task may have changed.
    pub news: watch::Sender<()>,
    /// The call that waits for the task's end, and gets its progress and log lines.
    pub waiter: Mutex<Option<(User, Events)>>,
    questions: Mutex<Vec<(String, Question)>>,
    result: Mutex<Awaited>,
}

#[derive(Default)]
enum Awaited {
    #[default]
    No,
    Pending,
    Arrived(Object),
}

impl TaskInboxes {
    fn find(&self, id: &str) -> Option<Arc<TaskInbox>> {
        self.0.lock().get(id)?.upgrade()
    }
}

impl TaskInbox {
    pub fn questions(&self) -> Object {
        let mut questions = self.questions.lock();
        questions.retain(|(_, question)| !question.answer.is_closed());
        let request =
            |it: &Question| Object::new().with("method", it.method).with("params", &it.params);
        questions.iter().map(|(key, question)| (key, request(question).into())).collect()
    }

    pub fn answer(&self, key: &str, reply: Reply) {
        let answered = self.questions.lock().extract_if(.., |(open, _)| open == key).next();
        if let Some((_, question)) = answered {
            let _ = question.answer.send(reply);
        }
    }

    pub fn take_result(&self) -> Option<Object> {
        match std::mem::take(&mut *self.result.lock()) {
            Awaited::Arrived(result) => Some(result),
            _ => None,
        }
    }
}

impl Peer {
    pub fn task_inbox(&self, id: &str) -> Arc<TaskInbox> {
        let mut by_id = self.tasks.0.lock();
        if let Some(inbox) = by_id.get(id).and_then(Weak::upgrade) {
            return inbox;
        }
        if by_id.len() == by_id.capacity() {
            by_id.retain(|_, inbox| inbox.strong_count() > 0);
        }
        let inbox = Arc::default();
        by_id.insert(id.into(), Arc::downgrade(&inbox));
        inbox
    }

    /// Keeps one `tasks/result` open, since servers hold a task's questions back until there is one.
    pub fn await_task_result(&self, id: &str, patience: Patience) {
        let inbox = self.task_inbox(id);
        let mut awaited = inbox.result.lock();
        if !matches!(*awaited, Awaited::No) {
            return;
        }
        let call = Call::new(method::TASK_RESULT, Object::new().with(task::ID, id));
        let inbox = inbox.clone();
        let started = self.errand(async move |peer| {
            match peer.request(&Request { call: &call, stamp: None }, None, patience).await {
                Ok(Ok(result)) => {
                    *inbox.result.lock() = Awaited::Arrived(result);
                    inbox.news.send_replace(());
                }
                // The next poll shows whether the task failed, or only this request.
                _ => *inbox.result.lock() = Awaited::No,
            }
        });
        if started {
            *awaited = Awaited::Pending;
        }
    }

    /// Takes a notification that is about a task, and gives back any other.
    pub(super) fn task_notification(&self, method: &str, mut params: Object) -> Option<Object> {
        if matches!(method, method::TASK_STATUS | method::TASK_CHANGED) {
            self.tasks.find(&params.str(task::ID)?)?.news.send_replace(());
            return None;
        }
        let is_note = matches!(method, method::PROGRESS | method::LOG);
        let Some(id) = tasks::related(&params).filter(|_| is_note) else { return Some(params) };
        meta::strip(&mut params);
        match (self.tasks.find(&id).and_then(|inbox| inbox.waiter.lock().clone()), method) {
            (Some((user, _)), _) if !self.has_room_for(&user, &mut params) => {}
            (Some((_, waiter)), method::LOG) => waiter.log(params),
            (Some((_, waiter)), _) => waiter.progress(params),
            (None, method::LOG) => (self.listener)(method.into(), params),
            // Its token says whose it is.
            (None, _) => return Some(params),
        }
        None
    }

    /// The question may overtake the response that creates its task, so the task need not be known.
    pub(super) fn ask_in_task(
        &self,
        task: String,
        id: &Json,
        method: &'static str,
        mut params: Object,
    ) -> Result<(), RpcError> {
        let inbox = self.task_inbox(&task);
        if inbox.questions().len() >= OPEN_QUESTIONS {
            return Err(too_many(method));
        }
        meta::strip(&mut params);
        self.await_answer(id, method, Vec::new(), || {
            let (answer, answered) = oneshot::channel();
            // Random, since a key must not recur in a task's life, which may span restarts.
            let key = format!("question-{:016x}", fastrand::u64(..));
            inbox.questions.lock().push((key, Question { method, params, answer }));
            inbox.news.send_replace(());
            async move {
                let reply = answered.await;
                inbox.news.send_replace(());
                let mut answer =
                    reply.map_err(|lost| RpcError::new(code::INTERNAL_ERROR, lost))??;
                tasks::relate(&mut answer, &task);
                Ok(answer)
            }
        })
    }
}
