//! One ranking over a fixed list of tools.

use std::{collections::HashMap, sync::OnceLock};

use crate::{
    Document, Model,
    bm25::Bm25,
    document::{Reading, bounded_query},
    model::Embedding,
    words::words,
};

/// What a rare word in common adds to nearness in meaning, at most. Recall is much the same from 1/6 to 1/3.
const WORD_WEIGHT: f32 = 0.25;

pub struct Index {
    bm25: Bm25,
    /// The documents of each name, in lower case.
    named: HashMap<String, Vec<usize>>,
    readings: Vec<Reading>,
    embedded: OnceLock<Embedded>,
}

struct Embedded {
    model: u64,
    embeddings: Vec<Embedding>,
}

/// Outranks any score, since the model makes little of an identifier.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Exactness {
    None,
    /// The query is one word, and the document has it.
    Word,
    /// The query is the document's name.
    Name,
}

impl Index {
    /// Ready at once, to search by words.
    pub fn new(documents: Vec<Document>) -> Self {
        let mut named = HashMap::<_, Vec<_>>::new();
        for (at, document) in documents.iter().enumerate() {
            named.entry(document.name().to_lowercase()).or_default().push(at);
        }
        Self {
            bm25: Bm25::new(&documents),
            named,
            readings: documents.iter().map(Document::reading).collect(),
            embedded: OnceLock::new(),
        }
    }

    /// Blocks for some milliseconds for each definition that the model has not seen, and asks `go_on`
    /// before each. The model keeps what was done, so a later call resumes. An index is embedded once.
    pub fn embed(&self, model: &Model, go_on: impl Fn() -> bool) {
        if self.is_embedded() {
            return;
        }
        let embed = |reading| go_on().then(|| model.embed_definition(reading));
        if let Some(embeddings) = self.readings.iter().map(embed).collect() {
            self.embedded.get_or_init(|| Embedded { model: model.id(), embeddings });
        }
    }

    pub fn is_embedded(&self) -> bool {
        self.embedded.get().is_some()
    }

    /// The positions of the best documents that `allow` accepts, best first.
    ///
    /// With the model that embedded this index, a score is nearness in meaning plus a little for each
    /// word in common. Otherwise only documents that share a word are found.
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
        let exactness = self.exactness(query);
        let scores = self.bm25.scores(query).into_iter().enumerate();
        let scored = match model.zip(self.embedded.get()) {
            Some((model, embedded)) if embedded.model == model.id() => {
                let asked = model.embed_query(query);
                let add = |(at, score): (usize, f32)| {
                    (at, WORD_WEIGHT * score + model.nearness(&asked, &embedded.embeddings[at]))
                };
                scores.filter(|&(at, _)| allow(at)).map(add).collect()
            }
            _ => scores
                .filter(|&(at, score)| {
                    (score > 0.0 || exactness[at] > Exactness::None) && allow(at)
                })
                .collect(),
        };
        best(scored, &exactness, limit)
    }

    fn exactness(&self, query: &str) -> Vec<Exactness> {
        let mut exactness = vec![Exactness::None; self.readings.len()];
        let mut words = words(query);
        if let (Some(word), None) = (words.next(), words.next()) {
            self.bm25.having(word).for_each(|at| exactness[at] = Exactness::Word);
        }
        for &at in self.named.get(&query.trim().to_lowercase()).into_iter().flatten() {
            exactness[at] = Exactness::Name;
        }
        exactness
    }
}

/// Ties go to the earlier document.
fn best(mut scored: Vec<(usize, f32)>, exactness: &[Exactness], limit: usize) -> Vec<usize> {
    let order = |a: &(usize, f32), b: &(usize, f32)| {
        exactness[b.0].cmp(&exactness[a.0]).then(b.1.total_cmp(&a.1)).then(a.0.cmp(&b.0))
    };
    if limit < scored.len() {
        scored.select_nth_unstable_by(limit, order);
        scored.truncate(limit);
    }
    scored.sort_unstable_by(order);
    scored.into_iter().map(|(at, _)| at).collect()
}
