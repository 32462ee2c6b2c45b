//! Keeps the current catalogues: one for each lens in use, and one for each caller whose own
//! connections offer something else.

use std::sync::{Arc, OnceLock};

use arc_swap::ArcSwap;
use dashmap::DashMap;
use foldhash::fast::RandomState;
use parking_lot::Mutex;
use servers::{Accounts as _, Server};
use tokio::sync::watch;
use wire::User;

use super::{Catalogue, Lens, Source, Stock};
use crate::{Accounts, Caller, Setup, pins::Pins};

pub struct Catalogues {
    current: ArcSwap<Generation>,
    /// Without them, everyone counts as connected.
    accounts: Option<Arc<Accounts>>,
    changed: watch::Sender<()>,
}

struct Generation {
    setup: Arc<Setup>,
    pins: Arc<Pins>,
    shelves: Arc<[Arc<Shelf>]>,
    by_lens: Built<Lens>,
    by_caller: Built<Caller>,
}

/// A build that is overtaken by a change fills a cell that is no longer in the map.
type Built<K> = DashMap<K, Arc<OnceLock<Arc<Catalogue>>>, RandomState>;

/// A server with its last checked stock, so that one server's change does not recheck the others.
struct Shelf {
    server: Arc<Server>,
    stock: Mutex<Option<Arc<Stock>>>,
}

impl Catalogues {
    pub fn new(setup: Arc<Setup>, pins: Arc<Pins>, accounts: Option<Arc<Accounts>>) -> Self {
        Self {
            accounts,
            current: ArcSwap::new(Generation::new(setup, pins, Arc::default())),
            changed: watch::Sender::new(()),
        }
    }

    pub fn replace(&self, servers: &[Arc<Server>], setup: Arc<Setup>) {
        let old = self.current.load_full();
        let shelf = |server: &Arc<Server>| {
            let kept = old.shelves.iter().find(|shelf| Arc::ptr_eq(&shelf.server, server)).cloned();
            kept.unwrap_or_else(|| {
                Arc::new(Shelf { server: server.clone(), stock: Mutex::default() })
            })
        };
        self.current.store(Generation::new(
            setup,
            old.pins.clone(),
            servers.iter().map(shelf).collect(),
        ));
        self.changed.send_replace(());
    }

    /// Discards one user's catalogues, or everyone's.
    pub fn invalidate(&self, user: Option<&User>) {
        match user {
            Some(user) => self.current.load().by_caller.retain(|caller, _| caller.user() != user),
            None => drop(self.current.rcu(|old| {
                Generation::new(old.setup.clone(), old.pins.clone(), old.shelves.clone())
            })),
        }
        self.changed.send_replace(());
    }

    pub fn watch(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }

    pub fn for_caller(&self, caller: &Caller) -> Arc<Catalogue> {
        let generation = self.current.load();
        get_or_build(&generation.by_caller, caller, || {
            generation.build_for(caller, self.accounts.as_deref())
        })
    }

    /// All that is on offer to anyone.
    pub fn whole(&self) -> Arc<Catalogue> {
        self.current.load().shared(&Lens::default())
    }
}

fn get_or_build<K: Clone + Eq + std::hash::Hash>(
    built: &Built<K>,
    key: &K,
    build: impl FnOnce() -> Arc<Catalogue>,
) -> Arc<Catalogue> {
    if let Some(catalogue) = built.get(key).and_then(|cell| cell.get().cloned()) {
        return catalogue;
    }
    let cell = built.entry(key.clone()).or_default().clone();
    cell.get_or_init(build).clone()
}

impl Generation {
    fn new(setup: Arc<Setup>, pins: Arc<Pins>, shelves: Arc<[Arc<Shelf>]>) -> Arc<Self> {
        Arc::new(Self {
            setup,
            pins,
            shelves,
            by_lens: Built::default(),
            by_caller: Built::default(),
        })
    }

    fn build_for(&self, caller: &Caller, accounts: Option<&Accounts>) -> Arc<Catalogue> {
        let lens = Lens::of(&self.setup, caller, accounts);
        let own: Vec<_> =
            self.shelves.iter().map(|shelf| shelf.own_stock(caller.user(), accounts)).collect();
        if own.iter().all(Option::is_none) {
            return self.shared(&lens);
        }
        self.build(
            &lens,
            self.shelves.iter().zip(own).map(|(shelf, own)| own.or_else(|| shelf.stock())),
        )
    }

    fn shared(&self, lens: &Lens) -> Arc<Catalogue> {
        get_or_build(&self.by_lens, lens, || {
            self.build(lens, self.shelves.iter().map(|shelf| shelf.stock()))
        })
    }

    fn build(
        &self,
        lens: &Lens,
        stocks: impl Iterator<Item = Option<Arc<Stock>>>,
    ) -> Arc<Catalogue> {
        let view = lens.on(&self.setup);
        let sources = self
            .shelves
            .iter()
            .zip(stocks)
            .map(|(shelf, stock)| Source::new(&view, &self.pins, shelf.server.clone(), stock));
        Arc::new(Catalogue::build(&view, sources.collect()))
    }
}

impl Shelf {
    fn stock(&self) -> Option<Arc<Stock>> {
        let mut kept = self.stock.lock();
        *kept = self.server.offer().map(|offer| match kept.take() {
            Some(stock) if Arc::ptr_eq(&stock.offer, &offer) => stock,
            _ => Arc::new(Stock::check(self.server.config(), offer)),
        });
        kept.clone()
    }

    fn own_stock(&self, user: &User, accounts: Option<&Accounts>) -> Option<Arc<Stock>> {
        let mut stock = Stock::check(self.server.config(), self.server.offer_for(user)?);
        stock.owner = Some(user.clone());
        stock.own_secrets =
            accounts.and_then(|it| it.access(self.server.config(), Some(user))?.mask());
        Some(Arc::new(stock))
    }
}
