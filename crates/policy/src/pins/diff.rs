//! Two versions side by side, with nothing in them hidden from the reader.

use std::time::Duration;

use similar::TextDiff;
use wire::Json;

use super::version::{Version, write};

/// After this a diff is still right, but may mark more lines than it must.
const PATIENCE: Duration = Duration::from_millis(100);

/// The whole of both, as lines that start with `-`, `+` or a space.
pub fn diff(pinned: Option<&Version>, offered: &Version) -> Vec<String> {
    let (old, new) = (pinned.map(laid_out).unwrap_or_default(), laid_out(offered));
    let (old, new) = (Vec::from_iter(old.lines()), Vec::from_iter(new.lines()));
    let diff = TextDiff::configure().timeout(PATIENCE).diff_slices(&old, &new);
    diff.iter_all_changes()
        .map(|line| format!("{} {}", line.tag(), visible(line.value())))
        .collect()
}

fn laid_out(version: &Version) -> String {
    let Ok(value) = Json::parse(version.text.clone()) else { return version.text.clone() };
    let mut text = String::new();
    write(&value, 0, true, &mut text);
    text
}

/// Spells out controls, format characters, marks, odd spaces and the letters that have no shape.
/// JSON has doubled every backslash, so text cannot pose as such an escape.
fn visible(line: &str) -> String {
    let mut out = String::with_capacity(line.len());
    for c in line.chars() {
        let is_blank = matches!(c, '\u{115f}' | '\u{1160}' | '\u{2800}' | '\u{3164}' | '\u{ffa0}');
        if c.is_ascii_graphic() || (c.escape_debug().len() == 1 && !is_blank) {
            out.push(c);
        } else {
            out.extend(c.escape_unicode());
        }
    }
    out
}
