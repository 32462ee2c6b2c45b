//! Finds the lines that match a pattern, in time linear in the text.

use std::{
    fmt::Write,
    time::{Duration, Instant},
};

use regex::{Regex, RegexBuilder};

const LONGEST_PATTERN: usize = 1000;
const LARGEST_PROGRAM: usize = 1 << 20;
/// A longer line, such as compact JSON, is shown only around its matches.
const EXCERPT: usize = 400;
/// After this, a search stops at the end of its line.
const PATIENCE: Duration = Duration::from_secs(1);

pub struct Found {
    /// Each is `<offset>: <text>`.
    pub lines: String,
    /// Where to go on, unless all was searched.
    pub next: Option<usize>,
}

impl Found {
    /// Tells the model what was searched, and how to go on.
    pub fn note(&self, from: usize, total: usize) -> String {
        match self.next {
            Some(next) => format!(
                "[Searched bytes {from} to {next} of {total}. To search on, repeat with \"offset\":{next}.]"
            ),
            None if self.lines.is_empty() => format!("[No match in bytes {from} to {total}.]"),
            None => format!("[Searched bytes {from} to {total}. That is the end.]"),
        }
    }
}

pub fn compile(pattern: &str) -> Result<Regex, String> {
    if pattern.len() > LONGEST_PATTERN {
        return Err(format!("The pattern is over {LONGEST_PATTERN} bytes long."));
    }
    let regex = RegexBuilder::new(pattern).size_limit(LARGEST_PROGRAM).build();
    regex.map_err(|error| format!("The pattern cannot be used: {error}"))
}

/// Searches from `from` on, until the lines would take more than `size`.
pub fn grep(text: &str, regex: &Regex, from: usize, size: usize) -> Found {
    let (mut lines, began) = (String::new(), Instant::now());
    let mut base = text[..from].rfind('\n').map_or(0, |at| at + 1);
    for whole in text[base..].split_inclusive('\n') {
        if base > from && began.elapsed() > PATIENCE {
            return Found { lines, next: Some(base) };
        }
        let line = whole.trim_end_matches(['\n', '\r']);
        let (mut at, mut shown) = (from.saturating_sub(base), None);
        // The earliest end, since looking for each match's full extent can take quadratic time.
        while at <= line.len()
            && shown != Some(line.len())
            && let Some(hit) = regex.shortest_match_at(line, at)
        {
            if shown.is_none_or(|shown| hit > shown) {
                let start = hit.saturating_sub(EXCERPT / 2).min(line.len().saturating_sub(EXCERPT));
                let start = line.ceil_char_boundary(start);
                let end = line.floor_char_boundary(start + EXCERPT);
                let before = lines.len();
                let _ = writeln!(lines, "{}: {}", base + start, &line[start..end]);
                if lines.len() > size {
                    lines.truncate(before);
                    return Found { lines, next: Some(base + at) };
                }
                shown = Some(end);
            }
            at = if hit > at { hit } else { line.ceil_char_boundary(at + 1).max(at + 1) };
        }
        base += whole.len();
    }
    Found { lines, next: None }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(text: &str, pattern: &str, from: usize) -> Found {
        grep(text, &compile(pattern).unwrap(), from, 1000)
    }

    #[test]
    fn a_line_is_shown_once_and_anchors_mean_its_ends() {
        assert_eq!(found("aa\r\nba\n\nab", "a", 0).lines, "0: aa\n4: ba\n8: ab\n");
        assert_eq!(found("aa\r\nba\n\nab", "a$|^$", 0).lines, "0: aa\n4: ba\n7: \n");
        assert_eq!(found("aa\r\nba\n\nab", "^a", 1).lines, "8: ab\n");
    }

    #[test]
    fn every_match_in_one_long_line_is_reached() {
        let text: String = (0..20).map(|n| format!("{}<{n}>", "é".repeat(333))).collect();
        for pattern in [r"<\d+>", "", ".*x|."] {
            let (mut all, mut next) = (String::new(), Some(0));
            while let Some(from) = next {
                let part = found(&text, pattern, from);
                assert!(part.lines.len() <= 1000 && part.next.is_none_or(|next| next > from));
                all += &part.lines;
                next = part.next;
            }
            assert!((0..20).all(|n| all.contains(&format!("<{n}>"))), "{pattern}: {all}");
        }
    }
}
