//! The sessions in use. One that is not here is opened again from its id, so one that is never closed
//! costs nothing.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use dashmap::DashMap;
use wire::User;

use super::session::{Opening, Session};
use crate::{Gateway, sessions::Records};

/// In sweeps, which are a second apart.
const FORGET_AFTER: u32 = 60;
/// For a session with subscriptions, which its servers would have to be asked for again.
const FORGET_RECORD_AFTER: u32 = 6 * 60 * 60;

#[derive(Default)]
pub struct Sessions {
    opened: DashMap<Box<[u8]>, Arc<Session>, foldhash::fast::RandomState>,
}

impl Sessions {
    /// Another user's session is as unknown as one that never was.
    pub fn find(&self, gateway: &Gateway, user: &User, token: &[u8]) -> Option<Arc<Session>> {
        let session = match self.opened.get(token).map(|session| session.clone()) {
            Some(session) => session,
            None => {
                let opening = Opening::open(&gateway.sealer, user, token)?;
                let revive = || {
                    let session = Session::new(user.clone(), opening);
                    session.activity().is_stored = true;
                    session.recall(&gateway.sessions);
                    session
                };
                self.opened.entry(token.into()).or_insert_with(revive).clone()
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

    /// Applies what other replicas have stored of these sessions.
    pub fn refresh(&self, records: &Records, ids: &HashSet<u128>) {
        for session in self.opened.iter().filter(|it| ids.contains(&it.client.id)) {
            session.recall(records);
        }
    }

    pub fn sweep(&self, idle_per_user: usize) {
        self.opened.retain(|_, session| {
            let in_use = Arc::strong_count(session) > 1;
            let mut activity = session.activity();
            activity.idle = if in_use { 0 } else { activity.idle + 1 };
            if activity.tenure.take_if(|tenure| tenure.is_cancelled()).is_some() {
                activity.watches.clear();
                activity.is_restored = false;
            }
            let has_record = !activity.watches.is_empty();
            activity.idle < if has_record { FORGET_RECORD_AFTER } else { FORGET_AFTER }
        });
        if self.opened.len() > idle_per_user {
            self.forget_surplus(idle_per_user);
        }
    }

    /// The longest idle go first. Subscriptions have their own limit.
    fn forget_surplus(&self, idle_per_user: usize) {
        let mut by_user = HashMap::<_, Vec<_>>::new();
        for session in self.opened.iter() {
            let activity = session.activity();
            if activity.idle > 0 && activity.watches.is_empty() {
                let rank = activity.idle;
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

#[cfg(test)]
mod tests {
    use wire::{Object, Revision};

    use super::*;

    #[test]
    fn only_a_users_longest_idle_surplus_is_forgotten() {
        let (sessions, busy) = (Sessions::default(), b"ann's busy".as_slice());
        let open = |user, token: &[u8]| {
            let opening = Opening::negotiate(&Object::new(), Revision::LATEST_HANDSHAKE);
            sessions.opened.insert(token.into(), Session::new(User::new(user), opening));
        };
        open("ann", busy);
        let _in_use = sessions.opened.get(busy).unwrap().clone();
        for (user, token) in [("bob", "bob's"), ("ann", "ann's old"), ("ann", "ann's new")] {
            open(user, token.as_bytes());
            sessions.sweep(1);
        }
        let kept = HashSet::from_iter(sessions.opened.iter().map(|it| it.key().to_vec()));
        assert_eq!(kept, HashSet::from([busy.into(), "bob's".into(), "ann's new".into()]));
    }
}
