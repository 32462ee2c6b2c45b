//! Waits for a task's end on a caller's behalf, and puts its questions to that caller.

use std::{collections::HashMap, time::Duration};

use futures_util::{
    StreamExt,
    future::{AbortHandle, abortable},
    stream::FuturesUnordered,
};
use tokio::time::{sleep, timeout};
use wire::{
    Json, Object, Reply, RpcError,
    call::{
        Events, Failure, FailureKind, Outcome, Ran,
        task::{Taking, Task},
    },
    code, method,
};

use super::remote::{Remote, SHORTEST_POLL, poll_interval};

/// A task outlasts a short outage, so this many polls in a row may fail.
const FAILED_POLLS: u32 = 4;
const RETRY_AFTER: Duration = Duration::from_millis(500);

/// Cancels the task when dropped.
struct Abandon(Option<Remote>);

impl Drop for Abandon {
    fn drop(&mut self) {
        if let Some(remote) = self.0.take()
            && tokio::runtime::Handle::try_current().is_ok()
        {
            remote.gateway.calls.clone().spawn(async move { remote.cancel().await });
        }
    }
}

impl Remote {
    /// For a caller that knows nothing of the task, which therefore ends with the call.
    pub async fn drive(self, events: &Events) -> Outcome {
        let mut abandon = Abandon(Some(self.clone()));
        match self.wait(events).await {
            Ok(task) => {
                abandon.0 = None;
                let cancelled = || self.failure(FailureKind::Unavailable, "cancelled the task");
                task.end.unwrap_or_else(cancelled)
            }
            // That a poll did not run says nothing about the call.
            Err(Outcome::Failed(failure)) => Failure { ran: Ran::Maybe, ..failure }.into(),
            Err(_) => self.failure(FailureKind::Unavailable, "lost track of the task"),
        }
    }

    /// Returns the task once it has ended.
    pub async fn wait(&self, events: &Events) -> Result<Task, Outcome> {
        let limit = self.server.config().max_timeout;
        timeout(limit, self.follow(events)).await.unwrap_or_else(|_| {
            let what = format!("used up its max_timeout of {limit:?} on the task");
            Err(self.failure(FailureKind::Timeout, &what))
        })
    }

    async fn follow(&self, events: &Events) -> Result<Task, Outcome> {
        let mut hold = self.hold(Some(events.clone())).await;
        // A key stays while the server lists it, which may be a little past its answer.
        let mut asked = HashMap::<String, AbortHandle>::new();
        let mut replies = FuturesUnordered::new();
        loop {
            let task = self.look_patiently().await?;
            if task.status.has_ended() {
                return Ok(task);
            }
            for (_, withdrawn) in asked.extract_if(|key, _| !task.questions.contains(key)) {
                withdrawn.abort();
            }
            for (key, request) in task.questions.iter() {
                if !asked.contains_key(key) {
                    let (reply, handle) = abortable(self.ask(key.into(), request, events));
                    asked.insert(key.into(), handle);
                    replies.push(reply);
                }
            }
            let news = async {
                match &mut hold {
                    Some(hold) => hold.news().await,
                    None => std::future::pending().await,
                }
            };
            tokio::select! {
                biased;
                Some(reply) = replies.next() => {
                    if let Ok((key, reply)) = reply {
                        let one = |value: Object| [(&key, value.into())].into_iter().collect();
                        match reply {
                            Ok(answer) => self.update(one(answer), Object::new()).await?,
                            Err(refusal) => self.update(Object::new(), one(refusal.0)).await?,
                        }
                    }
                }
                _ = timeout(poll_interval(&task), news) => {}
            }
            sleep(SHORTEST_POLL).await;
        }
    }

    async fn look_patiently(&self) -> Result<Task, Outcome> {
        for attempt in 0..FAILED_POLLS {
            match self.look(Taking::Welcome).await {
                Err(Outcome::Failed(Failure {
                    kind: FailureKind::Unavailable | FailureKind::Busy,
                    ..
                })) => {
                    sleep(RETRY_AFTER * (1 << attempt)).await;
                }
                seen => return seen,
            }
        }
        self.look(Taking::Welcome).await
    }

    fn ask(
        &self,
        key: String,
        request: Json,
        events: &Events,
    ) -> impl Future<Output = (String, Reply)> + use<> {
        let reply = question(&request).map(|(method, params)| events.ask(method, params));
        let limit = self.gateway.config().limits.question_timeout;
        async move {
            let unanswered = || {
                RpcError::new(code::INTERNAL_ERROR, "no answer came within limits.question_timeout")
            };
            let reply = match reply {
                Some(reply) => timeout(limit, reply).await.unwrap_or_else(|_| Err(unanswered())),
                None => Err(RpcError::new(code::METHOD_NOT_FOUND, "it is not a question")),
            };
            (key, reply)
        }
    }

    fn failure(&self, kind: FailureKind, what: &str) -> Outcome {
        let cause = format!("The server {:?} {what} of {:?}", self.ticket.server, self.ticket.tool);
        Failure::new(kind, Ran::Maybe, cause).into()
    }
}

/// The method and params of one of a task's questions.
pub fn question(request: &Json) -> Option<(&'static str, Object)> {
    let request = request.object()?;
    let asked = request.str("method")?;
    let method = [method::ELICIT, method::SAMPLE, method::LIST_ROOTS]
        .into_iter()
        .find(|known| *known == asked)?;
    Some((method, request.object("params").unwrap_or_default()))
}
