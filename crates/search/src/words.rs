//! Text to words, and words to the terms that BM25 counts.

use std::{collections::HashSet, sync::LazyLock};

use rust_stemmers::{Algorithm, Stemmer};

/// The classic English stop words of NLTK and PostgreSQL. Descriptions seldom say "how" or "my", so BM25
/// would take those for rare and telling.
const STOP_WORDS: &str = "\
    i me my myself we our ours ourselves you your yours yourself yourselves he him his himself \
    she her hers herself it its itself they them their theirs themselves what which who whom \
    this that these those am is are was were be been being have has had having do does did doing \
    a an the and but if or because as until while of at by for with about against between into \
    through during before after above below to from up down in out on off over under again \
    further then once here there when where why how all any both each few more most other some \
    such no nor not only own same so than too very s t can will just don should now";

const JOINERS: [char; 2] = ['_', '-'];

static STOPPED: LazyLock<HashSet<&str>> = LazyLock::new(|| STOP_WORDS.split(' ').collect());

/// Runs of letters and digits, and of the marks that join an identifier.
pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && !JOINERS.contains(&c))
        .filter(|word| word.contains(char::is_alphanumeric))
}

/// The parts of one word: `get_HTTPStatus2` is `get`, `HTTP`, `Status` and `2`.
pub(crate) fn parts(word: &str) -> impl Iterator<Item = &str> {
    word.split(JOINERS).flat_map(unjoined_parts)
}

fn unjoined_parts(mut word: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let mut before = word.chars().next()?;
        let boundary = word.char_indices().skip(1).find(|&(at, c)| {
            let before = std::mem::replace(&mut before, c);
            let after = &word[at + c.len_utf8()..];
            // The `s` of `URLs` does not start a word with the `L`.
            let starts_word = after.starts_with(char::is_lowercase) && after != "s";
            before.is_numeric() != c.is_numeric()
                || c.is_uppercase() && (before.is_lowercase() || starts_word)
                || is_ideograph(before)
                || is_ideograph(c)
        });
        let part;
        (part, word) = word.split_at(boundary.map_or(word.len(), |(at, _)| at));
        Some(part)
    })
}

/// A word's terms: those of its parts, and of the whole so that `github` finds `GitHub`.
pub(crate) fn terms(word: &str) -> impl Iterator<Item = String> {
    let whole = parts(word).nth(1).and_then(|_| whole_term(word));
    parts(word).filter_map(whole_term).chain(whole)
}

/// The same for `dry_run`, `dry-run` and `dryRun`. A stop word has none.
pub(crate) fn whole_term(word: &str) -> Option<String> {
    let word = word.replace(JOINERS, "").to_lowercase();
    (!STOPPED.contains(word.as_str()))
        .then(|| Stemmer::create(Algorithm::English).stem(&word).into_owned())
}

/// Chinese characters are written without spaces, so each stands as a word.
pub(crate) fn is_ideograph(c: char) -> bool {
    matches!(c, '\u{3400}'..='\u{4DBF}' | '\u{4E00}'..='\u{9FFF}' | '\u{F900}'..='\u{FAFF}' | '\u{20000}'..='\u{2FA1F}')
}

#[cfg(test)]
mod tests {
    use super::{parts, terms, words};

    #[test]
    fn identifiers_split_at_punctuation_case_and_digits() {
        let split: Vec<_> =
            words("list_open-PRs getHTTPStatus2 größeÄndern 天气").flat_map(parts).collect();
        assert_eq!(
            split,
            ["list", "open", "PRs", "get", "HTTP", "Status", "2", "größe", "Ändern", "天", "气"]
        );
    }

    #[test]
    fn terms_are_stemmed_and_keep_the_whole_word() {
        let found: Vec<_> =
            words("Listing the GitHub branches -- __dry-run").flat_map(terms).collect();
        assert_eq!(found, ["list", "git", "hub", "github", "branch", "dri", "run", "dryrun"]);
    }
}
