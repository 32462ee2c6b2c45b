//! The audit trail's way in. Rows wait in memory, and are written in batches off the path of a call.

mod action;
mod queue;
mod refusal;
mod writer;

use std::borrow::Cow;

pub use action::AdminAction;
pub use queue::Audit;
pub use refusal::ShutOut;
use store::{
    StoreError,
    audit::{Cursor, Filter, Page, Row},
};
use telemetry::secrets::redact;

use crate::Gateway;

/// The most bytes kept of a name, of a URI or a cause, and of arguments or a result.
pub(crate) const MAX_NAME: usize = 256;
pub(crate) const MAX_TEXT: usize = 1024;
pub(crate) const MAX_PAYLOAD: usize = 64 << 10;

/// Text from outside, as a row may hold it. Secrets go first, since half of one would not be found.
pub(crate) fn fit(text: &str, max: usize) -> Cow<'_, str> {
    match text {
        "" => Cow::Borrowed(""),
        _ => match redact(text) {
            Cow::Borrowed(text) => cut(text, max).into(),
            Cow::Owned(text) => cut(&text, max).to_owned().into(),
        },
    }
}

pub(crate) fn cut(text: &str, max: usize) -> &str {
    &text[..text.floor_char_boundary(max)]
}

pub(crate) fn micros_since(start: std::time::Instant) -> u64 {
    start.elapsed().as_micros().try_into().unwrap_or(u64::MAX)
}

impl Gateway {
    pub fn audit(&self) -> &std::sync::Arc<Audit> {
        &self.audit
    }

    /// Searches the rows that have been written; see [`flush_audit`](Self::flush_audit).
    pub async fn audit_rows<T>(
        &self,
        filter: &Filter,
        cursor: Cursor,
        limit: usize,
        convert: impl Fn(i64, &Row<'_>) -> T,
    ) -> Result<Page<T>, StoreError> {
        self.store.audit_rows(filter, cursor, limit, convert).await
    }

    /// Sums up the rows that have been written, in steps of `step` milliseconds.
    pub async fn audit_activity(
        &self,
        filter: &Filter,
        step: i64,
    ) -> Result<store::audit::Activity, StoreError> {
        self.store.audit_activity(filter, step).await
    }
}
