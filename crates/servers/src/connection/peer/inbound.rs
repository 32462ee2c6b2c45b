//! What a server sends unasked: notifications, pings and questions.

use std::sync::{Arc, atomic::Ordering};

use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use wire::{
    Account, Json, ListKind, Message, Object, Reply, RpcError, User, code, meta, method, sampling,
};

use super::Peer;
use crate::{
    connection::relay::Handling,
    fault::Fault,
    transport::{Inbox, our_id},
};

pub(super) struct OpenQuestion {
    /// The calls that it may belong to; none if it is a task's.
    calls: Vec<u64>,
    withdrawn: CancellationToken,
}

pub(super) fn too_many(question: &str) -> RpcError {
    RpcError::new(code::INTERNAL_ERROR, format!("cannot relay {question}: too many are open"))
}

impl Inbox for Peer {
    fn skip(&self, output: &[u8]) {
        self.strays.log(output, &self.stderr);
    }

    fn receive(&self, message: Message, stream: Option<u64>) {
        self.hear();
        match message {
            Message::Response { id, reply } => match our_id(&id) {
                Some(id) => self.settle(id, Ok(reply)),
                None => {
                    let error = reply.err().map(|error| self.stderr.hide(&error.to_string()));
                    tracing::debug!(?error, "skipped a reply to no request");
                }
            },
            Message::Notification { method, params } => self.notification(method, params, stream),
            Message::Request { id, method, params } => {
                if let Some(reply) = self.answer(&id, &method, params, stream) {
                    self.post(Message::encode_response(&id, &reply));
                }
            }
        }
    }

    fn reject(&self, id: u64, fault: Fault) {
        self.settle(id, Err(fault));
    }

    fn refuse(&self, id: &Json, fault: &Fault) {
        let text = format!("the gateway dropped the request: the server {fault}");
        self.post(Message::encode_response(id, &Err(RpcError::new(code::INTERNAL_ERROR, text))));
    }

    fn close(&self, fault: Fault) {
        self.end(fault);
    }

    fn account(&self) -> &Arc<Account> {
        &self.account
    }
}

impl Peer {
    fn notification(&self, method: String, params: Object, stream: Option<u64>) {
        let Some(mut params) = self.task_notification(&method, params) else { return };
        meta::strip(&mut params);
        match method.as_str() {
            method::PROGRESS => {
                let id = params.get(meta::PROGRESS_TOKEN).as_ref().and_then(our_id);
                if let Some((user, events)) = id.and_then(|id| self.pending.lock().renew(id))
                    && self.has_room_for(&user, &mut params)
                {
                    events.progress(params);
                }
            }
            method::LOG => self.log(method, params, stream),
            method::CANCELLED => self.cancelled(params.get("requestId")),
            method::LISTEN_ACKNOWLEDGED => self.acknowledged.notify_waiters(),
            _ if ListKind::ALL.iter().any(|kind| kind.changed() == method) => {
                for kind in ListKind::ALL.into_iter().filter(|kind| kind.changed() == method) {
                    self.stale[kind as usize].notify_one();
                }
            }
            _ => (self.listener)(method, params),
        }
    }

    fn log(&self, method: String, mut line: Object, stream: Option<u64>) {
        let calls = self.pending.lock().attribute(stream);
        if calls.is_empty() {
            return (self.listener)(method, line);
        }
        let mut callers = calls.iter().map(|(_, caller)| caller);
        if let Some(caller) = callers.find(|it| it.log_level.is_some_and(|min| min.admits(&line)))
            && self.has_room_for(&caller.user, &mut line)
        {
            caller.events.log(line);
        }
    }

    /// Charges a large message to the user who is to read it, who then cannot hold all of the server's share.
    pub(super) fn has_room_for(&self, user: &User, params: &mut Object) -> bool {
        params.charge_to(|| (self.unread)(user)).is_ok()
    }

    fn cancelled(&self, id: Option<Json>) {
        let Some(id) = id else { return };
        if let Some(question) = self.questions.lock().get(&id) {
            return question.withdrawn.cancel();
        }
        // This is also how a stateless server ends a listen on stdio.
        if let Some(id) = our_id(&id).filter(|id| self.pending.lock().is_listen(*id)) {
            self.settle(id, Err(Fault::Lost("it cancelled the request".into())));
        }
    }

    /// `None` if the reply will follow from a client.
    fn answer(&self, id: &Json, asked: &str, params: Object, stream: Option<u64>) -> Option<Reply> {
        if asked == method::PING {
            return Some(Ok(Object::new()));
        }
        match self.relay.handling(asked) {
            Handling::AskClient(question) => {
                let refusal = self.ask(id, question, params, stream).err()?;
                self.missed_roots.fetch_or(question == method::LIST_ROOTS, Ordering::Relaxed);
                Some(Err(refusal))
            }
            Handling::AnswerRoots => Some(Ok(self.relay.roots.clone())),
            Handling::Refuse => Some(Err(RpcError::new(
                code::METHOD_NOT_FOUND,
                format!("the gateway does not relay {asked}"),
            ))),
        }
    }

    fn ask(
        &self,
        id: &Json,
        question: &'static str,
        mut params: Object,
        stream: Option<u64>,
    ) -> Result<(), RpcError> {
        let refusal = |code, why| RpcError::new(code, format!("cannot relay {question}: {why}"));
        // No server is told that questions may run as tasks.
        params.remove("task");
        if let Some(task) = wire::tasks::related(&params) {
            return self.ask_in_task(task, id, question, params);
        }
        let calls = self.pending.lock().attribute(stream);
        let Some((_, caller)) = calls.first() else {
            return Err(refusal(code::INTERNAL_ERROR, "it belongs to no one client's call"));
        };
        meta::strip(&mut params);
        if !self.has_room_for(&caller.user, &mut params) {
            return Err(refusal(
                code::INTERNAL_ERROR,
                "its client has too much unread (limits.bytes_in_flight)",
            ));
        }
        let waiting = calls.iter().map(|(call, _)| *call).collect();
        self.await_answer(id, question, waiting, || caller.events.ask(question, params))
    }

    /// Puts a question with `ask` if there is room, and sends the server its answer.
    pub(super) fn await_answer<F: Future<Output = Reply> + Send + 'static>(
        &self,
        id: &Json,
        question: &'static str,
        waiting: Vec<u64>,
        ask: impl FnOnce() -> F,
    ) -> Result<(), RpcError> {
        let started = self.errand(|peer| {
            let (id, withdrawn) = (id.detached(), CancellationToken::new());
            let open = OpenQuestion { calls: waiting.clone(), withdrawn: withdrawn.clone() };
            self.questions.lock().insert(id.clone(), open);
            self.count_question(&waiting, 1);
            let answer = timeout(self.question_timeout, ask());
            async move {
                let reply = withdrawn.run_until_cancelled(answer).await;
                peer.questions.lock().remove(&id);
                peer.count_question(&waiting, -1);
                let reply = match (reply, peer.revision.get()) {
                    (None, _) => return,
                    (Some(Ok(Ok(result))), Some(revision)) if question == method::SAMPLE => {
                        Ok(sampling::fit_result(*revision, result))
                    }
                    (Some(Ok(reply)), _) => reply,
                    (Some(Err(_)), _) => Err(RpcError::new(
                        code::INTERNAL_ERROR,
                        "no answer came within limits.question_timeout",
                    )),
                };
                let is_miss = question == method::LIST_ROOTS && reply.is_err();
                peer.missed_roots.fetch_or(is_miss, Ordering::Relaxed);
                peer.post(Message::encode_response(&id, &reply));
            }
        });
        started.then_some(()).ok_or_else(|| too_many(question))
    }

    /// Takes back the questions whose calls have all ended, so that nobody waits on them.
    pub(super) fn refuse_orphaned_questions(&self) {
        let is_orphaned = |_: &Json, question: &mut OpenQuestion| {
            let pending = self.pending.lock();
            !question.calls.is_empty() && !question.calls.iter().any(|call| pending.contains(*call))
        };
        let orphaned: Vec<_> = self.questions.lock().extract_if(is_orphaned).collect();
        for (id, question) in orphaned {
            question.withdrawn.cancel();
            let refusal =
                RpcError::new(code::INTERNAL_ERROR, "the call that it belongs to has ended");
            self.post(Message::encode_response(&id, &Err(refusal)));
        }
    }

    fn count_question(&self, calls: &[u64], change: isize) {
        let mut pending = self.pending.lock();
        calls.iter().for_each(|call| pending.count_question(*call, change));
    }
}
