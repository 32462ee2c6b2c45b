//! Requests that are turned away at the door, before any limit on calls applies to them.

use foldhash::HashMap;
use http::{HeaderMap, Method, header};
use parking_lot::Mutex;
use policy::Action;
use store::audit::{Facts, Kind, Label, Outcome, Row};

use super::{MAX_NAME, MAX_TEXT, fit};
use crate::Gateway;

/// To be refused costs nothing, and must not push the trail out.
const ROWS_A_MINUTE: u32 = 60;

/// The current minute, and each user's refusals in it. All strangers are the user without a name.
#[derive(Default)]
pub(super) struct Refusals(Mutex<(i64, HashMap<String, u32>)>);

impl Refusals {
    /// Counts one.
    pub fn is_one_too_many(&self, user: &str, at: i64) -> bool {
        let (minute, counts) = &mut *self.0.lock();
        if std::mem::replace(minute, at / 60_000) != *minute {
            counts.clear();
        }
        let count = counts.entry(user.into()).or_default();
        *count = count.saturating_add(1);
        *count > ROWS_A_MINUTE
    }
}

/// A request whose key is valid, but not for this profile. Its body may not have been read.
pub struct ShutOut<'a> {
    pub user: &'a str,
    /// `None` for `/mcp` itself.
    pub profile: Option<&'a str>,
    pub method: &'a Method,
    pub path: &'a str,
    pub headers: &'a HeaderMap,
}

impl Gateway {
    pub fn record_refusal(&self, request: &ShutOut<'_>, why: &dyn std::error::Error) {
        let (settings, at) = (self.config().audit, store::now_ms());
        if !settings.enabled || self.audit.refusals.is_one_too_many(request.user, at) {
            return;
        }
        let app = request.headers.get(header::USER_AGENT).and_then(|app| app.to_str().ok());
        let why = why.to_string();
        let label = Label {
            kind: Kind::Call,
            outcome: Outcome::Denied,
            user: request.user,
            app: &fit(app.unwrap_or_default(), MAX_NAME),
            profile: &fit(request.profile.unwrap_or_default(), MAX_NAME),
            method: &fit(request.method.as_str(), MAX_NAME),
            target: &fit(request.path, MAX_TEXT),
            decision: Action::Deny.as_str(),
            detail: &fit(&why, MAX_TEXT),
            ..Label::default()
        };
        let facts = Facts { at, ..Facts::default() };
        self.audit.push_turned_away(&Row { label, facts }, settings.queue);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_user_has_rows_again_in_the_next_minute() {
        let refusals = Refusals::default();
        for (user, at) in [("ann", 1), ("", 59_999), ("ann", 60_000)] {
            assert_eq!((0..100).filter(|_| !refusals.is_one_too_many(user, at)).count(), 60);
        }
    }
}
