//! What the rules would say about a call.

use gateway::{Hidden, Supposed, Verdict};
use policy::{Decision, Reason};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, value::RawValue};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Explain {
    pub user: String,
    /// Without these, those of the user's keys.
    pub groups: Option<Vec<String>>,
    pub profile: Option<String>,
    /// As it is exposed, or as `<server>/<its own name>`.
    pub tool: String,
    /// Kept as written, since a rule minds repeated keys and long numbers.
    #[schemars(with = "Option<Map<String, Value>>")]
    pub arguments: Option<Box<RawValue>>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Explanation {
    /// `allow`, `deny` or `ask`.
    pub action: String,
    /// Whether the user sees the tool.
    pub listed: bool,
    /// For people.
    pub reason: String,
    /// Null if no rule decided.
    pub rule: Option<Rule>,
    pub groups: Vec<String>,
    pub server: String,
    pub tool: String,
    pub exposed: String,
    /// The names of the arguments that the profile fixes.
    pub fixed: Vec<String>,
    /// The tool, as the user would be shown it.
    #[schemars(with = "Map<String, Value>")]
    pub definition: Option<Box<RawValue>>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Rule {
    pub name: String,
    /// `FILE:LINE`
    pub place: String,
    pub when: Option<String>,
    pub message: Option<String>,
}

impl Explain {
    /// `None` if the arguments are not an object.
    pub fn supposed(self) -> Option<Supposed> {
        let Self { user, groups, profile, tool, arguments } = self;
        let text = arguments.as_deref().map_or("{}", RawValue::get);
        let arguments = wire::Json::parse(text.to_owned()).ok()?.object()?;
        Some(Supposed { user, groups, profile, tool, arguments })
    }
}

impl From<gateway::Explanation> for Explanation {
    fn from(found: gateway::Explanation) -> Self {
        let gateway::Explanation { groups, server, tool, exposed, definition, fixed, verdict } =
            found;
        let (decision, reason) = match &verdict {
            Verdict::Decided(decision) | Verdict::Hidden(Hidden::Denied(decision)) => {
                (Some(decision), reason(decision))
            }
            Verdict::Hidden(Hidden::ServerOff) => (None, "its server is disabled or down".into()),
            Verdict::Hidden(Hidden::NotInProfile) => (None, "the profile does not offer it".into()),
            Verdict::Withheld => (None, "it is withheld; see `trunkline pins`".into()),
            Verdict::NotAdmitted => (None, "the user may not use this profile".into()),
        };
        let rule = decision.and_then(|decision| decision.rule.as_ref()).map(|rule| Rule {
            name: rule.name.to_string(),
            place: rule.place.clone(),
            when: rule.when.as_ref().map(ToString::to_string),
            message: rule.message.clone(),
        });
        Self {
            action: decision.map_or(policy::Action::Deny, |decision| decision.action).to_string(),
            listed: matches!(verdict, Verdict::Decided(_)),
            definition: definition.to_json().decode().ok(),
            reason,
            rule,
            groups,
            server,
            tool,
            exposed,
            fixed,
        }
    }
}

fn reason(decision: &Decision) -> String {
    match (&decision.reason, &decision.rule) {
        (Reason::Unevaluable(why), _) => format!("a condition could not be evaluated: {why}"),
        (Reason::Matched, Some(_)) => "a rule matches".into(),
        (Reason::Matched, None) => "no rule matches, so policy.default decides".into(),
    }
}
