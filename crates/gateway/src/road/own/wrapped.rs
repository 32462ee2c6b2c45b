//! `call_tool` and its read-only twin. The wrapper comes off before the name is resolved, and from
//! there on the call is a direct one.

use std::sync::Arc;

use policy::OwnTool;
use wire::{
    Json, ListKind, Object,
    call::{Call, Outcome},
    code, schema,
};

use super::{arguments, error_result, text_block, usage};
use crate::{
    Caller, Gateway,
    catalogue::Catalogue,
    control::on_disk,
    road::{
        Route, RouteError, Routed,
        resolve::{DECIDING_KEYS, unambiguous},
    },
};

const MEMBERS: [&str; 2] = ["name", "arguments"];
const SUGGESTIONS: usize = 3;
/// Of a wrong name, in characters.
const COMPARED_LENGTH: usize = 128;

/// The params of the call that a wrapper's params stand for.
pub fn unwrap(params: &Object) -> Result<Object, RouteError> {
    unambiguous(params, &DECIDING_KEYS)?;
    let inner = arguments(params)?;
    unambiguous(&inner, &MEMBERS)?;
    // Dropping them would run the tool without what the model meant to give it.
    if inner.keys().any(|key| !MEMBERS.contains(&key)) {
        return Err(RouteError::Shape("the tool's own arguments", "inside `arguments`"));
    }
    let name = inner.get("name").filter(Json::is_string);
    let params = params.clone().with("name", name.ok_or(RouteError::Shape("name", "a string"))?);
    Ok(params.with("arguments", inner.get("arguments").unwrap_or(Json::EMPTY_OBJECT)))
}

impl Gateway {
    /// The wrapper exists, so a mistake within it is a result, which the model gets to read.
    pub(super) async fn route_wrapped(
        self: &Arc<Self>,
        caller: &Arc<Caller>,
        catalogue: Arc<Catalogue>,
        wrapper: OwnTool,
        call: Call,
    ) -> Result<Route, RouteError> {
        let name = call.params.str("name").unwrap_or_default();
        let name: String = name.chars().take(COMPARED_LENGTH).collect();
        let error = match self.route_to_server(caller, catalogue, call).await {
            Ok(routed) => return Ok(Route::Server(Routed { wrapper: Some(wrapper), ..routed })),
            Err(error @ RouteError::NoTask) => return Err(error),
            Err(error) => error,
        };
        let catalogue = self.catalogue(caller);
        let tool = catalogue.find(ListKind::Tools, &name).filter(|it| it.entry.is_for_models);
        // Comparing names takes time, so it counts against the caller's share.
        let place = self.load.unrouted_call(caller.user(), &catalogue.config.limits);
        let text = match (tool, place) {
            (Some(tool), _) => {
                format!("{error}. {}", usage(&catalogue.definition(ListKind::Tools, tool)))
            }
            (None, None) => format!("Unknown tool: {name}."),
            (None, Some(_place)) => {
                let turn = self.searcher.turn().await;
                on_disk(move || {
                    let _turn = turn;
                    format!("Unknown tool: {name}. {}", advice(&catalogue, &name))
                })
                .await
            }
        };
        Ok(Route::Answered(caller.credential.clone(), error_result(text)))
    }
}

/// Names the tools that are spelt most like `name`, with or without their prefixes.
fn advice(catalogue: &Catalogue, name: &str) -> String {
    let name = name.to_lowercase();
    let likeness = |known: &str| {
        let known: String = known.chars().take(COMPARED_LENGTH).collect();
        strsim::normalized_levenshtein(&known.to_lowercase(), &name)
    };
    let scored = (catalogue.findable())
        .map(|tool| (likeness(&tool.name).max(likeness(&tool.entry.name)), tool.name.as_str()));
    let mut near: Vec<_> = scored.filter(|(likeness, _)| *likeness >= 0.5).collect();
    near.sort_by(|a, b| b.0.total_cmp(&a.0));
    let near: Vec<_> = near.into_iter().take(SUGGESTIONS).map(|(_, name)| name).collect();
    match near.is_empty() {
        true => "Search with find_tools.".into(),
        false => format!("The nearest are {}. Or search with find_tools.", near.join(", ")),
    }
}

impl Routed {
    /// The refusal, if the wrapper may not carry this tool.
    pub(in crate::road) fn misfit(&mut self) -> Option<Outcome> {
        let (wrapper, entry) = (self.wrapper?, &self.tool()?.entry);
        let why = if !entry.is_for_models {
            "Only its own app may call this tool"
        } else if wrapper == OwnTool::CallReadOnly && !entry.is_read_only {
            "This tool is not known to be read-only, so it needs call_tool"
        } else {
            return None;
        };
        self.record.settle(store::audit::Outcome::Denied, why);
        Some(Outcome::Result(error_result(format!("{why}. The call did not run."))))
    }

    /// Adds the tool's shape to an error about its arguments, since the model's list lacks it. The
    /// server is the judge of arguments, as in a direct call.
    pub(in crate::road) fn add_usage(&self, outcome: &mut Outcome) {
        let Some(tool) = self.wrapper.and_then(|_| self.tool()) else { return };
        let definition = || self.catalogue.definition(ListKind::Tools, tool);
        match outcome {
            Outcome::Error(error) if error.code() == Some(code::INVALID_PARAMS) => {
                let message = format!("{}\n{}", error.message(), usage(&definition()));
                error.0.set("message", message);
            }
            Outcome::Result(result) if result.is_true("isError") => {
                let (definition, content) = (definition(), result.get("content"));
                let given = self.call.params.object("arguments").unwrap_or_default();
                let is_about_arguments = !schema::fit(&given, &schema::parameters(&definition))
                    || content.as_ref().is_some_and(|it| schema::blames_arguments(it.text()));
                if is_about_arguments && let Some(mut blocks) = content.and_then(|it| it.items()) {
                    blocks.push(text_block(usage(&definition)).into());
                    result.set("content", Json::array(blocks));
                }
            }
            _ => {}
        }
    }
}
