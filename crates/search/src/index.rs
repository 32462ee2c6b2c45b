//! One ranking over a fixed list of tools.

use crate::bm25::Bm25;
use crate::document::bounded_query;
use crate::{Document, Model};

pub struct Index {
    bm25: Bm25,
}

impl Index {
    pub fn new(documents: Vec<Document>) -> Self {
        Self { bm25: Bm25::new(&documents) }
    }

    pub fn embed(&self, _model: &Model, _go_on: impl Fn() -> bool) {}

    pub fn is_embedded(&self) -> bool {
        false
    }

    /// The positions of the best documents that `allow` accepts, best first.
    pub fn search(
        &self,
        query: &str,
        _model: Option<&Model>,
        limit: usize,
        allow: impl Fn(usize) -> bool,
    ) -> Vec<usize> {
        let scores = self.bm25.scores(bounded_query(query)).into_iter().enumerate();
        best(scores.filter(|&(at, score)| score > 0.0 && allow(at)).collect(), limit)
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
