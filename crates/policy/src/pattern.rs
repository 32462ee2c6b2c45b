//! Globs over the names of servers and tools.

use std::{
    fmt,
    hash::{Hash, Hasher},
};

use globset::{GlobBuilder, GlobMatcher};

#[derive(Clone, Debug)]
pub struct Pattern {
    text: String,
    /// `None` for a plain name, which most patterns are.
    glob: Option<GlobMatcher>,
}

impl Pattern {
    /// `*` and `?` match any character, a slash too.
    pub fn parse(text: &str) -> Option<Self> {
        let glob = GlobBuilder::new(text).backslash_escape(true).build().ok()?;
        let glob = text.contains(['*', '?', '[', '{', '\\']).then(|| glob.compile_matcher());
        (!text.is_empty()).then(|| Self { text: text.into(), glob })
    }

    pub fn matches(&self, name: &str) -> bool {
        self.glob.as_ref().map_or_else(|| self.text == name, |glob| glob.is_match(name))
    }
}

impl Hash for Pattern {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.text.hash(state);
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// `<server>/<its own tool name>`. The halves match apart, so no tool's name can pass for a server's.
#[derive(Clone, Debug, Hash)]
pub struct ToolPattern {
    pub server: Pattern,
    pub tool: Pattern,
}

impl ToolPattern {
    pub fn parse(text: &str) -> Option<Self> {
        let (server, tool) = if text == "*" { (text, text) } else { text.split_once('/')? };
        Some(Self { server: Pattern::parse(server)?, tool: Pattern::parse(tool)? })
    }

    pub fn matches(&self, server: &str, tool: &str) -> bool {
        self.server.matches(server) && self.tool.matches(tool)
    }
}

impl fmt::Display for ToolPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.server, self.tool)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_character_in_a_tools_name_slips_past_a_star() {
        let pattern = ToolPattern::parse("git/push*").unwrap();
        for tool in ["push", "push/force", "push\nnow", "push/", "push/..", "push é"] {
            assert!(pattern.matches("git", tool), "{tool:?}");
        }
    }

    #[test]
    fn a_star_in_the_server_half_stays_there() {
        assert!(!ToolPattern::parse("*/read").unwrap().matches("evil", "wipe/read"));
    }
}
