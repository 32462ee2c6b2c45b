//! Searches a catalogue's tools. Each catalogue has its own index, so a caller's search knows of no
//! other tools than theirs. All the work is done off the threads that serve calls.

mod download;
mod fragments;
mod model;

use std::{sync::Arc, time::Duration};

pub use model::SearchStatus;
use model::State;
use parking_lot::Mutex;
use search::{Document, Index, Model};
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::timeout,
};
use wire::{ListKind, Object, schema};

use crate::{Gateway, catalogue::Catalogue, control::on_disk};

/// In characters.
pub const LONGEST_QUERY: usize = 2000;
/// How long a query waits for embeddings that only its catalogue needs, before it goes by words alone.
const EMBEDDING_PATIENCE: Duration = Duration::from_millis(500);

pub struct Query {
    pub text: String,
    pub server: Option<String>,
    pub limit: usize,
    /// Whether a person is typing it.
    pub may_be_unfinished: bool,
}

pub struct Searcher {
    state: Mutex<State>,
    queries: Arc<Semaphore>,
    embedding: Arc<Semaphore>,
}

impl Default for Searcher {
    fn default() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self {
            state: Mutex::default(),
            queries: Semaphore::new(cores.div_ceil(2)).into(),
            embedding: Semaphore::new(1).into(),
        }
    }
}

impl Searcher {
    /// Held by a thread that answers a query, so that half the cores are left to calls.
    pub async fn turn(&self) -> Option<OwnedSemaphorePermit> {
        self.queries.clone().acquire_owned().await.ok()
    }
}

impl Gateway {
    /// The places among the catalogue's tools of the best matches, best first.
    pub(crate) async fn search(&self, catalogue: &Arc<Catalogue>, query: Query) -> Vec<usize> {
        let model = self.searcher.state.lock().model_for(&catalogue.config);
        if let Some(model) = model.clone().filter(|_| !is_embedded(catalogue)) {
            let _ = timeout(EMBEDDING_PATIENCE, self.embed(catalogue.clone(), model)).await;
        }
        let (catalogue, turn) = (catalogue.clone(), self.searcher.turn().await);
        on_disk(move || {
            let _turn = turn;
            rank(&catalogue, model.as_deref(), &query)
        })
        .await
    }

    /// Once begun, it goes on unawaited, for as long as the catalogue is in use.
    async fn embed(&self, catalogue: Arc<Catalogue>, model: Arc<Model>) {
        let turn = self.searcher.embedding.clone().acquire_owned().await;
        let stopping = self.stopping.clone();
        on_disk(move || {
            let (_turn, index, in_use) = (turn, index(&catalogue), Arc::downgrade(&catalogue));
            drop(catalogue);
            if !index.is_embedded() {
                index.embed(&model, || in_use.strong_count() > 0 && !stopping.is_cancelled());
            }
        })
        .await;
    }
}

fn rank(catalogue: &Catalogue, model: Option<&Model>, query: &Query) -> Vec<usize> {
    let (tools, index) = (catalogue.entries(ListKind::Tools), index(catalogue));
    let source = query.server.as_ref().map(|name| catalogue.server(name));
    let allow = |at: usize| {
        tools[at].entry.is_for_models && source.is_none_or(|it| it == Some(tools[at].source))
    };
    let model = model.filter(|_| index.is_embedded());
    let mut found = index.search(&query.text, model, query.limit, allow);
    let mut put_first = |mut first: Vec<usize>| {
        first.truncate(query.limit);
        found.retain(|at| !first.contains(at));
        found.splice(..0, first);
        found.truncate(query.limit);
    };
    if query.may_be_unfinished {
        put_first(fragments::holders(tools, &query.text, allow));
    }
    // Whatever is wanted of a server, the way to it is to connect one's account.
    if source.flatten().is_some_and(|it| catalogue.sources[it].is_unconnected()) {
        put_first((0..tools.len()).filter(|at| allow(*at)).collect());
    }
    let named = catalogue.position(ListKind::Tools, query.text.trim());
    put_first(named.into_iter().filter(|at| allow(*at)).collect());
    found
}

fn is_embedded(catalogue: &Catalogue) -> bool {
    catalogue.index.get().is_some_and(|index| index.is_embedded())
}

/// Blocks while it is built.
fn index(catalogue: &Catalogue) -> Arc<Index> {
    let documents = catalogue.entries(ListKind::Tools).iter().map(|tool| {
        let mut definition = tool.entry.definition.clone();
        if let Some(changes) = &tool.changes {
            changes.present(&mut definition);
            if let Some(name) = &changes.name {
                definition.set("name", name.as_str());
            }
        }
        document(catalogue.server_of(tool), &definition)
    });
    catalogue.index.get_or_init(|| Index::new(documents.collect()).into()).clone()
}

/// What a search reads of a tool's definition.
pub fn document(server: &str, tool: &Object) -> Document {
    let texts: Vec<_> = ["title", "description"].iter().filter_map(|key| tool.str(key)).collect();
    let parameters = schema::parameters(tool).into_iter();
    Document {
        server: server.into(),
        name: tool.str("name").unwrap_or_default().into(),
        description: texts.join(". "),
        parameters: parameters.map(|it| (it.name, it.description)).collect(),
    }
}
