//! A config file's text, and errors that point into it.
//!
//! Errors end up in logs, and a secret may stand anywhere in a broken file. So a quoted line is masked
//! but for its key, its punctuation and what the caller knows to be harmless.

use std::{ops::Range, path::Path};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use crate::{ConfigError, file::File};

pub(crate) type Span = Range<usize>;

#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub path: &'a Path,
    pub text: &'a str,
}

/// Whether the text that an error points at may be shown.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Quote {
    Shown,
    Masked,
}

impl<'a> Source<'a> {
    pub fn new(path: &'a Path, text: &'a str) -> Self {
        Self { path, text: text.trim_start_matches('\u{feff}') }
    }

    /// For an app's file; any other is JSON.
    pub fn is_toml(&self) -> bool {
        self.path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
    }

    pub fn parse_toml(&self) -> Result<File, ConfigError> {
        toml::from_str(self.text).map_err(|error| self.toml_error(&error))
    }

    pub fn warning(&self, span: &Span, why: &str) -> String {
        printable(&format!("{}:{}: {why}", self.path.display(), self.line(span)))
    }

    pub fn line(&self, span: &Span) -> usize {
        self.text.bytes().take(span.start).filter(|byte| *byte == b'\n').count() + 1
    }

    pub fn error(&self, span: &Span, quote: Quote, message: &str) -> ConfigError {
        let at = self.text.floor_char_boundary(span.start);
        let start = self.text[..at].rfind('\n').map_or(0, |newline| newline + 1);
        let text = self.text[start..].lines().next().unwrap_or_default();
        let within = |offset: usize| text.floor_char_boundary(offset.saturating_sub(start));
        let marked = within(at)..within(span.end);
        let shown = if quote == Quote::Shown { marked.clone() } else { 0..0 };

        let line = self.line(span);
        let snippet = Snippet::source(mask(text, &shown))
            .path(self.path.to_string_lossy())
            .line_start(line)
            .annotation(AnnotationKind::Primary.span(marked));
        let report = [Level::ERROR.no_name().primary_title(message).element(snippet)];
        let report = Renderer::plain().render(&report);
        ConfigError::Invalid { path: self.path.into(), line, report }
    }

    /// Rewords the parser's error: serde quotes the values that it refuses.
    pub fn toml_error(&self, error: &toml::de::Error) -> ConfigError {
        let span = error.span().unwrap_or_default();
        let message = error.message();
        if let Some(unknown) = message.strip_prefix("unknown field `") {
            let (key, expected) = unknown.rsplit_once("`, expected ").unwrap_or((unknown, ""));
            let hint = match nearest(key, expected.split('`').skip(1).step_by(2)) {
                Some(known) => format!("did you mean `{known}`?"),
                None => format!("expected {expected}"),
            };
            return self.error(&span, Quote::Shown, &format!("unknown key `{key}`; {hint}"));
        }
        let message = match message.rsplit_once(", expected ") {
            Some((found, expected)) if found.starts_with("invalid type") => match expected {
                "a sequence" => "expected a list, in [ ]".into(),
                "a map" => "expected a table of names and values".into(),
                _ => format!("expected {expected}"),
            },
            _ => message.replace("missing field", "missing key"),
        };
        self.error(&span, Quote::Masked, &(message + self.pasted(&span)))
    }

    /// Pasted from a page or a chat, these look right, and masking would hide them.
    pub fn pasted(&self, span: &Span) -> &'static str {
        match self.text.get(span.start..).and_then(|rest| rest.chars().next()) {
            Some('‘' | '’' | '“' | '”') => "; type a straight quote for this curly one",
            _ if self.text.trim_start().starts_with("```") => "; remove the ``` lines around it",
            Some(c) if c.is_whitespace() && !c.is_ascii() => {
                "; type a plain space for this special one"
            }
            _ => "",
        }
    }
}

/// Spells out whatever could act on a terminal, or hide in one.
pub(crate) fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '"' | '\'' | '\\' => shown.push(c),
            _ => shown.extend(c.escape_debug()),
        }
    }
    shown
}

fn nearest<'a>(key: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let key = key.to_lowercase();
    let scored = known.map(|known| (strsim::jaro_winkler(&key, known), known));
    scored.filter(|(score, _)| *score > 0.82).max_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1)
}

/// Keeps every byte's offset.
fn mask(line: &str, shown: &Span) -> String {
    let key = 0..key_length(line);
    let mut masked = String::with_capacity(line.len());
    for (at, c) in line.char_indices() {
        if key.contains(&at) || shown.contains(&at) || "\"'[]{},=#\\ \t".contains(c) {
            masked.push(c);
        } else {
            masked.extend(std::iter::repeat_n('*', c.len_utf8()));
        }
    }
    masked
}

/// How much of the line is a table's header, or the key before a value.
fn key_length(line: &str) -> usize {
    let is_bare = |c: char| c.is_ascii_alphanumeric() || "_-.[ \t".contains(c);
    let rest = line.trim_start_matches(is_bare);
    let is_header = line.trim_start().starts_with('[');
    // Base64 on a line of its own also ends in `=`, but nothing follows.
    let has_value = rest.starts_with('=') && !rest.trim_matches(['=', ' ', '\t']).is_empty();
    if is_header || has_value { line.len() - rest.len() } else { 0 }
}
