//! A value that changes, as server-sent events.

use std::{marker::PhantomData, sync::Arc, time::Duration};

use axum::response::{
    IntoResponse, Response, Sse,
    sse::{Event, KeepAlive},
};
use futures_util::stream;
use gateway::Gateway;
use serde::Serialize;
use tokio::{
    sync::watch,
    time::{sleep, timeout},
};

use crate::access::User;

/// Changes within this time make one event.
const COALESCE: Duration = Duration::from_millis(100);
/// A credential can also lapse with no change to signal it.
const RECHECK_EVERY: Duration = Duration::from_secs(5);

/// A stream in which each event is a `T`.
pub struct Events<T>(Response, PhantomData<fn() -> T>);

impl<T> IntoResponse for Events<T> {
    fn into_response(self) -> Response {
        self.0
    }
}

/// Sends the whole value now, and again whenever it differs, so a slow reader skips values and
/// nothing queues. Ends when the gateway stops or the user's credential no longer holds.
pub fn follow<T: Serialize + PartialEq + Send + 'static>(
    gateway: Arc<Gateway>,
    user: User,
    mut changes: watch::Receiver<()>,
    read: fn(&Gateway, &User) -> T,
) -> Events<T> {
    changes.mark_changed();
    let follower = Follower { gateway, user, changes, read, sent: None };
    let events = stream::unfold(follower, async |mut follower| {
        let gateway = follower.gateway.clone();
        let event = tokio::select! {
            () = gateway.stopping() => return None,
            value = follower.next() => Event::default().json_data(value?),
        };
        Some((event, follower))
    });
    // The header keeps nginx from holding events back.
    let stream = ([("x-accel-buffering", "no")], Sse::new(events).keep_alive(KeepAlive::new()));
    Events(stream.into_response(), PhantomData)
}

struct Follower<T> {
    gateway: Arc<Gateway>,
    user: User,
    changes: watch::Receiver<()>,
    read: fn(&Gateway, &User) -> T,
    sent: Option<T>,
}

impl<T: PartialEq> Follower<T> {
    async fn next(&mut self) -> Option<&T> {
        loop {
            let signal = timeout(RECHECK_EVERY, self.changes.changed()).await.ok();
            let has_changed = signal.transpose().ok()?.is_some();
            if has_changed && self.sent.is_some() {
                sleep(COALESCE).await;
                self.changes.mark_unchanged();
            }
            let value = has_changed.then(|| (self.read)(&self.gateway, &self.user));
            // After reading, so that nothing from after a revocation is sent.
            if !self.user.is_current(&self.gateway) {
                return None;
            }
            if value.is_some() && value != self.sent {
                self.sent = value;
                return self.sent.as_ref();
            }
        }
    }
}
