//! Finds the lines that match a pattern, in time linear in the text.

use std::{fmt::Write, time::Instant};

use super::pattern::{Pattern, STRIDE, Scan};

/// A longer line, such as compact JSON, is shown only around its matches.
const EXCERPT: usize = 400;
const _: () = assert!(EXCERPT < STRIDE / 2, "a search that runs out of time must have got on");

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

/// Searches from `from` on, until the lines would take more than `size`, or until `deadline`.
pub fn grep(
    text: &str,
    pattern: &mut Pattern,
    from: usize,
    size: usize,
    deadline: Instant,
) -> Found {
    let mut lines = String::new();
    let mut base = text[..from].rfind('\n').map_or(0, |at| at + 1);
    for whole in text[base..].split_inclusive('\n') {
        let line = whole.trim_end_matches(['\n', '\r']);
        let (mut at, mut shown) = (from.saturating_sub(base), None);
        while at <= line.len() && shown != Some(line.len()) {
            let has_got_on = base + at > from;
            if has_got_on && Instant::now() >= deadline {
                return Found { lines, next: Some(base + at) };
            }
            let hit = match pattern.scan(line, at, deadline) {
                Scan::Match(hit) => hit,
                Scan::NoMatch => break,
                Scan::OutOfTime(_) if has_got_on => return Found { lines, next: Some(base + at) },
                // Starting there again would end the same way. A match may have begun just before.
                Scan::OutOfTime(reached) => {
                    let next = base + line.floor_char_boundary(reached - EXCERPT);
                    return Found { lines, next: Some(next) };
                }
            };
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
    use std::time::Duration;

    use super::*;

    const AMPLE: Duration = Duration::from_hours(1);

    fn found(text: &str, pattern: &str, from: usize, time: Duration) -> Found {
        grep(text, &mut Pattern::new(pattern).unwrap(), from, 1000, Instant::now() + time)
    }

    /// The lines of each reply, going on as the notes say.
    fn replies(text: &str, pattern: &str, time: Duration) -> Vec<String> {
        let (mut all, mut next) = (Vec::new(), Some(0));
        while let Some(from) = next {
            let part = found(text, pattern, from, time);
            assert!(part.lines.len() <= 1000 && part.next.is_none_or(|next| next > from));
            all.push(part.lines);
            next = part.next;
        }
        all
    }

    #[test]
    fn a_line_is_shown_once_and_anchors_mean_its_ends() {
        let lines = |pattern, from| found("aa\r\nba\n\nab", pattern, from, AMPLE).lines;
        assert_eq!(lines("a", 0), "0: aa\n4: ba\n8: ab\n");
        assert_eq!(lines("a$|^$", 0), "0: aa\n4: ba\n7: \n");
        assert_eq!(lines("^a", 1), "8: ab\n");
    }

    #[test]
    fn words_end_beside_any_text() {
        let lines = |pattern| found("é cat\ncats\na\\b", pattern, 0, AMPLE).lines;
        assert_eq!(lines(r"\bcat\b"), "0: é cat\n");
        assert_eq!(lines(r"(?i)É|cat\B"), "0: é cat\n7: cats\n");
        assert_eq!(lines(r"\\b"), "12: a\\b\n");
    }

    #[test]
    fn a_bad_pattern_is_refused_with_the_cause() {
        for (pattern, cause) in [("(", "unclosed group"), (r"(\w{100}){100}", "exceeded limit")] {
            let refusal = Pattern::new(pattern).err().unwrap();
            assert!(refusal.contains(cause), "{refusal}");
        }
    }

    #[test]
    fn every_match_in_one_long_line_is_reached() {
        let text: String = (0..20).map(|n| format!("{}<{n}>", "é".repeat(333))).collect();
        for pattern in [r"<\d+>", "", ".*x|."] {
            let all = replies(&text, pattern, AMPLE).concat();
            assert!((0..20).all(|n| all.contains(&format!("<{n}>"))), "{pattern}: {all}");
        }
        assert_eq!(replies(&text, "^é.*<0>.*<19>$", AMPLE).concat().lines().count(), 1);
    }

    #[test]
    fn a_search_stops_within_a_line_and_goes_on_across_the_stop() {
        for before in (STRIDE - 10..STRIDE + 10).chain([10 * STRIDE]) {
            let text = format!("{}needle{}\nneedle", "x".repeat(before), "é".repeat(STRIDE));
            let parts = replies(&text, "needle", Duration::ZERO);
            assert!(parts.len() > text.len() / STRIDE);
            assert_eq!(parts.concat().matches("needle").count(), 2, "{before}");
        }
    }
}
