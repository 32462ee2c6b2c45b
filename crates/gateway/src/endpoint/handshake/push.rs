//! What a session hears outside its calls.

use std::sync::Arc;

use futures_util::{Stream, StreamExt, stream};
use tokio_util::sync::CancellationToken;
use wire::{Object, Rope, method};

use super::{session::Session, tasks};
use crate::{
    Caller, Gateway,
    changes::{Change, Feed},
    endpoint::exchange::notification,
};

/// Ends when the session or the gateway does, or when the session opens another.
pub fn messages(
    gateway: Arc<Gateway>,
    caller: Arc<Caller>,
    session: Arc<Session>,
) -> impl Stream<Item = Rope> {
    let replaced = CancellationToken::new();
    let listed = {
        let mut activity = session.activity();
        activity.stream = Some(replaced.clone().drop_guard());
        activity.listed
    };
    let messages = stream::unfold(
        (Feed::open(gateway.clone(), caller, listed), gateway, session),
        |(mut feed, gateway, session)| async {
            loop {
                let change = feed.next().await?;
                if let Some(message) = translate(&gateway, &session, &feed.hearer(), change) {
                    return Some((message, (feed, gateway, session)));
                }
            }
        },
    );
    messages.take_until(replaced.cancelled_owned())
}

fn translate(
    gateway: &Gateway,
    session: &Session,
    hearer: &Caller,
    change: Change,
) -> Option<Rope> {
    let note = match change {
        Change::List(kind) => return Some(notification(kind.changed(), &Object::new())),
        Change::Note(note) => note,
    };
    let activity = session.activity();
    let params = match note.method.as_str() {
        method::RESOURCE_UPDATED => {
            activity.watches.values().find_map(|watch| watch.update(&note, hearer))?
        }
        method::TASK_CHANGED => return tasks::status(gateway, session, &note.params),
        method::LOG if activity.log_level().admits(&note.params) => note.params.clone(),
        method::ELICITATION_COMPLETE if activity.was_sent_to_url(&note.params) => {
            note.params.clone()
        }
        _ => return None,
    };
    Some(notification(&note.method, &params))
}
