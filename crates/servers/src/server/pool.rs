//! Which slot serves whom, and what each of them offers. No I/O.

use std::sync::Arc;

use foldhash::HashMap;
use tokio_util::sync::CancellationToken;
use wire::User;

use super::slot::Slot;
use crate::{Offer, fault::Fault};

#[derive(Default)]
pub(super) struct Pool {
    /// The slot started at boot, until a user claims it.
    pub boot: Option<Arc<Slot>>,
    /// Whether the boot slot serves everyone.
    pub is_shared: bool,
    /// What a connection offers before anyone has used it.
    pub base: Option<Arc<Offer>>,
    /// Whether a user's offer outlasts their connection, as it must where there is no base offer.
    pub remembers: bool,
    remembered: HashMap<User, Arc<Offer>>,
    /// The slots of a run that is ending.
    pub draining: Vec<Arc<Slot>>,
    /// For users whose slot was retired and may not be gone yet.
    stopping: Vec<(User, CancellationToken)>,
    users: HashMap<User, Seat>,
}

struct Seat {
    slot: Arc<Slot>,
    /// The very same `Arc` as the base offer whenever the two are equal.
    offer: Option<Arc<Offer>>,
}

/// Whose view changed: one user's, or with `None` everyone's.
pub(super) type Changed = Vec<Option<User>>;

impl Pool {
    pub fn slot_of(&self, user: &User) -> Option<&Arc<Slot>> {
        match self.is_shared {
            true => self.boot.as_ref(),
            false => self.users.get(user).map(|seat| &seat.slot),
        }
    }

    pub fn slots(&self) -> impl Iterator<Item = &Arc<Slot>> {
        self.users.values().map(|seat| &seat.slot).chain(&self.boot).chain(&self.draining)
    }

    /// Moves every slot to `draining`. The base offer stays.
    pub fn vacate(&mut self) -> Changed {
        let differing = self.users.keys().filter(|user| self.offer_for(user).is_some());
        let changed = differing.cloned().map(Some).collect();
        self.draining.extend(self.users.drain().map(|(_, seat)| seat.slot).chain(self.boot.take()));
        changed
    }

    pub fn offer_for(&self, user: &User) -> Option<Arc<Offer>> {
        let remembered = || self.remembered.get(user).filter(|_| self.remembers);
        let own = self.users.get(user).and_then(|seat| seat.offer.as_ref()).or_else(remembered);
        let own = own.filter(|_| !self.is_shared)?;
        self.base.as_ref().is_none_or(|base| !Arc::ptr_eq(base, own)).then(|| own.clone())
    }

    /// The base offer, and those of the users whose own differs.
    pub fn offers(&self) -> Vec<(Option<User>, Arc<Offer>)> {
        let away = self.remembered.keys().filter(|user| !self.users.contains_key(user));
        let users = self.users.keys().chain(away);
        let own = users.filter_map(|it| Some((Some(it.clone()), self.offer_for(it)?)));
        self.base.clone().map(|base| (None, base)).into_iter().chain(own).collect()
    }

    /// What this user's connection offers, unless it has the very tools of `known`.
    pub fn offer_unlike(&self, user: &User, known: &Offer) -> Option<Arc<Offer>> {
        let seat = self.users.get(user).filter(|_| !self.is_shared);
        let offer = seat.and_then(|seat| seat.offer.as_ref()).or(self.base.as_ref())?;
        (!Arc::ptr_eq(offer.tools(), known.tools())).then(|| offer.clone())
    }

    pub fn claim_boot(&mut self, user: &User) -> Option<Arc<Slot>> {
        let slot = self.boot.take()?;
        let _ = slot.owner.set(user.clone());
        self.users.insert(user.clone(), Seat { slot: slot.clone(), offer: self.base.clone() });
        Some(slot)
    }

    /// Seats a user. At the cap the longest idle makes room.
    pub fn seat(
        &mut self,
        user: &User,
        slot: Arc<Slot>,
        cap: usize,
        changed: &mut Changed,
    ) -> Result<(), Fault> {
        // More than one goes if the cap has been lowered.
        while self.users.len() >= cap {
            let idle =
                self.users.iter().filter_map(|(user, it)| Some((it.slot.idle_since()?, user)));
            let (_, longest) = idle.min().ok_or(Fault::Busy(
                "all the connections that limits.connections_per_server allows are in use",
            ))?;
            changed.extend(self.retire(&longest.clone()));
        }
        self.users.insert(user.clone(), Seat { slot, offer: None });
        Ok(())
    }

    pub fn retire(&mut self, user: &User) -> Changed {
        let differed = self.offer_for(user).is_some();
        if let Some(seat) = self.users.remove(user) {
            seat.slot.retired.cancel();
            self.stopping.retain(|(_, gone)| !gone.is_cancelled());
            self.stopping.push((user.clone(), seat.slot.gone.clone()));
        }
        differed.then(|| Some(user.clone())).into_iter().collect()
    }

    /// Ends a user's connection, and forgets what it offered.
    pub fn forget(&mut self, user: &User) -> Changed {
        let changed = self.retire(user);
        self.remembered.remove(user);
        changed
    }

    /// Forgets what was offered under another command or URL.
    pub fn forget_other_origins(&mut self, origin: &str) {
        self.remembered.retain(|_, offer| offer.origin == origin);
    }

    /// What a user's new slot waits for, since the old process may still hold their files.
    pub fn predecessors(&self, user: Option<&User>) -> Vec<CancellationToken> {
        let theirs = self.stopping.iter().filter(|(owner, _)| Some(owner) == user);
        theirs.map(|(_, gone)| gone.clone()).collect()
    }

    /// Records what a slot offers. With `is_base`, that is also what any new user would be offered.
    pub fn publish(&mut self, slot: &Slot, offer: Arc<Offer>, is_base: bool) -> Changed {
        let mut changed = Changed::new();
        if slot.has_left() {
            return changed;
        }
        let owner = slot.owner.get();
        if let Some((user, seat)) = owner.and_then(|user| Some((user, self.users.get_mut(user)?))) {
            if seat.offer.as_ref().or(self.base.as_ref()) != Some(&offer) {
                changed.push(Some(user.clone()));
            }
            let same = self.base.clone().filter(|base| *base == offer);
            seat.offer = same.or(Some(offer.clone()));
            if self.remembers {
                self.remembered.insert(user.clone(), offer.clone());
            }
        }
        if (is_base || owner.is_none()) && self.base.as_ref() != Some(&offer) {
            for seat in self.users.values_mut().filter(|seat| seat.offer.as_ref() == Some(&offer)) {
                seat.offer = Some(offer.clone());
            }
            self.base = Some(offer);
            changed.insert(0, None);
        }
        changed
    }
}

#[cfg(test)]
mod tests {
    use wire::{Object, Revision};

    use super::*;
    use crate::{
        Transport,
        server::run::{Run, Spec},
    };

    fn offer(instructions: &str) -> Arc<Offer> {
        Arc::new(Offer {
            revision: Revision::LATEST,
            transport: Transport::Stdio,
            capabilities: Object::new(),
            info: None,
            instructions: Some(instructions.into()),
            origin: String::new(),
            lists: Default::default(),
        })
    }

    fn slot(owner: Option<&User>) -> Arc<Slot> {
        Slot::new(owner.cloned(), Run::new(Spec::example(|_, _| {})), CancellationToken::new())
    }

    #[test]
    fn a_change_on_a_claimed_connection_reaches_its_user_only() {
        let (boot, ann) = (slot(None), User::new("ann"));
        let mut pool = Pool { boot: Some(boot.clone()), ..Pool::default() };
        assert_eq!(pool.publish(&boot, offer("a"), false), [None]);
        pool.claim_boot(&ann).unwrap();
        assert!(pool.publish(&boot, offer("a"), false).is_empty());
        assert_eq!(pool.offer_for(&ann), None);

        assert_eq!(pool.publish(&boot, offer("b"), false), [Some(ann.clone())]);
        assert_eq!((pool.base.clone(), pool.offer_for(&ann)), (Some(offer("a")), Some(offer("b"))));
        assert_eq!(pool.retire(&ann), [Some(ann)]);
    }

    #[test]
    fn at_the_cap_an_idle_connection_goes_and_a_busy_one_never() {
        let [ann, bob, cy] = ["ann", "bob", "cy"].map(User::new);
        let (anns, bobs) = (slot(Some(&ann)), slot(Some(&bob)));
        let mut pool = Pool::default();
        pool.seat(&ann, anns.clone(), 2, &mut vec![]).unwrap();
        pool.seat(&bob, bobs.clone(), 2, &mut vec![]).unwrap();
        let (_anns_call, bobs_call) = (anns.lease(), bobs.lease());
        assert!(matches!(pool.seat(&cy, slot(Some(&cy)), 2, &mut vec![]), Err(Fault::Busy(_))));

        drop(bobs_call);
        pool.seat(&cy, slot(Some(&cy)), 2, &mut vec![]).unwrap();
        assert!(bobs.retired.is_cancelled() && !anns.retired.is_cancelled());
    }
}
