//! The shape of `[search]`.

use policy::Mode;
use schemars::{JsonSchema, Schema, json_schema};
use serde::Deserialize;

use super::{
    Setting,
    kinds::{Kind, Place, one_of},
};

pub(crate) const DEFAULT_MODEL: &str = "sentence-transformers/all-MiniLM-L6-v2";

/// How tools are ranked. See [search.md](search.md).
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table, headed [search]")]
pub(crate) struct SearchTable {
    /// The embedding model: a name on Hugging Face, a folder, or `false` to search by words alone. It
    /// is loaded only once a profile has `mode = "search"`.
    #[schemars(schema_with = "model_schema", default, extend("default" = DEFAULT_MODEL))]
    pub model: Option<Setting<Place>>,
}

fn model_schema(_: &mut schemars::SchemaGenerator) -> Schema {
    json_schema!({ "title": "name, path or `false`", "type": ["string", "boolean"] })
}

impl Kind for Mode {
    const NAME: &str = "mode";
    const EXPECTED: &str = r#""list" or "search""#;

    fn parse(text: &str) -> Option<Self> {
        match text.trim() {
            "list" => Some(Self::List),
            "search" => Some(Self::Search),
            _ => None,
        }
    }

    fn schema() -> Schema {
        one_of(&["list", "search"])
    }
}
