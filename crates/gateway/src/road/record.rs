//! A call's audit row and metrics. They are written when its [`Record`] is dropped, so no way out
//! misses them.

use std::{
    borrow::Cow,
    sync::Arc,
    time::{Duration, Instant},
};

use policy::{Action, Decision, OwnTool};
use store::audit::{self, Facts, Kind, Label, Row};
use telemetry::otlp::{Operation, Verdict};
use telemetry::secrets::redact_json;
use wire::{
    Json, Object,
    call::{Call, Client, Events, Failure, FailureKind, Outcome, Ran},
    method,
};

use super::{Rounds, RouteError, Routed, approval::Approval, waits::Waits};
use crate::{
    Caller, Gateway,
    audit::{MAX_NAME, MAX_PAYLOAD, MAX_TEXT, cut, fit},
    catalogue::{Catalogue, Exposed, Hidden, Source},
};

pub(super) struct Record {
    gateway: Arc<Gateway>,
    caller: Arc<Caller>,
    client: Arc<Client>,
    settings: config::Audit,
    started: Instant,
    pub waits: Waits,
    method: &'static str,
    /// The name or URI that the client gave.
    asked: Option<Json>,
    /// As the client gave them: those that a profile fixes may be secret.
    arguments: Option<Json>,
    request_bytes: usize,
    place: Option<Place>,
    /// The name of a tool that is hidden, or that a task runs.
    unlisted_tool: Option<String>,
    decision: Option<Decision>,
    /// Set once a wait for approval has ended.
    pub approval: Option<Approval>,
    pub trace: Option<Box<Operation>>,
    /// Set if the gateway answers it, so that it has no place and is not astray.
    pub own_tool: Option<OwnTool>,
    has_room: bool,
    /// `None` while it runs.
    outcome: Option<audit::Outcome>,
    detail: Cow<'static, str>,
    result: Option<Json>,
    result_bytes: usize,
}

struct Place {
    catalogue: Arc<Catalogue>,
    source: usize,
    tool: Option<usize>,
}

impl Routed {
    /// Every step of [`run`](Self::run), within the call's row.
    pub(super) async fn run_recorded(mut self, rounds: Rounds, events: Events) -> Outcome {
        let outcome = self.run(rounds, events).await;
        self.record.end(&outcome);
        outcome
    }

    pub(super) fn note_place(&mut self) {
        let (source, tool) = (self.target.source, self.target.tool);
        self.record.place = Some(Place { catalogue: self.catalogue.clone(), source, tool });
    }

    pub(super) fn found(mut self) -> Self {
        self.note_place();
        self.record.unlisted_tool = self.target.task.as_ref().map(|task| task.tool.clone());
        self
    }
}

impl Record {
    pub fn begin(gateway: &Arc<Gateway>, caller: &Arc<Caller>, call: &Call) -> Self {
        let mut settings = gateway.setup.load().config.audit;
        // Polling a task only looks at a call that has its row.
        settings.enabled &= call.method != method::GET_TASK;
        let name =
            |holder: &Object, first, second| holder.get(first).or_else(|| holder.get(second));
        let asked = match call.method {
            method::CALL_TOOL | method::GET_PROMPT => call.params.get("name"),
            method::COMPLETE => call.params.object("ref").and_then(|it| name(&it, "name", "uri")),
            _ => call.params.get("uri"),
        };
        Self {
            gateway: gateway.clone(),
            caller: caller.clone(),
            client: call.client.clone(),
            settings,
            started: Instant::now(),
            waits: Waits::default(),
            method: call.method,
            asked,
            arguments: settings.arguments.then(|| call.params.get("arguments")).flatten(),
            request_bytes: call.params.size(),
            place: None,
            unlisted_tool: None,
            decision: None,
            approval: None,
            trace: Operation::received(call),
            own_tool: None,
            has_room: false,
            outcome: None,
            detail: "".into(),
            result: None,
            result_bytes: 0,
        }
    }

    /// A full queue holds a call back before it does anything.
    pub async fn wait_for_room(&mut self) -> Result<(), Failure> {
        let (audit, capacity) = (&self.gateway.audit, self.settings.queue);
        self.has_room = !self.settings.enabled
            || audit.backlog() < capacity
            || Box::pin(audit.wait_for_room(capacity)).await;
        let cause = "The gateway cannot write its audit trail, and makes no call without it";
        self.has_room
            .then_some(())
            .ok_or_else(|| Failure::new(FailureKind::Unavailable, Ran::No, cause))
    }

    pub fn decided(&mut self, decision: &Decision) {
        self.decision = Some(decision.clone());
    }

    /// For a call that found no server. The row says what the caller is not told.
    pub async fn unrouted(mut self, catalogue: &Arc<Catalogue>, error: RouteError) -> RouteError {
        if let Some(trace) = &mut self.trace {
            trace.settle(Verdict::Code(error.code()));
        }
        let hidden = match &error {
            RouteError::UnknownTool(name) => catalogue.hidden_tool(name),
            _ => None,
        };
        if let Some((tool, why)) = hidden {
            self.place =
                Some(Place { catalogue: catalogue.clone(), source: tool.source, tool: None });
            self.unlisted_tool = Some(tool.entry.name.clone());
            let detail = match why {
                Hidden::ServerOff => "Its server is off",
                Hidden::NotInProfile => "It is not in the profile",
                Hidden::Denied(decision) => {
                    self.decided(decision);
                    "It is hidden by the policy"
                }
            };
            self.settle(audit::Outcome::Denied, detail);
        } else if matches!(error, RouteError::Ambiguous(_)) {
            self.settle(audit::Outcome::Denied, error.to_string());
        } else {
            self.settle(audit::Outcome::Failed, error.to_string());
        }
        let place =
            self.gateway.load.unrouted_call(self.caller.user(), &self.gateway.config().limits);
        if place.is_some() {
            let _refused_anyway = self.wait_for_room().await;
        }
        error
    }

    /// Says how the call went. The first word counts, so that a task cannot hide what it wraps.
    pub fn settle(&mut self, outcome: audit::Outcome, detail: impl Into<Cow<'static, str>>) {
        if self.outcome.is_none() {
            (self.outcome, self.detail) = (Some(outcome), detail.into());
        }
    }

    pub fn judge(&mut self, outcome: &Outcome) {
        use audit::Outcome::{Denied, Failed, Ok, ToolError};
        if let (Some(trace), None) = (&mut self.trace, self.outcome) {
            trace.settle(outcome.into());
        }
        match outcome {
            Outcome::Result(result) if result.is_true("isError") => self.settle(ToolError, ""),
            Outcome::Result(_) => self.settle(Ok, ""),
            Outcome::InputRequired(_) => self.settle(Ok, "The client was asked for input"),
            Outcome::Task(_) => self.settle(Ok, "It is a task"),
            // Its message is the server's, and may quote arguments.
            Outcome::Error(error) => {
                self.settle(Failed, format!("JSON-RPC error {}", error.code().unwrap_or_default()));
            }
            Outcome::Failed(failure) => {
                // A call that may have run was let through, and broke off later.
                let is_denial = matches!(failure.kind, FailureKind::Refused | FailureKind::Limited)
                    && failure.ran != Ran::Maybe;
                self.settle(if is_denial { Denied } else { Failed }, failure.cause.clone());
            }
        }
    }

    /// Takes what the caller gets.
    pub fn end(&mut self, outcome: &Outcome) {
        self.judge(outcome);
        self.result_bytes = reply_of(outcome).map_or(0, Object::size);
        self.keep_result(outcome);
    }

    /// A row holds a result as it was before any cut, and never a page of one: half a secret would not
    /// be found. So the first one counts.
    pub fn keep_result(&mut self, outcome: &Outcome) {
        let is_wanted = self.settings.enabled && self.settings.results;
        if is_wanted && self.result.is_none() && self.own_tool != Some(OwnTool::ReadResult) {
            self.result = reply_of(outcome).map(Object::to_json);
        }
    }

    /// What a server's `mask` keeps from its clients stays out of the trail too.
    fn masked(&self, result: Json) -> Json {
        let Some(Place { catalogue, source, .. }) = &self.place else { return result };
        let mask = super::mask::of(&catalogue.sources[*source]);
        mask.and_then(|mask| mask.json(&result)).unwrap_or(result)
    }

    fn hide_own_secrets(&mut self) {
        let catalogue;
        let sources = match &self.place {
            Some(place) => std::slice::from_ref(&place.catalogue.sources[place.source]),
            // The gateway's own tools deal in what any server has said.
            None if self.own_tool.is_some()
                && (self.settings.arguments || self.settings.results) =>
            {
                catalogue = self.gateway.catalogue(&self.caller);
                &catalogue.sources[..]
            }
            None => return,
        };
        for own in sources.iter().filter_map(Source::own_secrets) {
            for json in [&mut self.arguments, &mut self.result].into_iter().flatten() {
                if let Some(masked) = own.json(json) {
                    *json = masked;
                }
            }
            self.detail = own.text(&self.detail).into_owned().into();
        }
    }

    fn count(&self, took: Duration) {
        let Gateway { tallies, setup, .. } = &*self.gateway;
        let outcome = self.outcome.unwrap_or(audit::Outcome::Cancelled);
        let Some(Place { catalogue, source, tool }) = &self.place else {
            return match self.own_tool {
                Some(tool) => tallies.own.add(tool, outcome, took),
                None => tallies.unrouted.add(outcome),
            };
        };
        let source = &catalogue.sources[*source];
        let server =
            source.tally.get_or_init(|| tallies.server(source.server.name(), &setup.load().config));
        server.time(took, took.saturating_sub(self.waits.total()));
        match (tool.and_then(|at| catalogue.tools().nth(at)), &self.unlisted_tool) {
            _ if self.method != method::CALL_TOOL => server.not_tools.add(outcome),
            (Some(Exposed { entry, .. }), _) => {
                entry.tally.get_or_init(|| server.tool(&entry.name)).add(outcome)
            }
            (None, Some(hidden)) => server.tool(hidden).add(outcome),
            (None, None) => server.not_tools.add(outcome),
        }
    }

    fn server_and_tool(&self) -> (&str, Option<&str>) {
        let Some(Place { catalogue, source, tool }) = &self.place else { return ("", None) };
        let listed = tool.and_then(|at| Some(catalogue.tools().nth(at)?.entry.name.as_str()));
        (&catalogue.sources[*source].server.config().name, listed.or(self.unlisted_tool.as_deref()))
    }
}

fn reply_of(outcome: &Outcome) -> Option<&Object> {
    match outcome {
        Outcome::Result(reply) | Outcome::InputRequired(reply) => Some(reply),
        Outcome::Error(error) => Some(&error.0),
        Outcome::Task(_) | Outcome::Failed(_) => None,
    }
}

fn payload(json: Option<&Json>) -> &str {
    json.map_or("", |json| cut(json.text(), MAX_PAYLOAD))
}

impl Drop for Record {
    fn drop(&mut self) {
        self.waits.end();
        let took = self.started.elapsed();
        if self.method != method::GET_TASK {
            self.count(took);
        }
        if let Some(mut trace) = self.trace.take() {
            trace.settle(super::trace::verdict_of(self.outcome));
            if self.place.is_some() {
                let name = self.asked.as_ref().and_then(Json::as_str);
                trace.aim(self.server_and_tool().0, name.as_deref());
            }
        }
        if !self.settings.enabled {
            return;
        }
        self.hide_own_secrets();
        let arguments = self.arguments.take().map(redact_json);
        let result = self.result.take().map(|result| redact_json(self.masked(result)));
        if self.outcome.is_none() && self.gateway.stopping.is_cancelled() {
            self.detail = "The gateway was stopping".into();
        }
        if let Some(approval) = &self.approval {
            self.detail = approval.explain(&self.detail).into();
        }
        let (server, tool) = self.server_and_tool();
        let asked = self.asked.as_ref().filter(|_| tool.is_none()).and_then(Json::as_str);
        let asked = asked.as_deref().unwrap_or_default();
        let (tool, target) = match tool {
            Some(tool) => (cut(tool, MAX_NAME).into(), "".into()),
            None if self.method == method::CALL_TOOL => (fit(asked, MAX_NAME), "".into()),
            None => ("".into(), fit(asked, MAX_TEXT)),
        };
        let app = self.client.info.as_ref().and_then(|info| info.at(&["name"]));
        let app = app.as_ref().and_then(Json::as_str);
        let outcome = self.outcome.unwrap_or(audit::Outcome::Cancelled);
        let denial = (outcome == audit::Outcome::Denied).then_some(Action::Deny);
        let decision = self.decision.as_ref();
        let label = Label {
            kind: Kind::Call,
            outcome,
            user: self.caller.user().as_str(),
            app: &fit(app.as_deref().unwrap_or_default(), MAX_NAME),
            profile: self.caller.profile.as_deref().unwrap_or_default(),
            method: self.method,
            server,
            tool: &tool,
            target: &target,
            decision: decision.map(|it| it.action).or(denial).map_or("", Action::as_str),
            rule: decision.and_then(|it| it.rule.as_ref()).map_or("", |rule| &rule.name),
            detail: &fit(&self.detail, MAX_TEXT),
        };
        let facts = Facts {
            at: store::now_ms(),
            micros: took.as_micros().try_into().unwrap_or(u64::MAX),
            request_bytes: self.request_bytes as u64,
            result_bytes: self.result_bytes as u64,
            arguments: payload(arguments.as_ref()),
            result: payload(result.as_ref()),
        };
        if self.has_room && (self.place.is_some() || self.own_tool.is_some()) {
            self.gateway.audit.push(&Row { label, facts });
        } else {
            self.gateway.audit.push_turned_away(&Row { label, facts }, self.settings.queue);
        }
    }
}
