//! Makes every URI in an outcome lead back to the server that gave it.

use wire::{Json, call::Outcome, method};

use super::Routed;

/// Where results hold URIs. A path passes through arrays on its way.
fn uri_paths(method: &str) -> &'static [&'static [&'static str]] {
    match method {
        method::CALL_TOOL => &[&["content", "uri"], &["content", "resource", "uri"]],
        method::GET_PROMPT => {
            &[&["messages", "content", "uri"], &["messages", "content", "resource", "uri"]]
        }
        method::READ_RESOURCE => &[&["contents", "uri"]],
        _ => &[],
    }
}

impl Routed {
    pub(super) fn expose_uris(&self, outcome: &mut Outcome) {
        match outcome {
            Outcome::Result(result) => {
                let paths = uri_paths(self.call.method);
                // Inside a string its quotes would be escaped, so text alone never makes us descend.
                if paths.first().is_some_and(|path| result.mentions(path[0], br#""uri""#)) {
                    for path in paths {
                        result.edit_at(path, &mut |uri| self.expose_uri(uri));
                    }
                }
                if result.contains("_meta") {
                    for path in crate::catalogue::UI_RESOURCE_PATHS {
                        result.edit_at(path, &mut |uri| self.expose_uri(uri));
                    }
                }
            }
            Outcome::Error(error) if self.target.asked_uri.is_some() => {
                error.0.edit_at(&["data", "uri"], &mut |uri| self.expose_uri(uri));
            }
            _ => {}
        }
    }

    fn expose_uri(&self, uri: &Json) -> Option<Json> {
        let uri = uri.as_str()?;
        if self.call.method == method::READ_RESOURCE
            && self.call.params.str("uri").as_ref() == Some(&uri)
        {
            return self.target.asked_uri.clone();
        }
        self.gateway
            .links
            .hand_out(&self.catalogue, &self.identity.user, self.target.source, &uri)
            .map(Json::from)
    }
}
