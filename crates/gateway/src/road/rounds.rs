//! Calls a server again and again with answers, for a caller that cannot do so itself.

use futures_util::future::try_join_all;
use tokio::time::timeout;
use wire::{
    Json, Object,
    call::{Events, Failure, FailureKind, Outcome, Ran, Round},
    method,
};

use super::Routed;

impl Routed {
    pub(super) async fn settle_rounds(&mut self, mut outcome: Outcome, events: &Events) -> Outcome {
        let (name, limits) = (self.source().server.name().clone(), &self.gateway.config().limits);
        let failure = |kind, what: String| {
            Failure::new(kind, Ran::Maybe, format!("Server {name:?} {what}")).into()
        };
        let mut rounds = 0;
        while let Outcome::InputRequired(wanted) = &outcome {
            rounds += 1;
            if rounds > limits.question_rounds {
                let limit = limits.question_rounds;
                return failure(
                    FailureKind::BadReply,
                    format!("asked for input over {limit} times (limits.question_rounds)"),
                );
            }
            let requests = wanted.object("inputRequests").unwrap_or_default();
            let answers =
                match timeout(limits.question_timeout, answer_all(&requests, events)).await {
                    Ok(Ok(answers)) => answers,
                    Ok(Err(why)) => {
                        return failure(
                            FailureKind::Refused,
                            format!("needed input that it did not get: {why}"),
                        );
                    }
                    Err(_) => {
                        return failure(
                            FailureKind::Refused,
                            "got no answer within limits.question_timeout".into(),
                        );
                    }
                };
            let responses = (!answers.is_empty()).then(|| answers.to_json());
            self.call.round = Some(Round { responses, state: wanted.get("requestState") });
            outcome = self.call_as_pinned(events).await;
        }
        // Though this round was not sent, the first one was.
        if let Outcome::Failed(Failure { ran: ran @ Ran::No, .. }) = &mut outcome {
            *ran = Ran::Maybe;
        }
        outcome
    }
}

/// Puts every entry of `inputRequests` to the caller at once, and gathers `inputResponses`.
async fn answer_all(requests: &Object, events: &Events) -> Result<Object, String> {
    let answers = try_join_all(
        requests.iter().map(|(_, request)| answer(request, events)).collect::<Vec<_>>(),
    )
    .await?;
    Ok(requests.keys().zip(answers).collect())
}

async fn answer(request: Json, events: &Events) -> Result<Json, String> {
    let request = request.object().unwrap_or_default();
    let asked = request.str("method").unwrap_or_default();
    let known = [method::ELICIT, method::SAMPLE, method::LIST_ROOTS]
        .into_iter()
        .find(|known| *known == asked);
    let method = known.ok_or_else(|| format!("{asked:?} is not a question"))?;
    let reply = events.ask(method, request.object("params").unwrap_or_default()).await;
    reply.map(Json::from).map_err(|error| error.message().into_owned())
}
