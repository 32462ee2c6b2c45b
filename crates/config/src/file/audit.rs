//! The shape of `[audit]`.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Setting,
    kinds::{Age, Size},
};
use crate::Audit;

/// The [audit trail](audit.md): one row for each call and each admin action.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table, headed [audit]")]
pub(crate) struct AuditTable {
    /// Whether rows are recorded.
    #[schemars(extend("default" = Audit::default().enabled))]
    pub enabled: Option<Setting<bool>>,
    /// Keep the arguments of each call, up to 64 KiB.
    #[schemars(extend("default" = Audit::default().arguments))]
    pub arguments: Option<Setting<bool>>,
    /// Keep the result of each call, up to 64 KiB.
    #[schemars(extend("default" = Audit::default().results))]
    pub results: Option<Setting<bool>>,
    /// Older rows are deleted.
    #[schemars(extend("default" = format!("{}days", Audit::default().max_age.as_secs() / 86_400)))]
    pub max_age: Option<Setting<Age>>,
    /// The oldest rows are deleted while the trail takes more than this.
    #[schemars(extend("default" = format!("{}GiB", Audit::default().max_size >> 30)))]
    pub max_size: Option<Setting<Size>>,
    /// The memory for rows that are not stored yet. While it is full, new calls wait.
    #[schemars(extend("default" = format!("{}MiB", Audit::default().queue >> 20)))]
    pub queue: Option<Setting<Size>>,
}
