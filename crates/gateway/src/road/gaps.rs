//! The gateway advertises what any of its servers can do. A client that heard "method not found" from
//! one of the others would stop asking all of them.

use wire::{Json, Object, call::Outcome, code, method};

use super::{RouteError, Routed};

impl Routed {
    pub(super) fn cover_gap(&self, outcome: &mut Outcome) {
        if !matches!(outcome, Outcome::Error(error) if error.code() == Some(code::METHOD_NOT_FOUND))
        {
            return;
        }
        match self.call.method {
            method::COMPLETE if self.catalogue.capabilities.contains("completions") => {
                let nothing = Json::from_static(r#"{"values":[]}"#);
                *outcome = Outcome::Result(Object::new().with("completion", nothing));
            }
            method::READ_RESOURCE => {
                let uri = self.call.params.str("uri").unwrap_or_default();
                *outcome = Outcome::Error(RouteError::UnknownResource(uri.into()).into());
            }
            _ => {}
        }
    }
}
