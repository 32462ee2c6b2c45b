//! Rows as bytes: one after another while they wait, and with each label once when stored.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::{Facts, Label, Row};

const MAX_ROWS: usize = 1024;
const MAX_BYTES: usize = 256 << 10;

/// Rows that will become one block.
#[derive(Default)]
pub struct Chunk {
    bytes: Vec<u8>,
    rows: usize,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Block<'a> {
    #[serde(borrow)]
    pub labels: Vec<Label<'a>>,
    /// Each with the place of its label.
    pub rows: Vec<(usize, Facts<'a>)>,
}

impl Chunk {
    /// Returns the bytes that it added.
    pub fn push(&mut self, row: &Row<'_>) -> usize {
        let before = self.bytes.len();
        postcard::to_io(&(&row.label, &row.facts), &mut self.bytes).expect("a Vec takes any write");
        self.rows += 1;
        self.bytes.len() - before
    }

    pub fn is_full(&self) -> bool {
        self.rows >= MAX_ROWS || self.bytes.len() >= MAX_BYTES
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn bytes(&self) -> usize {
        self.bytes.len()
    }

    pub(super) fn pack(&self) -> postcard::Result<Block<'_>> {
        let mut block = Block { labels: Vec::new(), rows: Vec::with_capacity(self.rows) };
        let mut places = HashMap::default();
        let mut rest = &self.bytes[..];
        while !rest.is_empty() {
            let (label, after) = postcard::take_from_bytes(rest)?;
            let place = *places.entry(&rest[..rest.len() - after.len()]).or_insert_with(|| {
                block.labels.push(label);
                block.labels.len() - 1
            });
            let (facts, after) = postcard::take_from_bytes(after)?;
            block.rows.push((place, facts));
            rest = after;
        }
        Ok(block)
    }
}

impl<'a> Block<'a> {
    pub fn open(contents: &'a [u8]) -> Option<Self> {
        let block: Self = postcard::from_bytes(contents).ok()?;
        block.rows.iter().all(|(place, _)| *place < block.labels.len()).then_some(block)
    }
}
