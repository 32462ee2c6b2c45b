//! A sentence embedder.

use std::path::Path;

#[derive(Debug, thiserror::Error)]
#[error("embedding models are not supported yet")]
pub struct ModelError;

pub struct Model;

impl Model {
    /// What a model's folder must hold.
    pub const FILES: &[&str] = &["config.json", "tokenizer.json", "model.safetensors"];

    pub fn load(_folder: &Path) -> Result<Self, ModelError> {
        Err(ModelError)
    }
}
