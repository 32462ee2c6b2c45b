//! Rows as they are stored: in two parts, each of which holds a name once.

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::{Facts, Kind, Label, Outcome, Row};
use crate::Result;

/// A block is full at either.
pub(super) const MAX_ROWS: usize = 1024;
pub(super) const MAX_BYTES: usize = 256 << 10;
/// What a block's other columns and its index entry take.
const OVERHEAD: usize = 96;

/// The columns of a block, but for its id.
pub(super) struct Packed {
    pub row_count: i64,
    pub first_at: i64,
    pub last_at: i64,
    pub weight: i64,
    pub outline: Vec<u8>,
    pub contents: Vec<u8>,
}

/// The names come first, and often show that the lines need not be read.
pub(super) struct Outline<'a> {
    pub users: Vec<&'a str>,
    /// Each a server and its tool.
    pub tools: Vec<(&'a str, &'a str)>,
    pub sorts: Vec<(Kind, Outcome)>,
    lines: &'a [u8],
}

/// One row in an outline.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Line {
    /// In its block.
    #[serde(skip)]
    pub place: u32,
    /// Its place among the outline's users, as the next two are among its tools and sorts.
    pub user: u32,
    pub tool: u32,
    pub sort: u8,
    /// Stored as the time since the line before.
    pub at: i64,
    pub micros: u64,
}

#[derive(Deserialize)]
struct Contents<'a> {
    #[serde(borrow)]
    texts: Vec<[&'a str; 7]>,
    rests: Vec<Rest<'a>>,
}

/// The place of a row's texts, its sizes, its arguments and its result.
type Rest<'a> = (usize, u64, u64, &'a str, &'a str);

impl Packed {
    /// `None` without rows.
    pub fn of(rows: &[Row<'_>]) -> Result<Option<Self>> {
        let times = rows.iter().map(|row| row.facts.at);
        let Some((first_at, last_at)) = times.clone().min().zip(times.max()) else {
            return Ok(None);
        };
        let mut users = IndexSet::<_, RandomState>::default();
        let mut tools = IndexSet::<_, RandomState>::default();
        let mut sorts = IndexSet::<_, RandomState>::default();
        let mut texts = IndexSet::<_, RandomState>::default();
        let mut before = 0;
        let split = |&Row { label, facts }| {
            let line = Line {
                place: 0,
                user: users.insert_full(label.user).0 as u32,
                tool: tools.insert_full((label.server, label.tool)).0 as u32,
                sort: sorts.insert_full((label.kind, label.outcome)).0 as u8,
                at: facts.at.wrapping_sub(std::mem::replace(&mut before, facts.at)),
                micros: facts.micros,
            };
            let Label { app, profile, method, target, decision, rule, detail, .. } = label;
            let text = texts.insert_full([app, profile, method, target, decision, rule, detail]).0;
            (line, (text, facts.request_bytes, facts.result_bytes, facts.arguments, facts.result))
        };
        let (lines, rests): (Vec<Line>, Vec<Rest<'_>>) = rows.iter().map(split).unzip();
        let outline = postcard::to_stdvec(&(users, tools, sorts, lines))?;
        let contents = postcard::to_stdvec(&(texts, rests))?;
        let (row_count, weight) = (rows.len(), OVERHEAD + outline.len() + contents.len());
        let (row_count, weight) = (row_count as i64, weight as i64);
        Ok(Some(Self { row_count, first_at, last_at, weight, outline, contents }))
    }
}

/// Here and below, `None` means damage.
impl<'a> Outline<'a> {
    pub fn open(bytes: &'a [u8]) -> Option<Self> {
        let ((users, tools, sorts), lines) = postcard::take_from_bytes(bytes).ok()?;
        Some(Self { users, tools, sorts, lines })
    }

    pub fn lines(&self) -> Option<Vec<Line>> {
        let (mut lines, mut at): (Vec<Line>, i64) = (postcard::from_bytes(self.lines).ok()?, 0);
        for (place, line) in (0..).zip(&mut lines) {
            self.users.get(line.user as usize).and(self.tools.get(line.tool as usize))?;
            self.sorts.get(line.sort as usize)?;
            at = at.wrapping_add(line.at);
            (line.place, line.at) = (place, at);
        }
        Some(lines)
    }

    /// The rows of some of its own lines.
    pub fn rows(&self, lines: &[Line], contents: &'a [u8]) -> Option<Vec<Row<'a>>> {
        let Contents { texts, rests } = postcard::from_bytes(contents).ok()?;
        let row = |&Line { place, user, tool, sort, at, micros }| {
            let (kind, outcome) = self.sorts[sort as usize];
            let (user, (server, tool)) = (self.users[user as usize], self.tools[tool as usize]);
            let (text, request_bytes, result_bytes, arguments, result) =
                *rests.get(place as usize)?;
            let [app, profile, method, target, decision, rule, detail] = *texts.get(text)?;
            let named = Label { kind, outcome, user, server, tool, ..Label::default() };
            Some(Row {
                label: Label { app, profile, method, target, decision, rule, detail, ..named },
                facts: Facts { at, micros, request_bytes, result_bytes, arguments, result },
            })
        };
        lines.iter().map(row).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Databases hold these bytes, so other ones need a migration.
    #[test]
    fn the_stored_format_stays_as_it_is() {
        use {Kind::*, Outcome::*};
        let outline = [
            &b"\x02\x01u\x01v"[..],
            b"\x01\x01s\x01t",
            &[5, 0, 0, 0, 1, 0, 2, 1, 3, 1, 4],
            &[
                5, 0, 0, 0, 0xd0, 0x0f, 9, 0, 0, 1, 1, 9, 0, 0, 2, 1, 9, 0, 0, 3, 1, 9, 1, 0, 4, 1,
                9,
            ],
        ];
        let texts = b"\x01\x01a\x01p\x01m\x01g\x01d\x01r\x01e\x05";
        let contents = [&texts[..], &b"\x00\x06\x07\x02{}\x02[]".repeat(5)].concat();
        let outline = outline.concat();

        let row = |(kind, outcome, user, at)| {
            let [server, tool, app, profile, method] = ["s", "t", "a", "p", "m"];
            let [target, decision, rule, detail, arguments, result] =
                ["g", "d", "r", "e", "{}", "[]"];
            let named = Label { kind, outcome, user, server, tool, ..Label::default() };
            Row {
                label: Label { app, profile, method, target, decision, rule, detail, ..named },
                facts: Facts {
                    at,
                    micros: 9,
                    request_bytes: 6,
                    result_bytes: 7,
                    arguments,
                    result,
                },
            }
        };
        let rows = [
            (Call, Ok, "u", 1000),
            (Call, ToolError, "u", 999),
            (Call, Denied, "u", 998),
            (Admin, Failed, "u", 997),
            (Admin, Cancelled, "v", 996),
        ]
        .map(row);
        let packed = Packed::of(&rows).unwrap().unwrap();
        assert_eq!((&packed.outline, &packed.contents), (&outline, &contents));
        let opened = Outline::open(&outline).unwrap();
        assert_eq!(opened.rows(&opened.lines().unwrap(), &contents).unwrap(), rows);
    }
}
