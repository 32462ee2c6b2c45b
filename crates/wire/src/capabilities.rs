use crate::{Json, Object, method};

/// What a client declared it can do, as it wrote it. Read only when a question needs it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClientCapabilities(pub Json);

impl Default for ClientCapabilities {
    fn default() -> Self {
        Self(Json::EMPTY_OBJECT)
    }
}

impl ClientCapabilities {
    pub fn has_extension(&self, name: &str) -> bool {
        self.0.at(&["extensions", name]).is_some()
    }

    /// The capabilities that a question needs and this client lacks, in the form of
    /// `requiredCapabilities`; `None` if it can answer.
    pub fn missing_for(&self, question: &str, params: &Object) -> Option<Json> {
        let has = |path: &[&str]| self.0.at(path).is_some_and(|value| !value.is_null());
        let (able, needed) = match question {
            method::ELICIT if params.str("mode").as_deref() == Some("url") => {
                (has(&["elicitation", "url"]), r#"{"elicitation":{"url":{}}}"#)
            }
            // An empty `elicitation` predates modes, and means forms.
            method::ELICIT => (
                has(&["elicitation", "form"])
                    || (has(&["elicitation"]) && !has(&["elicitation", "url"])),
                r#"{"elicitation":{"form":{}}}"#,
            ),
            method::SAMPLE if params.contains("tools") || params.contains("toolChoice") => {
                (has(&["sampling", "tools"]), r#"{"sampling":{"tools":{}}}"#)
            }
            method::SAMPLE => (has(&["sampling"]), r#"{"sampling":{}}"#),
            method::LIST_ROOTS => (has(&["roots"]), r#"{"roots":{}}"#),
            _ => (false, "{}"),
        };
        (!able).then(|| Json::from_static(needed))
    }
}
