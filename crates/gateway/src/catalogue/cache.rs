//! Keeps the current catalogues: one that most users share, and one for each user whose own
//! connections offer something else.

use std::sync::{Arc, OnceLock};

use arc_swap::ArcSwap;
use dashmap::DashMap;
use parking_lot::Mutex;
use servers::Server;
use tokio::sync::watch;
use wire::User;

use super::{Catalogue, Source, Stock};

pub struct Catalogues {
    current: ArcSwap<Generation>,
    changed: watch::Sender<()>,
}

#[derive(Default)]
struct Generation {
    shelves: Arc<[Arc<Shelf>]>,
    name_limit: usize,
    shared: OnceLock<Arc<Catalogue>>,
    by_user: DashMap<User, Arc<OnceLock<Arc<Catalogue>>>, foldhash::fast::RandomState>,
}

/// A server with its last checked stock, so that one server's change does not recheck the others.
struct Shelf {
    server: Arc<Server>,
    stock: Mutex<Option<Arc<Stock>>>,
}

impl Catalogues {
    pub fn new() -> Self {
        Self { current: ArcSwap::default(), changed: watch::Sender::new(()) }
    }

    pub fn servers(&self) -> Vec<Arc<Server>> {
        self.current.load().shelves.iter().map(|shelf| shelf.server.clone()).collect()
    }

    pub fn replace(&self, servers: &[Arc<Server>], name_limit: usize) {
        let shelves = servers
            .iter()
            .map(|server| Arc::new(Shelf { server: server.clone(), stock: Mutex::default() }));
        self.current.store(Arc::new(Generation {
            shelves: shelves.collect(),
            name_limit,
            ..Generation::default()
        }));
        self.changed.send_replace(());
    }

    /// Discards one user's catalogue, or everyone's.
    pub fn invalidate(&self, user: Option<&User>) {
        match user {
            Some(user) => drop(self.current.load().by_user.remove(user)),
            None => drop(self.current.rcu(|old| Generation {
                shelves: old.shelves.clone(),
                name_limit: old.name_limit,
                ..Generation::default()
            })),
        }
        self.changed.send_replace(());
    }

    pub fn watch(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }

    pub fn for_user(&self, user: &User) -> Arc<Catalogue> {
        let generation = self.current.load();
        if let Some(built) = generation.by_user.get(user).and_then(|cell| cell.get().cloned()) {
            return built;
        }
        // A build that is overtaken by a change fills a cell that is no longer in the map.
        let cell = generation.by_user.entry(user.clone()).or_default().clone();
        cell.get_or_init(|| generation.build_for(user)).clone()
    }
}

impl Generation {
    fn build_for(&self, user: &User) -> Arc<Catalogue> {
        let own: Vec<_> = self.shelves.iter().map(|shelf| shelf.own_source(user)).collect();
        let is_shared = own.iter().all(Option::is_none);
        let build = || {
            let sources = self
                .shelves
                .iter()
                .zip(own)
                .map(|(shelf, own)| own.unwrap_or_else(|| shelf.source()));
            Arc::new(Catalogue::build(sources.collect(), self.name_limit))
        };
        if is_shared { self.shared.get_or_init(build).clone() } else { build() }
    }
}

impl Shelf {
    fn source(&self) -> Source {
        let mut kept = self.stock.lock();
        *kept = self.server.offer().map(|offer| match kept.take() {
            Some(stock) if Arc::ptr_eq(&stock.offer, &offer) => stock,
            _ => Arc::new(Stock::check(self.server.config(), offer)),
        });
        Source { server: self.server.clone(), stock: kept.clone() }
    }

    fn own_source(&self, user: &User) -> Option<Source> {
        let stock = Stock::check(self.server.config(), self.server.offer_for(user)?);
        Some(Source { server: self.server.clone(), stock: Some(Arc::new(stock)) })
    }
}
