//! Ranks tools for a query: BM25 over their words, joined by a small embedding model when there is one.
//! Its only I/O is reading a model's folder.

mod bm25;
mod document;
mod index;
mod model;
#[cfg(test)]
mod tests;
mod words;

pub use document::Document;
pub use index::Index;
pub use model::{Model, ModelError};
