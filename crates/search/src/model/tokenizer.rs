//! BERT's WordPiece tokenizer, as `tokenizer.json` describes it. Text that spells a special token stays text.

use std::collections::HashMap;

use serde::Deserialize;
use unicode_normalization::UnicodeNormalization;
use unicode_properties::{GeneralCategory, GeneralCategoryGroup, UnicodeGeneralCategory};

use crate::words::is_ideograph;

const FIRST: &str = "[CLS]";
const LAST: &str = "[SEP]";
const UNKNOWN: &str = "[UNK]";
const CONTINUES: &str = "##";
const LONGEST_WORD: usize = 100;

#[derive(Deserialize)]
pub(super) struct Tokenizer {
    normalizer: Normalizer,
    model: Pieces,
}

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Normalizer {
    BertNormalizer { lowercase: bool, strip_accents: Option<bool> },
}

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Pieces {
    WordPiece { vocab: HashMap<String, usize> },
}

impl Tokenizer {
    pub(super) fn fault(&self, vocab_size: usize) -> Option<&'static str> {
        if ![FIRST, LAST, UNKNOWN].iter().all(|&token| self.vocabulary().contains_key(token)) {
            Some("its vocabulary lacks [CLS], [SEP] or [UNK]")
        } else if self.vocabulary().values().any(|&token| token >= vocab_size) {
            Some("its vocabulary is larger than the model's vocab_size")
        } else {
            None
        }
    }

    fn vocabulary(&self) -> &HashMap<String, usize> {
        let Pieces::WordPiece { vocab } = &self.model;
        vocab
    }

    /// At most `most` tokens, counting the two that frame them.
    pub(super) fn encode(&self, text: &str, most: usize) -> Vec<usize> {
        let [first, last, unknown] = [FIRST, LAST, UNKNOWN].map(|token| self.vocabulary()[token]);
        let text = self.normalize(text);
        let pieces =
            text.split_whitespace().flat_map(|word| self.pieces(word).unwrap_or(vec![unknown]));
        [first].into_iter().chain(pieces.take(most - 2)).chain([last]).collect()
    }

    /// Leaves spaces between the words.
    fn normalize(&self, text: &str) -> String {
        let Normalizer::BertNormalizer { lowercase, strip_accents } = self.normalizer;
        let mut text = text.to_owned();
        if strip_accents.unwrap_or(lowercase) {
            text = text
                .nfd()
                .filter(|c| c.general_category() != GeneralCategory::NonspacingMark)
                .collect();
        }
        if lowercase {
            text = text.chars().flat_map(char::to_lowercase).collect();
        }
        let mut spaced = String::new();
        for c in text.chars().filter(|&c| c != char::REPLACEMENT_CHARACTER) {
            let group = c.general_category_group();
            if group == GeneralCategoryGroup::Punctuation
                || c.is_ascii_punctuation()
                || is_ideograph(c)
            {
                spaced.extend([' ', c, ' ']);
            } else if group != GeneralCategoryGroup::Other || matches!(c, '\t' | '\n' | '\r') {
                spaced.push(c);
            }
        }
        spaced
    }

    /// Takes the longest known piece, again and again.
    fn pieces(&self, mut word: &str) -> Option<Vec<usize>> {
        if word.chars().count() > LONGEST_WORD {
            return None;
        }
        let mut pieces = Vec::new();
        while !word.is_empty() {
            let prefix = if pieces.is_empty() { "" } else { CONTINUES };
            let mut piece = [prefix, word].concat();
            while !self.vocabulary().contains_key(&piece) {
                piece.pop();
                if piece.len() == prefix.len() {
                    return None;
                }
            }
            pieces.push(self.vocabulary()[&piece]);
            word = &word[piece.len() - prefix.len()..];
        }
        Some(pieces)
    }
}
