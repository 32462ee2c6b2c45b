//! The shape of `[tls]`.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Setting, kinds::Place};

/// Serves [HTTPS](deploy.md#tls). Renewed files are picked up without a restart.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table headed [tls], with `certificate` and `key`")]
pub(crate) struct TlsTable {
    /// A PEM file with the gateway's certificate, and then any intermediate ones.
    pub certificate: Setting<Place>,
    /// A PEM file with its private key, not encrypted.
    pub key: Setting<Place>,
}
