//! A forwarded call, as a stateless client sees it. A disconnect cancels it; a question ends the
//! round and parks it.

use std::sync::Arc;

use tokio::time::Instant;
use wire::{
    Json, Object, Reply, RpcError,
    call::{Client, Event, Failure, FailureKind, Outcome, Question, Ran, Round},
    code,
    headers::ParamHeader,
    method,
};

use super::{
    cacheable,
    parking::Parked,
    reply,
    request::{Request, mismatch},
    state::{self, State, Subject},
    tasks,
};
use crate::{
    Caller,
    endpoint::{
        Endpoint, Visit,
        exchange::{self, Audience, Exchange, Turn},
    },
    road::{Rounds, Step},
};

pub struct StatelessCall {
    endpoint: Arc<Endpoint>,
    caller: Arc<Caller>,
    client: Arc<Client>,
    id: Json,
    subject: Subject,
    audience: Audience,
    /// `None` once it is parked.
    call: Option<Parked>,
    /// What the client would have needed for a question that was refused.
    lacked: Option<Json>,
}

impl Endpoint {
    pub(super) async fn start_call(
        self: &Arc<Self>,
        visit: &Visit,
        id: Json,
        method: &'static str,
        request: Request,
    ) -> Result<StatelessCall, RpcError> {
        let Request { mut params, meta, client, audience } = request;
        let (caller, subject) =
            (visit.caller.clone(), Subject::of(method, &params, visit.caller.profile.clone()));
        let responses = params.remove("inputResponses");
        let open = |sealed| {
            State::open(&self.gateway.sealer, caller.user(), &subject, &sealed)
                .ok_or_else(state::unknown)
        };
        let state =
            params.remove("requestState").filter(|state| !state.is_null()).map(open).transpose()?;

        let arguments = params.get("arguments").unwrap_or(Json::NULL);
        let check_mirrored = |headers: Option<&[ParamHeader]>| {
            let mut headers = headers.unwrap_or_default().iter();
            headers
                .try_for_each(|header| header.check(&visit.headers, &arguments))
                .map_err(mismatch)
        };

        let call = if let Some(State::Parked(ticket)) = state {
            check_mirrored(self.parking.param_headers(caller.user(), ticket).as_deref())?;
            if !self.parking.is_repeated(caller.user(), ticket, &arguments) {
                return Err(state::unknown());
            }
            let answers = answers(responses)?;
            let mut parked =
                self.parking.resume(caller.user(), ticket).ok_or_else(state::unknown)?;
            deliver(&mut parked, &answers);
            parked
        } else {
            let mut call = audience.call(method, params, meta, client.clone());
            call.round = match state {
                Some(State::Server(state)) => Some(Round { responses, state: Some(state) }),
                Some(_) => {
                    refuse_unless_accepted(responses)?;
                    None
                }
                None => {
                    responses.map(|responses| Round { responses: Some(responses), state: None })
                }
            };
            tasks::take_wish(&mut call)?;
            let routed = self
                .gateway
                .route(&caller, call)
                .await
                .map_err(|error| translated(method, error.into()))?;
            let param_headers = routed.mirrored();
            if let Err(error) = check_mirrored(param_headers.as_deref()) {
                routed.abandon("Its headers do not match its arguments");
                return Err(error);
            }
            Parked {
                live: routed.start(Rounds::ByCaller),
                questions: Vec::new(),
                asked: 0,
                param_headers,
                arguments,
            }
        };
        Ok(StatelessCall {
            endpoint: self.clone(),
            caller,
            client,
            id,
            subject,
            audience,
            call: Some(call),
            lacked: None,
        })
    }
}

fn answers(responses: Option<Json>) -> Result<Object, RpcError> {
    let answers =
        responses.filter(|responses| !responses.is_null()).unwrap_or(Json::EMPTY_OBJECT).object();
    let answers = answers.filter(|answers| answers.iter().all(|(_, answer)| answer.is_object()));
    answers.ok_or_else(|| exchange::invalid_params("inputResponses must be an object of objects"))
}

/// Calling again after a "no" would only send the person to the same URL, for ever.
fn refuse_unless_accepted(responses: Option<Json>) -> Result<(), RpcError> {
    let is_no = |answer: Json| {
        let answer = answer.object().unwrap_or_default();
        matches!(answer.str("action").as_deref(), Some("decline" | "cancel"))
    };
    if answers(responses)?.iter().any(|(_, answer)| is_no(answer)) {
        let cause = "The user did not open the page that the server requires";
        let failure = Failure::new(FailureKind::Refused, Ran::No, cause);
        return Err(RpcError::new(code::INTERNAL_ERROR, failure));
    }
    Ok(())
}

/// Questions that got no answer stay, to be asked again.
fn deliver(parked: &mut Parked, answers: &Object) {
    for (key, question) in std::mem::take(&mut parked.questions) {
        match answers.object(&key) {
            Some(answer) => drop(question.answer.send(Ok(answer))),
            None => parked.questions.push((key, question)),
        }
    }
}

impl Exchange for StatelessCall {
    async fn next(&mut self) -> Turn {
        loop {
            let Some(call) = &mut self.call else { return Turn::Last(None) };
            call.questions.retain(|(_, question)| !question.answer.is_closed());
            let step = if call.questions.is_empty() {
                call.live.next().await
            } else if let Some(event) = call.live.try_next_event() {
                Step::Event(event)
            } else {
                let parked = self.call.take().map(|call| self.park(call));
                return Turn::Last(parked.map(|parked| reply(&self.id, parked)));
            };
            let message = match step {
                Step::Event(Event::Progress(params)) => self.audience.progress(params),
                Step::Event(Event::Log(params)) => self.audience.log(&params),
                Step::Event(Event::Question(question)) => {
                    self.take(question);
                    None
                }
                Step::Done(outcome) => {
                    return Turn::Last(Some(reply(&self.id, self.reply(outcome))));
                }
            };
            if let Some(message) = message {
                return Turn::Say(message);
            }
        }
    }
}

impl StatelessCall {
    fn take(&mut self, question: Question) {
        let has_rounds = self.subject.method() != method::COMPLETE;
        let missing = self.client.capabilities.missing_for(question.method, &question.params);
        if missing.is_some() {
            self.lacked = missing;
            let _ = question.answer.send(Err(exchange::cannot_answer(question.method)));
        } else if let Some(call) = self.call.as_mut().filter(|_| has_rounds) {
            call.asked += 1;
            call.questions.push((format!("question-{}", call.asked), question));
        }
    }

    fn park(&self, call: Parked) -> Reply {
        let requests = call
            .questions
            .iter()
            .map(|(key, asked)| (key, input_request(asked.method, asked.params.clone())));
        let requests: Object = requests.collect();
        let limits = &self.endpoint.gateway.config().limits;
        let (until, limit) =
            (Instant::now() + limits.question_timeout, limits.parked_calls_per_user);
        let ticket = state::new_ticket(self.endpoint.gateway.cluster.as_ref().map(|it| it.id));
        match self.endpoint.parking.park(self.caller.user(), ticket, call, until, limit) {
            Some(ticket) => Ok(self.input_required(
                Object::new().with("inputRequests", requests),
                Some(State::Parked(ticket)),
            )),
            None => {
                let cause = format!(
                    "{limit} of your calls are already waiting for answers (limits.parked_calls_per_user)"
                );
                exchange::failure_reply(
                    self.subject.method(),
                    &Failure::new(FailureKind::Busy, Ran::Maybe, cause),
                )
            }
        }
    }

    fn input_required(&self, mut result: Object, state: Option<State>) -> Object {
        let gateway = &self.endpoint.gateway;
        if let Some(state) = state {
            let life = gateway.config().limits.question_timeout;
            result.set(
                "requestState",
                state.seal(&gateway.sealer, self.caller.user(), &self.subject, life),
            );
        }
        result.with("resultType", "input_required")
    }

    fn reply(&self, outcome: Outcome) -> Reply {
        let method = self.subject.method();
        match outcome {
            Outcome::Result(result)
                if matches!(
                    method,
                    method::READ_RESOURCE | method::GET_SKILL | method::READ_DIRECTORY
                ) =>
            {
                Ok(cacheable(result))
            }
            Outcome::Result(result) => Ok(result),
            Outcome::Task(task) => Ok(tasks::reply(method, *task)),
            Outcome::InputRequired(result) => {
                self.check_able(&result)?;
                let state = result.get("requestState").map(State::Server);
                Ok(self.input_required(result, state))
            }
            Outcome::Error(error) if error.code() == Some(code::URL_ELICITATION_REQUIRED) => {
                self.send_to_urls(error)
            }
            Outcome::Error(error) => Err(match &self.lacked {
                Some(missing) => for_want_of(missing, error),
                None => translated(method, error),
            }),
            Outcome::Failed(failure) => exchange::failure_reply(method, &failure),
        }
    }

    /// A server was told what the client can do, but may have asked for more.
    fn check_able(&self, result: &Object) -> Result<(), RpcError> {
        for (_, request) in result.object("inputRequests").unwrap_or_default().iter() {
            let request = request.object().unwrap_or_default();
            let method = request.str("method").unwrap_or_default();
            let params = request.object("params").unwrap_or_default();
            if let Some(missing) = self.client.capabilities.missing_for(&method, &params) {
                return Err(for_want_of(&missing, exchange::cannot_answer(&method)));
            }
        }
        Ok(())
    }

    /// The handshake era's way to say "visit these URLs, then call again".
    fn send_to_urls(&self, error: RpcError) -> Reply {
        let wanted = exchange::urls_to_visit(&error);
        if wanted.is_empty() || self.subject.method() == method::COMPLETE {
            return Err(error.with_code(code::INTERNAL_ERROR));
        }
        if let Some(missing) = wanted
            .iter()
            .find_map(|params| self.client.capabilities.missing_for(method::ELICIT, params))
        {
            return Err(for_want_of(&missing, error));
        }
        let request =
            |(index, params)| (format!("url-{}", index + 1), input_request(method::ELICIT, params));
        let requests: Object = wanted.into_iter().enumerate().map(request).collect();
        Ok(self.input_required(Object::new().with("inputRequests", requests), Some(State::Afresh)))
    }
}

/// This era's way to say that a call failed because the client lacks a capability.
fn for_want_of(missing: &Json, error: RpcError) -> RpcError {
    let data = error.0.object("data").unwrap_or_default().with("requiredCapabilities", missing);
    error.with_code(code::MISSING_CAPABILITY).with_data(data)
}

fn input_request(method: &'static str, mut params: Object) -> Json {
    params.remove("elicitationId");
    Object::new().with("method", method).with("params", params).into()
}

fn translated(method: &str, error: RpcError) -> RpcError {
    let is_missing_resource = matches!(method, method::READ_RESOURCE | method::COMPLETE)
        && error.code() == Some(code::RESOURCE_NOT_FOUND);
    if is_missing_resource { error.with_code(code::INVALID_PARAMS) } else { error }
}
