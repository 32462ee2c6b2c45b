//! A sentence embedder: a BERT encoder in the layout of sentence-transformers.

mod bert;
mod math;
#[cfg(test)]
pub(crate) mod tests;
mod tokenizer;
mod weights;

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use parking_lot::Mutex;
use serde::{Deserialize, de::DeserializeOwned};

use self::{bert::Bert, tokenizer::Tokenizer, weights::Weights};
use crate::document::Reading;

const CONFIG: &str = "config.json";
const TOKENIZER: &str = "tokenizer.json";
const POOLING: &str = "1_Pooling/config.json";
const WEIGHTS: &str = "model.safetensors";

// Time grows with the tokens read, and a text says what it is about at its start.
const DEFINITION_TOKENS: usize = 128;
const QUERY_TOKENS: usize = 48;

const CACHED_DEFINITIONS: usize = 32_768;

/// How near a model puts these shows what it makes of texts with nothing in common.
const UNRELATED: [&str; 6] = [
    "list the files in a folder",
    "what is the weather tomorrow",
    "send money to a friend",
    "a recipe for lentil soup",
    "the history of the Roman empire",
    "fix a flat bicycle tyre",
];

/// Of length 1, so that a dot product is a cosine.
pub(crate) type Embedding = Arc<[f32]>;

#[derive(Debug, thiserror::Error)]
#[error("cannot use {}: {cause}", file.display())]
pub struct ModelError {
    file: PathBuf,
    cause: String,
}

impl ModelError {
    fn new(file: &Path, cause: impl ToString) -> Self {
        Self { file: file.into(), cause: cause.to_string() }
    }
}

pub struct Model {
    id: u64,
    tokenizer: Tokenizer,
    bert: Bert,
    pooling: Pooling,
    /// The cosine of unrelated texts: about 0 for some models, and 0.8 for others.
    floor: f32,
    cache: Mutex<HashMap<Reading, Embedding>>,
}

/// How the tokens' vectors become one.
#[derive(Deserialize)]
struct Pooling {
    #[serde(rename = "pooling_mode_cls_token")]
    first: bool,
    #[serde(rename = "pooling_mode_mean_tokens")]
    mean: bool,
}

impl Model {
    /// What a model's folder must hold. One of them is in a subfolder.
    pub const FILES: &[&str] = &[CONFIG, TOKENIZER, POOLING, WEIGHTS];

    pub fn load(folder: &Path) -> Result<Self, ModelError> {
        static LOADED: AtomicU64 = AtomicU64::new(0);
        let refuse = |file, cause| Err(ModelError::new(&folder.join(file), cause));

        let config: bert::Config = read_json(&folder.join(CONFIG))?;
        if let Some(fault) = config.fault() {
            return refuse(CONFIG, fault);
        }
        let tokenizer: Tokenizer = read_json(&folder.join(TOKENIZER))?;
        if let Some(fault) = tokenizer.fault(config.vocab_size) {
            return refuse(TOKENIZER, fault);
        }
        let pooling: Pooling = read_json(&folder.join(POOLING))?;
        if pooling.first == pooling.mean {
            return refuse(POOLING, "pooling must be by either the mean or the first token");
        }
        let bert = Bert::load(&config, &Weights::open(&folder.join(WEIGHTS))?)?;
        let id = LOADED.fetch_add(1, Ordering::Relaxed);
        let model = Self { id, tokenizer, bert, pooling, floor: 0.0, cache: Mutex::default() };
        Ok(Self { floor: model.mean_cosine(&UNRELATED), ..model })
    }

    fn mean_cosine(&self, texts: &[&str]) -> f32 {
        let all: Vec<_> = texts.iter().map(|text| self.embed_query(text)).collect();
        let pairs = (0..all.len()).flat_map(|a| (0..a).map(move |b| (a, b)));
        let cosines: Vec<_> = pairs.map(|(a, b)| math::dot(&all[a], &all[b])).collect();
        cosines.iter().sum::<f32>() / cosines.len() as f32
    }

    /// 1 for the same meaning and about 0 for unrelated ones, whichever the model.
    pub(crate) fn nearness(&self, a: &Embedding, b: &Embedding) -> f32 {
        (math::dot(a, b) - self.floor) / (1.0 - self.floor).max(f32::EPSILON)
    }

    /// Tells loaded models apart, since their embeddings cannot be compared.
    pub(crate) fn id(&self) -> u64 {
        self.id
    }

    pub(crate) fn embed_query(&self, query: &str) -> Embedding {
        self.embed(query, QUERY_TOKENS)
    }

    pub(crate) fn embed_definition(&self, reading: &Reading) -> Embedding {
        if let Some(known) = self.cache.lock().get(reading) {
            return known.clone();
        }
        let parts = reading.each_ref().map(|text| self.embed(text, DEFINITION_TOKENS));
        let embedding = self.direction(parts.iter().map(|part| &**part));
        let mut cache = self.cache.lock();
        if cache.len() >= CACHED_DEFINITIONS {
            // Those that no index holds go first.
            cache.retain(|_, embedding| Arc::strong_count(embedding) > 1);
        }
        if cache.len() < CACHED_DEFINITIONS {
            cache.insert(reading.clone(), embedding.clone());
        }
        embedding
    }

    fn embed(&self, text: &str, most_tokens: usize) -> Embedding {
        let tokens = self.tokenizer.encode(text, most_tokens.min(self.bert.positions()));
        let states = self.bert.encode(&tokens);
        let pooled = if self.pooling.mean { tokens.len() } else { 1 };
        self.direction(states.chunks_exact(self.bert.width()).take(pooled))
    }

    /// Where the vectors point together.
    fn direction<'a>(&self, vectors: impl Iterator<Item = &'a [f32]>) -> Embedding {
        let mut sum = vec![0.0; self.bert.width()];
        vectors.for_each(|vector| math::add(&mut sum, vector));
        let length = math::dot(&sum, &sum).sqrt().max(f32::MIN_POSITIVE);
        sum.iter().map(|value| value / length).collect()
    }
}

fn read_json<T: DeserializeOwned>(file: &Path) -> Result<T, ModelError> {
    let bytes = fs::read(file).map_err(|error| ModelError::new(file, error))?;
    serde_json::from_slice(&bytes).map_err(|error| ModelError::new(file, error))
}
