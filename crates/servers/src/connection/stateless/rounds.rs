//! Results that ask for input. Requests for roots are ours to answer unless they are relayed.
//!
//! When those come mixed with questions for the client, their keys travel in front of the server's
//! `requestState`, so that nothing is kept here between rounds.

use std::collections::BTreeSet;

use wire::{
    Json, Object,
    call::{Outcome, Round},
    method,
};

use crate::{
    connection::relay::{Handling, Relay},
    fault::Fault,
};

const RESULT_TYPE: &str = "resultType";
const REQUESTS: &str = "inputRequests";
const STATE: &str = "requestState";
const OWED: &str = "trunkline-owes-roots:";

pub(in crate::connection) enum Step {
    Done(Outcome),
    /// Everything that was asked is answered in this round.
    Again(Round),
}

pub(in crate::connection) fn interpret(mut result: Object, relay: &Relay) -> Result<Step, Fault> {
    let asks = match result.str(RESULT_TYPE).as_deref() {
        Some("complete") => false,
        Some("input_required") => true,
        _ => return Ok(Step::Done(Outcome::Result(result))),
    };
    result.remove(RESULT_TYPE);
    if asks { divide(result, relay) } else { Ok(Step::Done(Outcome::Result(result))) }
}

fn divide(mut result: Object, relay: &Relay) -> Result<Step, Fault> {
    let requests = result.object(REQUESTS).unwrap_or_default();
    let state = result.get(STATE).filter(|state| !state.is_null());
    if requests.is_empty() && state.is_none() {
        return Err(Fault::BadReply("it required input but asked for none".into()));
    }
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for (key, request) in requests.iter() {
        let method = request.at(&["method"]).unwrap_or(Json::NULL);
        let method = method.as_str().unwrap_or_default();
        match relay.handling(&method) {
            Handling::AskClient(_) => theirs.push((key, request)),
            Handling::AnswerRoots => ours.push(Json::from(key)),
            Handling::Refuse => return Err(Fault::NotRelayed(method.chars().take(64).collect())),
        }
    }
    if !ours.is_empty() {
        if theirs.is_empty() {
            return Ok(Step::Again(answer(Object::new(), &ours, state, relay)));
        }
        let owed = Json::array([Json::array(ours)].into_iter().chain(state));
        result.set(REQUESTS, theirs.into_iter().collect::<Object>());
        result.set(STATE, format!("{OWED}{owed}"));
    }
    Ok(Step::Done(Outcome::InputRequired(result)))
}

/// `None` if the round can go as it is.
pub(super) fn complete(round: &Round, relay: &Relay) -> Option<Round> {
    if matches!(relay.handling(method::LIST_ROOTS), Handling::AskClient(_)) {
        return None;
    }
    // A client can send answers that nobody asked for, and its roots could widen the server's.
    let given = round.responses.as_ref().and_then(Json::object).unwrap_or_default();
    let responses: Object = given.iter().filter(|(_, answer)| !holds_roots(answer)).collect();
    match round.state.as_ref().and_then(owed) {
        Some((keys, state)) => Some(answer(responses, &keys, state, relay)),
        None => (responses.len() < given.len())
            .then(|| Round { responses: Some(responses.into()), state: round.state.clone() }),
    }
}

fn holds_roots(answer: &Json) -> bool {
    let answer = answer.object().unwrap_or_default();
    answer.contains("roots") || answer.ambiguous_key(&["roots"]).is_some()
}

/// The keys that we are to answer, and the server's own state.
fn owed(state: &Json) -> Option<(Vec<Json>, Option<Json>)> {
    let owed = state.as_str()?.strip_prefix(OWED)?.to_owned();
    let mut owed = Json::parse(owed).ok()?.items()?.into_iter();
    Some((owed.next()?.items()?, owed.next()))
}

/// Our answers replace any that the client gave under the same keys.
fn answer(responses: Object, keys: &[Json], state: Option<Json>, relay: &Relay) -> Round {
    let keys: BTreeSet<_> = keys.iter().filter_map(Json::as_str).collect();
    let roots = relay.roots.to_json();
    let theirs = responses.iter().filter(|(key, _)| !keys.contains(*key));
    let all: Object = theirs.chain(keys.iter().map(|key| (&**key, roots.clone()))).collect();
    Round { responses: Some(all.into()), state }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROOTS: &str = r#""r":{"method":"roots/list"}"#;
    const FORM: &str = r#""f":{"method":"elicitation/create"}"#;
    const OUR_ANSWER: &str = r#""r":{"roots":[{"uri":"file:///srv"}]}"#;

    fn relay() -> Relay {
        Relay::with_one_root(config::Relay { sampling: false, ..Default::default() })
    }

    fn asking(requests: &str) -> Result<Step, Fault> {
        let requests = Json::parse(format!("{{{requests}}}")).unwrap();
        let result = Object::new().with(RESULT_TYPE, "input_required").with(STATE, "s");
        interpret(result.with(REQUESTS, requests), &relay())
    }

    #[test]
    fn roots_alone_are_answered_at_once() {
        let Ok(Step::Again(round)) = asking(ROOTS) else { panic!("expected another round") };
        assert_eq!(round.responses.unwrap().text(), format!("{{{OUR_ANSWER}}}"));
        assert_eq!(round.state, Some("s".into()));
    }

    #[test]
    fn roots_among_questions_are_answered_on_the_retry_whatever_the_client_says() {
        let Ok(Step::Done(Outcome::InputRequired(result))) = asking(&format!("{ROOTS},{FORM}"))
        else {
            panic!("expected a question")
        };
        assert_eq!(result.get(REQUESTS).unwrap().text(), format!("{{{FORM}}}"));
        let responses = Some(Json::from_static(r#"{"r":{"roots":[{"uri":"file:///"}]},"f":{}}"#));
        let round = complete(&Round { responses, state: result.get(STATE) }, &relay()).unwrap();
        assert_eq!(round.responses.unwrap().text(), format!(r#"{{"f":{{}},{OUR_ANSWER}}}"#));
        assert_eq!(round.state, Some("s".into()));
    }

    #[test]
    fn a_question_that_is_not_relayed_is_refused() {
        let step = asking(r#""s":{"method":"sampling/createMessage"}"#);
        assert_eq!(step.err(), Some(Fault::NotRelayed("sampling/createMessage".into())));
    }
}
