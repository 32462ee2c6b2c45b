//! Divides text into parts.

use policy::OwnTool;

/// Where the part that starts at `start` ends: after a line, unless that wastes half of `size`.
pub fn end(text: &str, start: usize, size: usize) -> usize {
    let end = text.floor_char_boundary(start + size);
    if end == text.len() {
        return end;
    }
    let line = text[start..end].rfind('\n').filter(|at| *at >= size / 2);
    line.map_or(end, |at| start + at + 1)
}

/// Tells the model what it has, and how to go on.
pub fn note(handle: &str, start: usize, end: usize, total: usize) -> String {
    let shown = format!("Bytes {start} to {end} of {total}");
    if end == total {
        return format!("[{shown}. That is the end.]");
    }
    let tool = OwnTool::ReadResult.name();
    format!(
        "[{shown}. To read on, call {tool} with {{\"handle\":\"{handle}\",\"offset\":{end}}}; \
         to search, give it a \"pattern\".]"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_ends_after_a_line_or_else_a_character() {
        assert_eq!(end("abcdef\ngh\nijkl", 0, 8), 7);
        assert_eq!(end("a\ncdefghijkl", 0, 8), 8);
        assert_eq!(end("a🦀🦀🦀", 1, 7), 5);
        assert_eq!(end("abcdef\ng", 0, 8), 8);
    }
}
