//! Which of a server's questions reach clients, and the capabilities that say so.

use wire::{ClientCapabilities, Json, Object, method};

const QUESTIONS: [&str; 3] = [method::ELICIT, method::SAMPLE, method::LIST_ROOTS];

const MCP_APPS: Json = Json::from_static(
    r#"{"io.modelcontextprotocol/ui":{"mimeTypes":["text/html;profile=mcp-app"]}}"#,
);

pub(super) struct Relay {
    passed: config::Relay,
    has_roots: bool,
    /// Our own answer to `roots/list`.
    pub roots: Object,
}

pub(super) enum Handling {
    AskClient(&'static str),
    AnswerRoots,
    Refuse,
}

impl Relay {
    pub fn new(config: &config::Server, roots: Object) -> Self {
        Self { passed: config.relay, has_roots: !config.roots.is_empty(), roots }
    }

    pub fn handling(&self, question: &str) -> Handling {
        match QUESTIONS.into_iter().find(|known| *known == question) {
            Some(method::LIST_ROOTS) if !self.passed.roots => Handling::AnswerRoots,
            Some(method::ELICIT) if !self.passed.elicitation => Handling::Refuse,
            Some(method::SAMPLE) if !self.passed.sampling => Handling::Refuse,
            Some(known) => Handling::AskClient(known),
            None => Handling::Refuse,
        }
    }

    /// For `initialize`: all that any client of the session might be able to do.
    pub fn for_session(&self) -> Object {
        let mut declared = Object::new();
        if self.passed.elicitation {
            declared.set("elicitation", Json::from_static(r#"{"form":{},"url":{}}"#));
        }
        if self.passed.sampling {
            declared.set("sampling", Json::from_static(r#"{"tools":{}}"#));
        }
        if self.passed.roots || self.has_roots {
            declared.set("roots", Object::new().with("listChanged", self.passed.roots));
        }
        declared.with("extensions", MCP_APPS)
    }

    /// For a stateless request of our own, so that lists hold what a capable client would see.
    pub fn for_lists(&self) -> Json {
        self.for_session().into()
    }

    /// For a stateless call: the caller's own, less what is not relayed.
    pub fn for_call(&self, caller: &ClientCapabilities) -> Json {
        if caller.0 == Json::EMPTY_OBJECT && !self.has_roots {
            return Json::EMPTY_OBJECT;
        }
        let mut declared = caller.0.object().unwrap_or_default();
        declared.retain(|name| match name {
            "elicitation" => self.passed.elicitation,
            "sampling" => self.passed.sampling,
            "roots" => self.passed.roots,
            _ => true,
        });
        if self.has_roots && !self.passed.roots {
            declared.set("roots", Json::EMPTY_OBJECT);
        }
        declared.into()
    }
}

#[cfg(test)]
impl Relay {
    pub fn with_one_root(passed: config::Relay) -> Self {
        let roots = Object::new().with("roots", Json::from_static(r#"[{"uri":"file:///srv"}]"#));
        Self { passed, has_roots: true, roots }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_caller_keeps_extensions_and_loses_what_is_not_relayed() {
        let relay = Relay::with_one_root(config::Relay { sampling: false, ..Default::default() });
        let caller = r#"{"sampling":{},"elicitation":{},"roots":{"x":1},"extensions":{"a/b":{}}}"#;
        assert_eq!(
            relay.for_call(&ClientCapabilities(Json::from_static(caller))).text(),
            r#"{"elicitation":{},"extensions":{"a/b":{}},"roots":{}}"#
        );
    }
}
