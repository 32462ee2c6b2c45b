//! One ranking over a fixed list of tools.

use std::sync::OnceLock;

use crate::{
    Document, Model,
    bm25::Bm25,
    document::bounded_query,
    model::{Embedding, similarity},
    words::words,
};

pub struct Index {
    bm25: Bm25,
    sentences: Vec<String>,
    embedded: OnceLock<Embedded>,
}

struct Embedded {
    model: u64,
    embeddings: Vec<Embedding>,
}

impl Index {
    /// Ready at once, to search by words.
    pub fn new(documents: Vec<Document>) -> Self {
        Self {
            bm25: Bm25::new(&documents),
            sentences: documents.iter().map(Document::sentence).collect(),
            embedded: OnceLock::new(),
        }
    }

    /// Blocks for some milliseconds for each definition that the model has not seen, and asks `go_on`
    /// before each. The model keeps what was done, so a later call resumes. An index is embedded once.
    pub fn embed(&self, model: &Model, go_on: impl Fn() -> bool) {
        if self.is_embedded() {
            return;
        }
        let embed = |sentence: &String| go_on().then(|| model.embed_definition(sentence));
        if let Some(embeddings) = self.sentences.iter().map(embed).collect() {
            self.embedded.get_or_init(|| Embedded { model: model.id(), embeddings });
        }
    }

    pub fn is_embedded(&self) -> bool {
        self.embedded.get().is_some()
    }

    /// The positions of the best documents that `allow` accepts, best first.
    ///
    /// With the model that embedded this index, a score is the sum of two that are each at most 1:
    /// BM25's share, and the cosine. A stray word in common so counts for little, and a query that
    /// a tool matches word for word counts for much. Otherwise only documents that share a word are found.
    pub fn search(
        &self,
        query: &str,
        model: Option<&Model>,
        limit: usize,
        allow: impl Fn(usize) -> bool,
    ) -> Vec<usize> {
        let query = bounded_query(query);
        if words(query).next().is_none() {
            return Vec::new();
        }
        let scores = self.bm25.scores(query).into_iter().enumerate();
        let scored = match model.zip(self.embedded.get()) {
            Some((model, embedded)) if embedded.model == model.id() => {
                let asked = model.embed_query(query);
                let add = |(at, score): (usize, f32)| {
                    (at, score + similarity(&asked, &embedded.embeddings[at]))
                };
                scores.filter(|&(at, _)| allow(at)).map(add).collect()
            }
            _ => scores.filter(|&(at, score)| score > 0.0 && allow(at)).collect(),
        };
        best(scored, limit)
    }
}

/// Ties go to the earlier document.
fn best(mut scored: Vec<(usize, f32)>, limit: usize) -> Vec<usize> {
    let order = |a: &(usize, f32), b: &(usize, f32)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
    if limit < scored.len() {
        scored.select_nth_unstable_by(limit, order);
        scored.truncate(limit);
    }
    scored.sort_unstable_by(order);
    scored.into_iter().map(|(at, _)| at).collect()
}
