//! The secrets that this process holds. Whatever it writes for people passes through here.
//!
//! They are global, as the log is. One that was replaced stays hidden, since it may still be valid.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex, PoisonError},
};

use arc_swap::ArcSwapOption;
use policy::{Mask, TextPattern};
use wire::Json;

/// Anything shorter would match ordinary words.
const SHORTEST: usize = 6;
/// The keys, and the access and refresh tokens, that the gateway mints and does not keep.
const MINTED: &str = r"tl_[A-Za-z0-9_-]{43}|tl[ar]_[A-Za-z0-9_-]{100,}";

/// Of a long token only the end is hidden: that is its signature, and the rest is of no use without it.
const TOKEN_END: usize = 96;

static VALUES: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
/// By owner. Locked only while `VALUES` is.
static TOKENS: Mutex<BTreeMap<String, BTreeSet<String>>> = Mutex::new(BTreeMap::new());
/// Built when it is next needed, since a team's tokens change far more often than it is.
static MASK: ArcSwapOption<Mask> = ArcSwapOption::const_empty();

/// Hides these from now on.
pub fn hold(secrets: impl IntoIterator<Item = String>) {
    let mut values = VALUES.lock().unwrap_or_else(PoisonError::into_inner);
    let before = values.len();
    values.extend(all_spellings(secrets));
    if values.len() > before {
        MASK.store(None);
    }
}

/// Hides one person's secrets, for use on their own connection alone. If they were held, anyone could
/// blank a word in everyone's logs, or in what an approver is shown, by entering it as a secret.
pub fn own_mask(secrets: impl IntoIterator<Item = String>) -> Mask {
    let values: BTreeSet<_> = all_spellings(secrets).collect();
    Mask::of_values(values.iter().map(String::as_str))
}

/// Hides these in place of the owner's earlier ones, since tokens are renewed without end.
pub fn hold_for(owner: String, tokens: impl IntoIterator<Item = String>) {
    let end = |mut token: String| {
        token.split_off(token.floor_char_boundary(token.len().saturating_sub(TOKEN_END)))
    };
    let tokens: BTreeSet<_> = tokens
        .into_iter()
        .filter(|token| token.len() >= SHORTEST)
        .map(end)
        .flat_map(spellings)
        .collect();
    let _not_while_building = VALUES.lock().unwrap_or_else(PoisonError::into_inner);
    let earlier =
        TOKENS.lock().unwrap_or_else(PoisonError::into_inner).insert(owner, tokens.clone());
    if earlier != Some(tokens) {
        MASK.store(None);
    }
}

pub fn mask() -> Arc<Mask> {
    MASK.load_full().unwrap_or_else(build_mask)
}

fn build_mask() -> Arc<Mask> {
    let values = VALUES.lock().unwrap_or_else(PoisonError::into_inner);
    MASK.load_full().unwrap_or_else(|| {
        let tokens = TOKENS.lock().unwrap_or_else(PoisonError::into_inner);
        let all = values.iter().chain(tokens.values().flatten()).map(String::as_str);
        let mask = Arc::new(Mask::of_values(all).and(TextPattern::parse(MINTED).as_slice()));
        MASK.store(Some(mask.clone()));
        mask
    })
}

pub fn redact(text: &str) -> Cow<'_, str> {
    mask().text(text)
}

pub fn redact_json(json: Json) -> Json {
    mask().json(&json).unwrap_or(json)
}

fn all_spellings(secrets: impl IntoIterator<Item = String>) -> impl Iterator<Item = String> {
    secrets.into_iter().filter(|secret| secret.len() >= SHORTEST).flat_map(spellings)
}

/// As it is, and as it looks once a program has put it in quotes or in a URL.
fn spellings(secret: String) -> [String; 4] {
    let unquoted = |quoted: String| quoted[1..quoted.len() - 1].to_owned();
    let in_url = percent_encoding::utf8_percent_encode(&secret, URL_ESCAPES).to_string();
    [unquoted(Json::from(&*secret).to_string()), unquoted(format!("{secret:?}")), in_url, secret]
}

const URL_ESCAPES: &percent_encoding::AsciiSet =
    &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_owners_latest_tokens_are_kept() {
        for token in ["first-token", "second-token"] {
            hold_for("ann".into(), [token.to_owned()]);
        }
        assert_eq!(redact("first-token second-token"), "first-token [redacted]");
    }

    #[test]
    fn a_secret_is_hidden_in_quotes_and_in_urls() {
        hold([r#"pa"ss/word"#.to_owned(), "true".to_owned()]);
        let text = r#"pa"ss/word pa\"ss/word pa%22ss%2Fword true"#;
        assert_eq!(redact(text), "[redacted] [redacted] [redacted] true");
    }
}
