//! What a person is asked to approve, and who may.

use std::time::{Duration, SystemTime};

use auth::Identity;
use policy::{Decision, People};
use serde::{Deserialize, Serialize};
use store::StoredApproval;
use tokio::time::Instant;
use wire::{Json, method};

use super::visible;
use crate::road::Routed;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub user: String,
    pub server: String,
    pub method: String,
    /// The server's own name for the tool or prompt, with hidden characters spelt out.
    pub name: Option<String>,
    /// `None` if the default policy asks.
    pub rule: Option<String>,
    /// The operator's word.
    pub message: Option<String>,
    /// Users, and groups as `group:NAME`.
    pub approvers: Option<Vec<String>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Verdict {
    pub approved: bool,
    pub by: String,
    pub reason: Option<String>,
}

/// A call in the queue.
#[derive(Clone, Debug)]
pub struct Waiting {
    pub id: String,
    pub request: Request,
    pub created_at: SystemTime,
    pub expires_at: SystemTime,
}

impl Routed {
    pub(super) fn request(&self, decision: &Decision) -> Request {
        let rule = decision.rule.as_deref();
        let is_named = matches!(self.call.method, method::CALL_TOOL | method::GET_PROMPT);
        let name = self.call.params.str("name").filter(|_| is_named);
        Request {
            user: self.caller.user().as_str().into(),
            server: self.server_name().into(),
            method: self.call.method.into(),
            name: name.map(|name| visible::text(&name)),
            rule: rule.map(|rule| rule.name.to_string()),
            message: rule.and_then(|rule| rule.message.clone()),
            approvers: rule.and_then(|rule| rule.approvers.as_ref()).map(People::names),
        }
    }
}

impl Request {
    pub fn may_approve(&self, who: &Identity) -> bool {
        let is_caller = who.user.as_str() == self.user;
        match self.approvers.clone().map(People::from_names) {
            Some(approvers) => !is_caller && approvers.include(who.user.as_str(), &who.groups),
            None => is_caller || who.admin,
        }
    }

    /// Whoever sees a call may also deny it.
    pub(super) fn is_visible_to(&self, who: &Identity) -> bool {
        who.admin || who.user.as_str() == self.user || self.may_approve(who)
    }
}

impl Waiting {
    pub(super) fn new(request: Request, deadline: Instant) -> Self {
        let created_at = SystemTime::now();
        let expires_at = created_at + deadline.duration_since(Instant::now());
        Self { id: format!("{:012x}", auth::random_id() >> 80), request, created_at, expires_at }
    }

    pub(super) fn stored(&self) -> StoredApproval {
        let millis = |at: SystemTime| {
            let since_1970 = at.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
            i64::try_from(since_1970.as_millis()).unwrap_or(i64::MAX)
        };
        StoredApproval {
            id: self.id.clone(),
            request: Json::of(&self.request).to_string(),
            created_at: millis(self.created_at),
            expires_at: millis(self.expires_at),
            verdict: None,
        }
    }

    pub(super) fn read(stored: &StoredApproval) -> Option<Self> {
        let time = |ms: i64| SystemTime::UNIX_EPOCH + Duration::from_millis(ms.unsigned_abs());
        Some(Self {
            id: stored.id.clone(),
            request: serde_json::from_str(&stored.request).ok()?,
            created_at: time(stored.created_at),
            expires_at: time(stored.expires_at),
        })
    }
}
