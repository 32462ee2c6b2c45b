//! The row of something that steers the gateway.

use std::{sync::Arc, time::Instant};

use store::audit::{Facts, Kind, Label, Outcome, Row};

use super::{MAX_NAME, MAX_PAYLOAD, MAX_TEXT, fit, micros_since};
use crate::Gateway;

/// Becomes a row when it is dropped. It never waits for room, so that an admin can act in an outage.
pub struct AdminAction {
    gateway: Arc<Gateway>,
    started: Instant,
    /// The action that switches the trail off is recorded too.
    was_enabled: bool,
    method: String,
    target: String,
    /// Empty for the gateway itself, and for a request without a valid key.
    pub user: String,
    pub app: String,
    pub server: String,
    /// JSON that holds no secret.
    pub arguments: String,
    pub request_bytes: u64,
    pub outcome: Outcome,
    pub detail: String,
}

impl Gateway {
    /// The API does this for every request that may change something.
    pub fn begin_action(self: &Arc<Self>, method: &str, target: &str) -> AdminAction {
        AdminAction {
            gateway: self.clone(),
            started: Instant::now(),
            was_enabled: self.config().audit.enabled,
            method: fit(method, MAX_NAME).into(),
            target: fit(target, MAX_TEXT).into(),
            user: String::new(),
            app: String::new(),
            server: String::new(),
            arguments: String::new(),
            request_bytes: 0,
            outcome: Outcome::Cancelled,
            detail: String::new(),
        }
    }
}

impl AdminAction {
    fn is_one_stranger_too_many(&self, at: i64) -> bool {
        self.user.is_empty()
            && self.outcome == Outcome::Denied
            && self.gateway.audit.refusals.is_one_too_many("", at)
    }
}

impl Drop for AdminAction {
    fn drop(&mut self) {
        let (settings, at) = (self.gateway.config().audit, store::now_ms());
        if !(self.was_enabled || settings.enabled) || self.is_one_stranger_too_many(at) {
            return;
        }
        let label = Label {
            kind: Kind::Admin,
            outcome: self.outcome,
            user: &self.user,
            app: &fit(&self.app, MAX_NAME),
            method: &self.method,
            server: &fit(&self.server, MAX_NAME),
            target: &self.target,
            detail: &fit(&self.detail, MAX_TEXT),
            ..Label::default()
        };
        let facts = Facts {
            at,
            micros: micros_since(self.started),
            request_bytes: self.request_bytes,
            arguments: &fit(&self.arguments, MAX_PAYLOAD),
            ..Facts::default()
        };
        match self.outcome {
            Outcome::Ok | Outcome::Cancelled => self.gateway.audit.push(&Row { label, facts }),
            _ => self.gateway.audit.push_turned_away(&Row { label, facts }, settings.queue),
        }
    }
}
