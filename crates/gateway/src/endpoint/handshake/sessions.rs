//! The sessions in use. One that is not here is opened again from its id, so one that is never closed
//! costs nothing.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    sync::Arc,
};

use auth::Sealer;
use dashmap::DashMap;
use parking_lot::Mutex;
use wire::User;

use super::session::{Opening, Session};

/// In sweeps, which are a second apart.
const FORGET_AFTER: u32 = 60;
/// For a session with a log level or subscriptions, which its id cannot bring back.
const FORGET_RECORD_AFTER: u32 = 6 * 60 * 60;
const TOMBSTONES: usize = 100_000;

#[derive(Default)]
pub struct Sessions {
    opened: DashMap<Box<[u8]>, Arc<Session>, foldhash::fast::RandomState>,
    ended: Mutex<Tombstones>,
}

#[derive(Default)]
struct Tombstones {
    ids: HashSet<u128>,
    oldest_first: VecDeque<u128>,
}

impl Sessions {
    /// Another user's session is as unknown as one that never was.
    pub fn find(&self, sealer: &Sealer, user: &User, token: &[u8]) -> Option<Arc<Session>> {
        let session = match self.opened.get(token).map(|session| session.clone()) {
            Some(session) => session,
            None => {
                let opening = Opening::open(sealer, user, token)?;
                self.opened
                    .entry(token.into())
                    .or_insert_with(|| self.revive(user, opening))
                    .clone()
            }
        };
        let mut activity = session.activity();
        let is_usable = session.user == *user && !activity.ended;
        if is_usable {
            activity.idle = 0;
        }
        drop(activity);
        is_usable.then_some(session)
    }

    fn revive(&self, user: &User, opening: Opening) -> Arc<Session> {
        let session = Session::new(user.clone(), opening);
        if self.ended.lock().ids.contains(&session.client.id) {
            session.end();
        }
        session
    }

    pub fn end(&self, session: &Session) {
        let mut ended = self.ended.lock();
        if ended.oldest_first.len() == TOMBSTONES
            && let Some(oldest) = ended.oldest_first.pop_front()
        {
            ended.ids.remove(&oldest);
        }
        ended.ids.insert(session.client.id);
        ended.oldest_first.push_back(session.client.id);
        drop(ended);
        session.end();
    }

    pub fn sweep(&self, idle_per_user: usize) {
        self.opened.retain(|_, session| {
            let in_use = Arc::strong_count(session) > 1;
            let mut activity = session.activity();
            activity.idle = if in_use { 0 } else { activity.idle + 1 };
            let has_record = activity.log_level.is_some() || !activity.watches.is_empty();
            activity.idle < if has_record { FORGET_RECORD_AFTER } else { FORGET_AFTER }
        });
        if self.opened.len() > idle_per_user {
            self.forget_surplus(idle_per_user);
        }
    }

    /// Those with no log level go first, then the longest idle. Subscriptions have their own limit.
    fn forget_surplus(&self, idle_per_user: usize) {
        let mut by_user = HashMap::<_, Vec<_>>::new();
        for session in self.opened.iter() {
            let activity = session.activity();
            if activity.idle > 0 && activity.watches.is_empty() {
                let rank = (activity.log_level.is_none(), activity.idle);
                by_user.entry(session.user.clone()).or_default().push((rank, session.client.id));
            }
        }
        let surplus: HashSet<_> = (by_user.into_values())
            .filter(|own| own.len() > idle_per_user)
            .flat_map(|mut own| {
                own.select_nth_unstable(idle_per_user);
                own.into_iter().skip(idle_per_user).map(|(_, id)| id)
            })
            .collect();
        if !surplus.is_empty() {
            self.opened.retain(|_, session| {
                !surplus.contains(&session.client.id)
                    || Arc::strong_count(session) > 1
                    || session.activity().idle == 0
            });
        }
    }
}
