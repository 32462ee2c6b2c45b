//! Which rows are wanted.

use std::ops::Range;

use super::{
    Kind, Outcome,
    block::{Line, Outline},
};

/// A row must meet all that is set.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub user: Option<String>,
    pub server: Option<String>,
    pub tool: Option<String>,
    pub kind: Option<Kind>,
    pub outcome: Option<Outcome>,
    /// Inclusive.
    pub since: Option<i64>,
    /// Exclusive.
    pub until: Option<i64>,
}

impl Filter {
    pub(super) fn times(&self) -> Range<i64> {
        self.since.unwrap_or(0)..self.until.unwrap_or(i64::MAX)
    }

    /// The lines that it admits. `None` if the outline is damaged.
    pub(super) fn lines(&self, outline: &Outline<'_>) -> Option<Vec<Line>> {
        let is = |wanted: &Option<String>, name| wanted.as_deref().is_none_or(|it| it == name);
        let users = Vec::from_iter(outline.users.iter().map(|user| is(&self.user, *user)));
        let tools = outline.tools.iter();
        let tools = Vec::from_iter(tools.map(|it| is(&self.server, it.0) && is(&self.tool, it.1)));
        let sorts = Vec::from_iter(outline.sorts.iter().map(|&(kind, outcome)| {
            self.kind.is_none_or(|it| it == kind) && self.outcome.is_none_or(|it| it == outcome)
        }));
        if ![&users, &tools, &sorts].iter().all(|admitted| admitted.contains(&true)) {
            return Some(Vec::new());
        }
        let (mut lines, times) = (outline.lines()?, self.times());
        lines.retain(|line| {
            users[line.user as usize]
                && tools[line.tool as usize]
                && sorts[line.sort as usize]
                && times.contains(&line.at)
        });
        Some(lines)
    }
}
