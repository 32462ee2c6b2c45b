//! Scores by shared words. Each term's weight in each document is worked out once, so a query only adds.

use std::collections::{BTreeSet, HashMap};

use crate::{
    Document,
    words::{terms, whole_term, words},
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

    /// Every document's score, which is 0 when they have no term in common. A term adds at most 1, and
    /// the rarest add nearly that however many documents there are, so scores have one scale.
    pub(crate) fn scores(&self, query: &str) -> Vec<f32> {
        let asked: BTreeSet<String> = words(query).flat_map(terms).collect();
        let mut scores = vec![0.0; self.documents];
        for postings in asked.iter().map(|term| self.postings(term)) {
            let rarity = self.rarity(postings.len()) / self.rarity(0);
            for posting in postings {
                scores[posting.document as usize] += rarity * posting.weight;
            }
        }
        scores
    }

    /// The documents that have this word whole, and not only its parts.
    pub(crate) fn having(&self, word: &str) -> impl Iterator<Item = usize> {
        let postings = whole_term(word).map_or(&[][..], |term| self.postings(&term));
        postings.iter().map(|posting| posting.document as usize)
    }

    fn postings(&self, term: &str) -> &[Posting] {
        self.terms.get(term).map_or(&[], |&id| &self.postings[id])
    }

    fn rarity(&self, with_term: usize) -> f32 {
        let (all, with_term) = (self.documents as f32, with_term as f32);
        ((all - with_term + 0.5) / (with_term + 0.5)).ln_1p()
    }
}

fn weighted_words(document: &Document) -> impl Iterator<Item = (&str, f32)> {
    [(document.name(), NAME_WEIGHT), (document.server(), 1.0), (document.description(), 1.0)]
        .into_iter()
        .chain(document.parameters().map(|text| (text, PARAMETER_WEIGHT)))
        .flat_map(|(text, weight)| words(text).map(move |word| (word, weight)))
}
