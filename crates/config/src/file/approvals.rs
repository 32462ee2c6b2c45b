//! The shape of `[approvals]`.

use std::{num::NonZeroUsize, time::Duration};

use http::HeaderValue;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use super::{Named, Setting, shown};
use crate::Approvals;

/// How calls wait for a person under an `ask` rule. See [approvals.md](approvals.md).
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table, headed [approvals]")]
pub(crate) struct ApprovalsTable {
    /// How long a call waits. No answer is a refusal.
    #[schemars(extend("default" = shown(Approvals::default().timeout)))]
    pub timeout: Option<Setting<Duration>>,
    /// The most calls of one user that wait at once.
    #[schemars(extend("default" = Approvals::default().waiting_per_user))]
    pub waiting_per_user: Option<Setting<NonZeroUsize>>,
    pub webhook: Option<WebhookTable>,
}

/// Announces each call that joins the queue.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table headed [approvals.webhook], with `url`")]
pub(crate) struct WebhookTable {
    /// Gets a POST of JSON.
    pub url: Setting<Url>,
    /// Sent with each POST.
    #[schemars(with = "Option<IndexMap<String, Setting<HeaderValue>>>")]
    pub headers: Option<Named<Setting<HeaderValue>>>,
    /// Whether the POST holds the call's arguments.
    #[schemars(extend("default" = false))]
    pub include_arguments: Option<Setting<bool>>,
}
