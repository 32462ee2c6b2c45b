//! The pins in force. A definition is served only if it matches one that is already in the store, so
//! a crash cannot lose a pin that anyone has relied on.

mod check;
mod review;
mod sights;

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock, Weak},
};

use arc_swap::ArcSwap;
pub use check::Check;
use parking_lot::Mutex;
use policy::{Book, Edit, Holder, Item, Tools, Version};
pub use review::{PinChange, ServerPins};
use servers::Offer;
use sights::Sights;
use store::{PinSet, Store, StoreError, StoredPin};
use wire::{Json, Object};

use crate::Gateway;

#[derive(Default)]
pub struct Pins {
    /// By server. Those of a server that has left the config wait for it to come back.
    books: ArcSwap<HashMap<String, Arc<Book>>>,
    /// Held from reading a book until its successor is in force.
    writing: tokio::sync::Mutex<()>,
    /// By the address of a list of tools, so that each list is hashed once.
    hashed: Mutex<HashMap<usize, Hashed>>,
    pub sights: Sights,
}

struct Hashed {
    /// Keeps the address from being used again.
    list: Weak<[Object]>,
    tools: Arc<OnceLock<Arc<Tools>>>,
}

impl Pins {
    pub async fn load(store: &Store) -> Result<Arc<Self>, StoreError> {
        let books = books(store.pins(None).await?);
        let (writing, hashed, sights) = Default::default();
        Ok(Arc::new(Self { books: ArcSwap::from_pointee(books), writing, hashed, sights }))
    }

    fn book(&self, server: &str) -> Arc<Book> {
        self.books.load().get(server).cloned().unwrap_or_default()
    }

    fn tools(&self, offer: &Offer) -> Arc<Tools> {
        let list = offer.tools();
        let address = Arc::as_ptr(list).addr();
        let mut hashed = self.hashed.lock();
        if !hashed.contains_key(&address) {
            hashed.retain(|_, known| known.list.strong_count() > 0);
        }
        let fresh = || Hashed { list: Arc::downgrade(list), tools: Arc::default() };
        let tools = hashed.entry(address).or_insert_with(fresh).tools.clone();
        drop(hashed);
        tools.get_or_init(|| Version::of_tools(list).into()).clone()
    }
}

impl Gateway {
    /// Takes in what other replicas have pinned: of one server, or of all.
    pub(crate) async fn reread_pins(&self, only: Option<&str>) -> Result<(), StoreError> {
        let _turn = self.pins.writing.lock().await;
        self.take_in_pins(only).await
    }

    /// Keeps other replicas from a server's pins, and reads what they stored. The caller holds `writing`.
    async fn lock_pins(&self, server: &str) -> Result<store::Lock, StoreError> {
        let lock = self.lock(&format!("pins {server}")).await?;
        if self.store.is_shared() {
            self.take_in_pins(Some(server)).await?;
        }
        Ok(lock)
    }

    async fn take_in_pins(&self, only: Option<&str>) -> Result<(), StoreError> {
        let (mut stored, config) = (books(self.store.pins(only).await?), self.config());
        // While a new command or URL is rolled out, each replica keeps the pins of the one that it runs.
        stored.retain(|name, book| {
            let own = config.server(name).map(|server| server.origin());
            own.is_none_or(|own| book.origin == own || self.pins.book(name).origin != own)
        });
        self.put_books(stored);
        Ok(())
    }

    fn put_books(&self, new: impl IntoIterator<Item = (String, Arc<Book>)>) {
        let mut books = HashMap::clone(&self.pins.books.load());
        books.extend(new);
        self.pins.books.store(books.into());
        self.catalogues.invalidate(None);
        self.status_changed.send_replace(());
    }

    /// Stores an edit of `book`, and then puts it in force. The caller holds `writing`.
    async fn write_pins(
        &self,
        server: &str,
        book: &Book,
        holder: Holder<'_>,
        edit: Edit,
    ) -> Result<(), StoreError> {
        let add = PinSet {
            server: server.into(),
            holder: holder.unwrap_or_default().into(),
            origin: book.origin.clone(),
            pins: edit.add.iter().map(|version| stored(version)).collect(),
        };
        let remove: Vec<_> = edit.remove.iter().map(|version| version.digest.as_str()).collect();
        self.store.change_pins(&add, &remove).await?;

        let mut book = book.clone();
        book.apply(holder, edit);
        self.put_books([(server.into(), book.into())]);
        Ok(())
    }
}

fn books(sets: Vec<PinSet>) -> HashMap<String, Arc<Book>> {
    let mut books = HashMap::<_, Arc<Book>>::new();
    for PinSet { server, holder, origin, pins } in sets {
        let book = books.entry(server).or_insert_with(|| Book::new(&origin).into());
        let edit = Edit { add: pins.into_iter().map(version).collect(), ..Edit::default() };
        Arc::make_mut(book).apply(Some(holder.as_str()).filter(|it| !it.is_empty()), edit);
    }
    books
}

fn stored(version: &Version) -> StoredPin {
    let item = match &version.item {
        Item::Tool(name) => Json::from(&**name),
        Item::Instructions => Json::NULL,
    };
    let (digest, definition) = (version.digest.clone(), version.text.clone());
    StoredPin { digest, item: item.to_string(), definition }
}

fn version(StoredPin { digest, item, definition }: StoredPin) -> Arc<Version> {
    let item = serde_json::from_str(&item).map_or(Item::Instructions, Item::Tool);
    Arc::new(Version { item, text: definition, digest })
}
