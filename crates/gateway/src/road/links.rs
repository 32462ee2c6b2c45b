//! Makes every URI in an outcome lead back to the server that gave it.

use wire::{Json, Object, call::Outcome, method};

use super::Routed;

/// Where results hold URIs. A path passes through arrays on its way.
fn uri_paths(method: &str) -> &'static [&'static [&'static str]] {
    match method {
        method::CALL_TOOL | method::GET_TASK | method::TASK_RESULT => {
            &[&["content", "uri"], &["content", "resource", "uri"]]
        }
        method::GET_PROMPT => {
            &[&["messages", "content", "uri"], &["messages", "content", "resource", "uri"]]
        }
        method::READ_RESOURCE => &[&["contents", "uri"]],
        method::READ_DIRECTORY => &[&["resources", "uri"]],
        _ => &[],
    }
}

impl Routed {
    pub(super) fn expose_uris(&self, outcome: &mut Outcome) {
        match outcome {
            Outcome::Result(result) if self.call.method == method::GET_SKILL => {
                self.expose_skill(result)
            }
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
            Outcome::Task(task) => task.end.iter_mut().for_each(|end| self.expose_uris(end)),
            _ => {}
        }
    }

    /// A skill's files must share its folder, so if one needs a mark, all get it.
    fn expose_skill(&self, result: &mut Object) {
        const PATHS: [&[&str]; 2] = [&["skill", "uri"], &["skill", "resources", "uri"]];
        let mut clashes = false;
        for path in PATHS {
            result.edit_at(path, &mut |uri| {
                clashes = clashes || self.expose_uri(uri).is_some();
                None
            });
        }
        for path in PATHS.into_iter().filter(|_| clashes) {
            result.edit_at(path, &mut |uri| Some(self.mark(&uri.as_str()?)));
        }
    }

    fn mark(&self, uri: &str) -> Json {
        self.catalogue.uris.mark(self.target.source, uri).into()
    }

    fn expose_uri(&self, uri: &Json) -> Option<Json> {
        let uri = uri.as_str()?;
        if self.call.method == method::READ_RESOURCE
            && self.call.params.str("uri").as_ref() == Some(&uri)
        {
            return self.target.asked_uri.clone();
        }
        let is_in_skill = matches!(self.call.method, method::GET_SKILL | method::READ_DIRECTORY);
        if is_in_skill && self.target.asked_uri.is_some() {
            return Some(self.mark(&uri));
        }
        self.gateway
            .links
            .hand_out(&self.catalogue, self.caller.user(), self.target.source, &uri)
            .map(Json::from)
    }
}
