//! Scores by shared words. Each term's weight in each document is worked out once, so a query only adds.

use std::collections::{BTreeSet, HashMap};

use crate::{
    Document,
    words::{terms, words},
};

// The textbook constants, which are also Lucene's.
const K1: f32 = 1.2;
const B: f32 = 0.75;

// A name says what a tool does in few words; parameters mostly say how.
const NAME_WEIGHT: f32 = 2.0;
const PARAMETER_WEIGHT: f32 = 0.5;

pub(crate) struct Bm25 {
    documents: usize,
    terms: HashMap<String, usize>,
    /// For each term, the documents that have it.
    postings: Vec<Vec<Posting>>,
}

struct Posting {
    document: u32,
    weight: f32,
}

impl Bm25 {
    pub(crate) fn new(documents: &[Document]) -> Self {
        let mut index =
            Self { documents: documents.len(), terms: HashMap::new(), postings: Vec::new() };
        // Stemming is the slow step, and most words come again.
        let mut stemmed: HashMap<&str, Vec<usize>> = HashMap::new();
        let mut lengths = vec![0.0; documents.len()];
        for ((number, document), length) in (0..).zip(documents).zip(&mut lengths) {
            for (word, weight) in weighted_words(document) {
                for &term in &*stemmed
                    .entry(word)
                    .or_insert_with(|| terms(word).map(|term| index.id(term)).collect())
                {
                    *length += weight;
                    match index.postings[term].last_mut() {
                        Some(last) if last.document == number => last.weight += weight,
                        _ => index.postings[term].push(Posting { document: number, weight }),
                    }
                }
            }
        }
        index.weigh(&lengths);
        index
    }

    fn id(&mut self, term: String) -> usize {
        *self.terms.entry(term).or_insert_with(|| {
            self.postings.push(Vec::new());
            self.postings.len() - 1
        })
    }

    /// Turns each posting's count into a weight between 0 and 1.
    fn weigh(&mut self, lengths: &[f32]) {
        let mean_length = lengths.iter().sum::<f32>() / lengths.len() as f32;
        for Posting { document, weight } in self.postings.iter_mut().flatten() {
            *weight /= *weight + K1 * (1.0 - B + B * lengths[*document as usize] / mean_length);
        }
    }

    /// Every document's score, as a share of the most that this query could score: from 0, when
    /// they have no term in common, to 1.
    pub(crate) fn scores(&self, query: &str) -> Vec<f32> {
        let asked: BTreeSet<String> = words(query).flat_map(terms).collect();
        let postings = |term| self.terms.get(term).map_or(&[][..], |&id| &self.postings[id]);
        let most: f32 = asked.iter().map(|term| self.rarity(postings(term))).sum();
        let mut scores = vec![0.0; self.documents];
        for postings in asked.iter().map(postings) {
            let share = self.rarity(postings) / most;
            for posting in postings {
                scores[posting.document as usize] += share * posting.weight;
            }
        }
        scores
    }

    fn rarity(&self, postings: &[Posting]) -> f32 {
        let (all, with_term) = (self.documents as f32, postings.len() as f32);
        ((all - with_term + 0.5) / (with_term + 0.5)).ln_1p()
    }
}

fn weighted_words(document: &Document) -> impl Iterator<Item = (&str, f32)> {
    [(document.name(), NAME_WEIGHT), (document.server(), 1.0), (document.description(), 1.0)]
        .into_iter()
        .chain(document.parameters().map(|text| (text, PARAMETER_WEIGHT)))
        .flat_map(|(text, weight)| words(text).map(move |word| (word, weight)))
}
