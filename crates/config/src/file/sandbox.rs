//! `sandbox`, which is a switch or a table.

use std::fmt;

use schemars::JsonSchema;
use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, Visitor, value::MapAccessDeserializer},
};

use super::{Setting, kinds::FilePath};

#[derive(Clone)]
pub(crate) enum SandboxSetting {
    Switch(String),
    Table(SandboxTable),
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("type" = ["object", "boolean", "string"]))]
pub(crate) struct SandboxTable {
    /// Files and folders that it may read and run. With this or `write`, it gets no others but the
    /// system's and its own.
    pub read: Option<Vec<Setting<FilePath>>>,
    /// Files and folders that it may also change.
    pub write: Option<Vec<Setting<FilePath>>>,
    /// Whether it may use the network, loopback included.
    #[schemars(extend("default" = true))]
    pub network: Option<Setting<bool>>,
}

impl<'de> Deserialize<'de> for SandboxSetting {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Either)
    }
}

struct Either;

impl<'de> Visitor<'de> for Either {
    type Value = SandboxSetting;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("true, false, or a table with `read`, `write` or `network`")
    }

    fn visit_bool<E>(self, on: bool) -> Result<Self::Value, E> {
        Ok(SandboxSetting::Switch(on.to_string()))
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(SandboxSetting::Switch(text.into()))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        SandboxTable::deserialize(MapAccessDeserializer::new(map)).map(SandboxSetting::Table)
    }
}
