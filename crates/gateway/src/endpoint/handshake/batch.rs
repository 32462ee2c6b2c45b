//! JSON-RPC batches, which 2025-03-26 allows. The calls run side by side.

use std::sync::Arc;

use futures_util::{
    StreamExt,
    stream::{self, BoxStream, SelectAll},
};
use http::StatusCode;
use wire::{Json, Message, MessageError, Revision, Rope};

use super::{methods::Answer, reply, session::Session};
use crate::{
    Caller,
    endpoint::{
        Endpoint,
        exchange::{Exchange, Final, Turn},
        http::Refusal,
    },
};

pub struct Batch {
    members: SelectAll<BoxStream<'static, Turn>>,
    responses: Rope,
}

impl Batch {
    pub fn start(
        endpoint: &Arc<Endpoint>,
        caller: &Arc<Caller>,
        session: &Arc<Session>,
        messages: Vec<Result<Message, MessageError>>,
        can_ask: bool,
    ) -> Result<Self, Refusal> {
        if session.revision > Revision::V2025_03_26 {
            return Err(Refusal::Batch);
        }
        let member = |message: Result<Message, MessageError>| {
            let (endpoint, caller, session) = (endpoint.clone(), caller.clone(), session.clone());
            let answer = async move {
                match message {
                    Ok(message) => endpoint.receive(&caller, &session, message, can_ask).await,
                    Err(error) => {
                        Answer::Now(reply(error.id().unwrap_or(&Json::NULL), &Err((&error).into())))
                    }
                }
            };
            stream::once(answer).flat_map(|answer| stream::unfold(answer, next_turn)).boxed()
        };
        Ok(Self { members: messages.into_iter().map(member).collect(), responses: Rope::new() })
    }
}

async fn next_turn(answer: Answer) -> Option<(Turn, Answer)> {
    match answer {
        Answer::Nothing => None,
        Answer::Now(last) => Some((Turn::Last(Some(last)), Answer::Nothing)),
        Answer::Later(mut call) => match call.next().await {
            say @ Turn::Say(_) => Some((say, Answer::Later(call))),
            last => Some((last, Answer::Nothing)),
        },
    }
}

impl Exchange for Batch {
    async fn next(&mut self) -> Turn {
        while let Some(turn) = self.members.next().await {
            match turn {
                Turn::Last(Some(last)) => {
                    self.responses.push(if self.responses.is_empty() { b"[" } else { b"," });
                    self.responses.append(last.message);
                }
                Turn::Last(None) => {}
                say => return say,
            }
        }
        if self.responses.is_empty() {
            return Turn::Last(None);
        }
        self.responses.push(b"]");
        Turn::Last(Some(Final {
            status: StatusCode::OK,
            message: std::mem::take(&mut self.responses),
        }))
    }
}
