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

pub(crate) use self::math::dot as similarity;
use self::{bert::Bert, tokenizer::Tokenizer, weights::Weights};

const CONFIG: &str = "config.json";
const TOKENIZER: &str = "tokenizer.json";
const POOLING: &str = "1_Pooling/config.json";
const WEIGHTS: &str = "model.safetensors";

// Time grows with the tokens read, and a text says what it is about at its start.
const DEFINITION_TOKENS: usize = 128;
const QUERY_TOKENS: usize = 48;

/// A tool takes two.
const CACHED_DEFINITIONS: usize = 65_536;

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
    cache: Mutex<HashMap<String, Embedding>>,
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
        Ok(Self { id, tokenizer, bert, pooling, cache: Mutex::default() })
    }

    /// Tells loaded models apart, since their embeddings cannot be compared.
    pub(crate) fn id(&self) -> u64 {
        self.id
    }

    pub(crate) fn embed_query(&self, query: &str) -> Embedding {
        self.embed(query, QUERY_TOKENS)
    }

    pub(crate) fn embed_definition(&self, sentence: &str) -> Embedding {
        if let Some(known) = self.cache.lock().get(sentence) {
            return known.clone();
        }
        let embedding = self.embed(sentence, DEFINITION_TOKENS);
        let mut cache = self.cache.lock();
        if cache.len() >= CACHED_DEFINITIONS {
            // Those that no index holds go first.
            cache.retain(|_, embedding| Arc::strong_count(embedding) > 1);
        }
        if cache.len() < CACHED_DEFINITIONS {
            cache.insert(sentence.into(), embedding.clone());
        }
        embedding
    }

    fn embed(&self, text: &str, most_tokens: usize) -> Embedding {
        let tokens = self.tokenizer.encode(text, most_tokens.min(self.bert.positions()));
        let states = self.bert.encode(&tokens);
        let pooled = if self.pooling.mean { tokens.len() } else { 1 };
        let mut sum = vec![0.0; self.bert.width()];
        for state in states.chunks_exact(sum.len()).take(pooled) {
            math::add(&mut sum, state);
        }
        let length = math::dot(&sum, &sum).sqrt().max(f32::MIN_POSITIVE);
        sum.iter().map(|value| value / length).collect()
    }
}

fn read_json<T: DeserializeOwned>(file: &Path) -> Result<T, ModelError> {
    let bytes = fs::read(file).map_err(|error| ModelError::new(file, error))?;
    serde_json::from_slice(&bytes).map_err(|error| ModelError::new(file, error))
}
