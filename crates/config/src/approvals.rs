//! How calls wait for a person.

use std::{fmt, time::Duration};

use http::HeaderMap;
use url::Url;

#[derive(Clone, Debug)]
pub struct Approvals {
    pub timeout: Duration,
    pub waiting_per_user: usize,
    pub webhook: Option<Webhook>,
}

impl Default for Approvals {
    fn default() -> Self {
        Self { timeout: Duration::from_mins(5), waiting_per_user: 20, webhook: None }
    }
}

#[derive(Clone)]
pub struct Webhook {
    pub url: Url,
    pub headers: HeaderMap,
    pub include_arguments: bool,
}

/// A webhook's URL is often its credential.
impl fmt::Debug for Webhook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Webhook").finish_non_exhaustive()
    }
}
