//! Calls that the gateway answers itself. They count against the caller's share and leave an audit
//! row, as any other does.

mod entry;
mod find;
mod read;
mod wrapped;

use std::sync::Arc;

use policy::OwnTool;
use wire::{
    Json, Object,
    call::{Call, Failure, FailureKind, Outcome, Ran, task::Support},
    schema,
};
pub(super) use wrapped::unwrap;

use super::{LiveCall, Record, Route, RouteError, resolve, tasks};
use crate::{Caller, Gateway, catalogue::Catalogue, content::text_block};

pub struct OwnCall {
    gateway: Arc<Gateway>,
    caller: Arc<Caller>,
    tool: OwnTool,
    /// Or what is wrong with them.
    arguments: Result<Object, String>,
    pub(super) record: Record,
}

/// Why one of the gateway's tools gives no result, in words for the model.
enum Mistake {
    /// The tool's shape is added.
    Arguments(String),
    Other(String),
}

impl Gateway {
    pub(super) async fn route_own(
        self: &Arc<Self>,
        caller: &Arc<Caller>,
        catalogue: Arc<Catalogue>,
        mut tool: OwnTool,
        mut call: Call,
    ) -> Result<Route, RouteError> {
        let mut fault = None;
        if tool.is_wrapper() {
            match unwrap(&call.params) {
                Err(error) => fault = Some(error.to_string()),
                Ok(inner) => {
                    call.params = inner;
                    // A model may well wrap the gateway's other tools too.
                    match catalogue.own_tool(&call.params).filter(|it| !it.is_wrapper()) {
                        Some(inner) => tool = inner,
                        None => return self.route_wrapped(caller, catalogue, tool, call).await,
                    }
                }
            }
        }
        let mut record = Record::begin(self, caller, &call);
        let checked = resolve::unambiguous(&call.params, &resolve::DECIDING_KEYS)
            .and_then(|()| tasks::plan(&catalogue, Support::Never, &mut call));
        if let Err(error) = checked {
            return Err(record.unrouted(&catalogue, error).await);
        }
        record.own_tool = Some(tool);
        let arguments =
            fault.map_or_else(|| arguments(&call.params).map_err(|e| e.to_string()), Err);
        let (gateway, caller) = (self.clone(), caller.clone());
        Ok(Route::Own(OwnCall { gateway, caller, tool, arguments, record }))
    }
}

fn arguments(params: &Object) -> Result<Object, RouteError> {
    let given = params.get("arguments").filter(|it| !it.is_null()).unwrap_or(Json::EMPTY_OBJECT);
    given.narrow_object().ok_or(RouteError::Shape("arguments", "an object"))
}

impl OwnCall {
    pub(super) fn start(mut self) -> LiveCall {
        LiveCall::new(None, self.caller.credential.clone(), move |_| async move {
            let outcome = self.run().await.map_or_else(Outcome::from, Outcome::Result);
            self.record.end(&outcome);
            outcome
        })
    }

    async fn run(&mut self) -> Result<Object, Failure> {
        let (gateway, cause) =
            (&self.gateway, "You have too many calls in flight (limits.calls_per_user)");
        let _in_flight = gateway.calls.token();
        let place = gateway.load.unrouted_call(self.caller.user(), &gateway.config().limits);
        let _place = place.ok_or_else(|| Failure::new(FailureKind::Busy, Ran::No, cause))?;
        self.record.wait_for_room().await?;
        Ok(self.answer().await.unwrap_or_else(|mistake| match mistake {
            Mistake::Other(text) => error_result(text),
            Mistake::Arguments(text) => {
                let definition = self.gateway.catalogue(&self.caller).own_definition(self.tool);
                error_result(format!("{text}. {}", usage(&definition)))
            }
        }))
    }

    async fn answer(&self) -> Result<Object, Mistake> {
        let arguments = self.arguments.clone().map_err(Mistake::Arguments)?;
        match self.tool {
            OwnTool::Find => self.find_tools(&arguments).await,
            OwnTool::ReadResult => self.read_result(&arguments).await,
            // One that names a tool has become a call to that.
            OwnTool::Call | OwnTool::CallReadOnly => Err(Mistake::Arguments("Name a tool".into())),
        }
    }
}

fn usage(definition: &Object) -> String {
    format!("Usage: {}", schema::shape(definition))
}

pub(super) fn text_result(text: String) -> Object {
    Object::new().with("content", Json::array([text_block(text)]))
}

fn error_result(text: String) -> Object {
    text_result(text).with("isError", true)
}
