//! The one road that every call takes: resolve the name, decide, forward, and make what comes back fit the
//! gateway's names. There is no side door.

mod approval;
mod connect;
mod decide;
mod explain;
mod facts;
mod gaps;
mod links;
mod live;
pub mod mask;
mod oversize;
mod own;
mod pins;
mod record;
mod resolve;
mod rounds;
mod tasks;
mod throttle;
mod trace;
mod waits;
mod watch;
mod whereabouts;

use std::sync::Arc;

pub use approval::{ApprovalError, Queue, Request as ApprovalRequest, Waiting};
pub use explain::{ExplainError, Explanation, Supposed, Verdict};
pub use live::{LiveCall, Step};
use policy::{Action, OwnTool};
use record::Record;
pub use resolve::RouteError;
use resolve::Target;
pub use tasks::Ledger;
pub use throttle::Throttle;
pub use watch::Watch;
pub use whereabouts::Whereabouts;
use wire::{
    Object,
    call::{Call, Events, Failure, FailureKind, Outcome, Ran, task::Taking},
    headers::ParamHeader,
    method,
};

use crate::{Caller, Full, Gateway, Place, catalogue::Catalogue};

/// The methods that are forwarded to the server they name.
const FORWARDED: [&str; 6] = [
    method::CALL_TOOL,
    method::GET_PROMPT,
    method::READ_RESOURCE,
    method::COMPLETE,
    method::GET_SKILL,
    method::READ_DIRECTORY,
];

pub fn forwarded(method: &str) -> Option<&'static str> {
    FORWARDED.into_iter().find(|known| *known == method)
}

/// How a caller takes a server's wish to be called again with answers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rounds {
    /// It gets [`Outcome::InputRequired`], and calls again itself.
    ByCaller,
    /// It gets questions while the call waits, and the gateway calls again.
    ByGateway,
}

/// A call that has found who answers it, and has not started.
#[expect(clippy::large_enum_variant, reason = "a box would cost every call an allocation")]
pub enum Route {
    Server(Routed),
    Own(own::OwnCall),
    /// It has its result and its audit row already.
    Answered(auth::Credential, Object),
}

/// A call that has found its server, and has not started.
pub struct Routed {
    gateway: Arc<Gateway>,
    caller: Arc<Caller>,
    catalogue: Arc<Catalogue>,
    target: Target,
    call: Call,
    record: Record,
    /// The gateway's tool that the client called it through.
    wrapper: Option<OwnTool>,
}

impl Gateway {
    /// Takes a call that uses exposed names.
    pub(crate) async fn route(
        self: &Arc<Self>,
        caller: &Arc<Caller>,
        call: Call,
    ) -> Result<Route, RouteError> {
        let caller = &caller.current();
        let catalogue = self.catalogue(caller);
        match catalogue.own_tool(&call.params).filter(|_| call.method == method::CALL_TOOL) {
            Some(tool) => Box::pin(self.route_own(caller, catalogue, tool, call)).await,
            None => self.route_to_server(caller, catalogue, call).await.map(Route::Server),
        }
    }

    async fn route_to_server(
        self: &Arc<Self>,
        caller: &Arc<Caller>,
        mut catalogue: Arc<Catalogue>,
        mut call: Call,
    ) -> Result<Routed, RouteError> {
        let mut record = Record::begin(self, caller, &call);
        let mut target = match method::is_about_task(call.method) {
            true => self.resolve_task(&catalogue, caller.user(), &call),
            false => resolve::resolve(&catalogue, &self.links, caller.user(), &mut call),
        };
        if target.as_ref().is_err_and(RouteError::is_unknown) {
            // Its server may still be starting.
            record.waits.begin();
            catalogue = Box::pin(self.settled_catalogue(caller)).await;
            record.waits.end();
            target = resolve::resolve(&catalogue, &self.links, caller.user(), &mut call);
        }
        let target = match target {
            Ok(target) => target,
            Err(error) => return Err(Box::pin(record.unrouted(&catalogue, error)).await),
        };
        let (gateway, caller) = (self.clone(), caller.clone());
        Ok(Routed { gateway, caller, catalogue, target, call, record, wrapper: None }.found())
    }
}

impl Route {
    /// The arguments that the client must have mirrored in headers. A wrapper declares none.
    pub fn mirrored(&self) -> Option<Arc<[ParamHeader]>> {
        match self {
            Self::Server(Routed { call, wrapper: None, .. }) => call.param_headers.clone(),
            _ => None,
        }
    }

    /// For an endpoint that finds fault with the request only now.
    pub fn abandon(self, cause: &'static str) {
        let mut record = match self {
            Self::Server(routed) => routed.record,
            Self::Own(call) => call.record,
            Self::Answered(..) => return,
        };
        record.settle(store::audit::Outcome::Failed, cause);
    }

    pub fn start(self, rounds: Rounds) -> LiveCall {
        match self {
            Self::Server(routed) => {
                let (mask, credential) =
                    (mask::of(routed.source()), routed.caller.credential.clone());
                LiveCall::new(mask, credential, move |events| routed.run_recorded(rounds, events))
            }
            Self::Own(call) => call.start(),
            Self::Answered(credential, result) => {
                LiveCall::new(None, credential, |_| async { Outcome::Result(result) })
            }
        }
    }
}

impl Routed {
    async fn run(&mut self, rounds: Rounds, events: Events) -> Outcome {
        let _in_flight = self.gateway.calls.token();
        // A replica that is stopping passes new calls on, so any that gets here is its to finish.
        if self.gateway.calls.is_closed() && self.gateway.cluster.is_none() {
            return Failure::new(FailureKind::Unavailable, Ran::No, "The gateway is shutting down")
                .into();
        }
        let _places = match self.take_places() {
            Ok(places) => places,
            Err(full) => return Failure::from(full).into(),
        };
        // Only now, so that the limits on calls also bound those that wait here.
        if let Err(failure) = self.record.wait_for_room().await {
            return failure.into();
        }
        if let Some(refusal) = self.withheld() {
            return refusal.into();
        }
        if let Some(refusal) = self.misfit() {
            return refusal;
        }
        let decision = self.decide();
        self.record.decided(&decision);
        let rounds = match decision.action {
            Action::Allow => rounds,
            Action::Deny => return decide::refusal(&decision).into(),
            Action::Ask => match Box::pin(self.seek_approval(&decision, &events)).await {
                Ok(rounds) => rounds,
                Err(outcome) => return outcome,
            },
        };
        self.forward_within_limits(rounds, &events).await
    }

    fn take_places(&self) -> Result<[Place; 4], Full> {
        let limits = &self.gateway.setup.load().config.limits;
        self.gateway.load.call(self.caller.user(), self.source().server.name(), limits)
    }

    async fn forward(&mut self, rounds: Rounds, events: &Events) -> Outcome {
        self.gateway.load.bunch_up().await;
        let sent = self.trace_sending();
        self.record.waits.begin();
        let mut outcome = match &self.target.task {
            Some(ticket) => Box::pin(self.about_task(ticket, events)).await,
            None if self.source().is_unconnected() => {
                Box::pin(self.call_connect_tool(events)).await
            }
            None => self.call_as_pinned(events).await,
        };
        if self.has_lapsed(&outcome) {
            outcome = Box::pin(self.renew_and_call(events)).await;
        }
        if rounds == Rounds::ByGateway && matches!(outcome, Outcome::InputRequired(_)) {
            outcome = Box::pin(self.settle_rounds(outcome, events)).await;
        }
        if let Some(mut sent) = sent {
            sent.settle((&outcome).into());
        }
        self.record.waits.end();
        self.cover_gap(&mut outcome);
        if self.call.method == method::CALL_TOOL
            && (matches!(outcome, Outcome::Task(_)) || matches!(self.call.tasks, Taking::Wanted(_)))
        {
            if !matches!(outcome, Outcome::Task(_)) {
                self.record.judge(&outcome);
            }
            self.record.waits.begin();
            outcome = Box::pin(self.fit_task(outcome, events)).await;
            self.record.waits.end();
        }
        self.gateway.load.charge_reply(self.caller.user(), &mut outcome);
        self.expose_uris(&mut outcome);
        self.add_usage(&mut outcome);
        if let Some(mask) = mask::of(self.source()) {
            mask::outcome(&mask, &mut outcome);
        }
        if let Some(size) = self.catalogue.max_result() {
            self.record.keep_result(&outcome);
            self.cut_to(size, &mut outcome);
        }
        outcome
    }
}
