//! What is searched of a tool, and how much of it.

use crate::words::{parts, words};

/// Bytes read of a name, and of a query.
const SHORT_TEXT: usize = 512;
/// Bytes read of a description, and again of all parameters together.
const LONG_TEXT: usize = 4096;
/// Bytes of a description that are offered to the model.
const EMBEDDED_TEXT: usize = 1024;

/// A tool's definition, as search sees it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Document {
    pub server: String,
    pub name: String,
    pub description: String,
    /// Each parameter's name and description.
    pub parameters: Vec<(String, String)>,
}

/// What the model reads of a tool: its server and name, and its description. It reads them apart,
/// since in one text a long description drowns a telling name.
pub(crate) type Reading = [String; 2];

impl Document {
    pub(crate) fn server(&self) -> &str {
        start(&self.server, SHORT_TEXT)
    }

    pub(crate) fn name(&self) -> &str {
        start(&self.name, SHORT_TEXT)
    }

    pub(crate) fn description(&self) -> &str {
        start(&self.description, LONG_TEXT)
    }

    /// The parameters are left to BM25, because they are much alike across a server's tools, and would
    /// blur what sets each apart.
    pub(crate) fn reading(&self) -> Reading {
        let [server, name] = [self.server(), self.name()]
            .map(|text| words(text).flat_map(parts).collect::<Vec<_>>().join(" "));
        let description = start(self.description.trim(), EMBEDDED_TEXT);
        [format!("{server} {name}"), if description.is_empty() { name } else { description.into() }]
    }

    /// The parameters' names and descriptions in turn.
    pub(crate) fn parameters(&self) -> impl Iterator<Item = &str> {
        let texts = self.parameters.iter().flat_map(|(name, about)| [name, about]);
        texts.scan(LONG_TEXT, |left, text| {
            let text = (*left > 0).then(|| start(text, *left))?;
            *left = left.saturating_sub(text.len() + 1);
            Some(text)
        })
    }
}

/// The part of a query that is read.
pub(crate) fn bounded_query(query: &str) -> &str {
    start(query, SHORT_TEXT)
}

fn start(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}
