//! The checks on one call, made as its messages arrive. An error is a fault of the gateway's.

use std::{fmt, time::Instant};

use serde_json::{Value, json};
use wire::Era;

use super::{
    roster::{self, Server},
    server::{Act, REFUSED, Work},
};
use crate::Result;

/// Every client uses this token, and counts its ids from 1, so that a mix-up finds a match.
pub const TOKEN: &str = "progress";

/// How a call ended, as its client saw it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    Succeeded,
    /// The gateway could not tell whose question it was.
    QuestionRefused,
    DidNotRun,
    TimedOut,
    MayHaveRun,
    /// The client hung up once it had progress or a question.
    Vanished,
}

#[derive(Clone, Copy)]
pub struct Record {
    pub call: u32,
    pub user: usize,
    pub server: Server,
    pub act: Act,
    pub fate: Fate,
    pub progress: u8,
    pub questions: u8,
    /// How many the audit trail owes.
    pub rows: u8,
    pub began: Instant,
    pub ended: Instant,
    /// The ports of the replicas that its last requests reached, or 0.
    pub entries: [u16; 3],
    /// It failed with the replica that was killed.
    pub is_lost: bool,
}

/// A call failed where it should not have. Unlike a wrong answer, a replica's death can excuse it.
#[derive(Debug)]
pub struct Failed {
    pub fate: Fate,
    why: String,
}

impl Failed {
    pub fn because(why: impl ToString) -> Self {
        let why = why.to_string();
        let fate = if why.contains("did not run") { Fate::DidNotRun } else { Fate::MayHaveRun };
        Self { fate, why }
    }
}

impl fmt::Display for Failed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.why)
    }
}

impl std::error::Error for Failed {}

impl Record {
    pub fn begin(call: u32, user: usize, server: Server, act: Act) -> Self {
        let (fate, now) = (Fate::Vanished, Instant::now());
        Self {
            call,
            user,
            server,
            act,
            fate,
            progress: 0,
            questions: 0,
            rows: 1,
            began: now,
            ended: now,
            entries: [0; 3],
            is_lost: false,
        }
    }

    pub fn work(&self) -> Work {
        Work { user: roster::user(self.user), call: self.call, act: self.act }
    }

    fn tag(&self) -> String {
        self.work().tag(self.server)
    }

    pub fn answer(&mut self, question: &Value) -> Result<Value> {
        let (asked, tag) = (question["params"]["message"].as_str().unwrap_or_default(), self.tag());
        // A handshake server's question names no call, so it may be of one that this user left.
        let is_named = self.server.kind().revision.era() == Era::Stateless;
        if asked.split('/').next() != tag.split('/').next() || (is_named && asked != tag) {
            return Err(format!("not its own question: {question}").into());
        }
        self.questions += 1;
        Ok(json!({"action": "accept", "content": {"tag": asked}}))
    }

    pub fn judge(&self, reply: &Value) -> Result<Fate> {
        let (result, tag) = (&reply["result"], self.tag());
        let text = result["content"][0]["text"].as_str().unwrap_or_default();
        let may_fail = result["isError"] == true && self.server.is_troubled();
        let reports = u8::from(matches!(self.act, Act::Progress | Act::Slow));
        match text {
            _ if text == tag && self.progress == reports => Ok(Fate::Succeeded),
            _ if text == tag => Err(format!("{} reports of progress", self.progress).into()),
            REFUSED if self.act == Act::Ask => Ok(Fate::QuestionRefused),
            _ if may_fail && text.contains("did not run") => Ok(Fate::DidNotRun),
            _ if may_fail && text.contains("within its timeout") => Ok(Fate::TimedOut),
            _ if may_fail && text.contains("may have run") => Ok(Fate::MayHaveRun),
            _ if result["isError"] == true || reply["error"].is_object() => {
                Err(Failed::because(reply).into())
            }
            _ => Err(format!("a wrong answer: {reply}").into()),
        }
    }
}

/// The response to one request: its own progress and questions, then one reply.
pub struct Hearing {
    id: u64,
    reply: Option<Value>,
}

pub enum Heard {
    Reply,
    Notification,
    /// With the message that answers it.
    Question(Value),
}

impl Hearing {
    pub fn of(id: u64) -> Self {
        Self { id, reply: None }
    }

    pub fn hear(&mut self, message: Value, record: &mut Record) -> Result<Heard> {
        match (message["method"].as_str(), &message["params"]) {
            _ if self.reply.is_some() => Err(format!("after its answer: {message}").into()),
            (None, _) if message["id"] == self.id => {
                self.reply = Some(message);
                Ok(Heard::Reply)
            }
            (Some("notifications/progress"), params)
                if params["progressToken"] == TOKEN && params["message"] == record.tag() =>
            {
                record.progress += 1;
                Ok(Heard::Notification)
            }
            (Some("elicitation/create"), _) => {
                let result = record.answer(&message)?;
                Ok(Heard::Question(
                    json!({"jsonrpc": "2.0", "id": message["id"], "result": result}),
                ))
            }
            // A question is withdrawn when its call ends first.
            (Some("notifications/cancelled"), _) if record.questions > 0 => Ok(Heard::Notification),
            _ => Err(format!("not its own: {message}").into()),
        }
    }

    pub fn end(self) -> Result<Value> {
        Ok(self.reply.ok_or_else(|| Failed::because("the response ended without an answer"))?)
    }
}

#[cfg(test)]
pub mod tests {
    use super::*;

    /// A call of `user0` to a calm server.
    pub fn record(call: u32, fate: Fate) -> Record {
        Record { fate, ..Record::begin(call, 0, Server(0), Act::Echo) }
    }

    /// Whether this passes as the response to request 1, which is call 7.
    fn passes(messages: &[&Value]) -> bool {
        let (mut hearing, mut record) = (Hearing::of(1), record(7, Fate::Vanished));
        messages.iter().all(|&it| hearing.hear(it.clone(), &mut record).is_ok())
            && hearing.end().is_ok()
    }

    #[test]
    fn a_request_gets_exactly_one_reply_with_its_id() {
        let (own, other) = (json!({"id": 1, "result": {}}), json!({"id": 2, "result": {}}));
        assert!(passes(&[&own]));
        assert!(!passes(&[]) && !passes(&[&own, &own]) && !passes(&[&other, &own]));
    }

    #[test]
    fn another_users_progress_or_question_is_a_fault() {
        let reply = json!({"id": 1, "result": {}});
        for method in ["notifications/progress", "elicitation/create"] {
            let of =
                |tag| json!({"method": method, "params": {"progressToken": TOKEN, "message": tag}});
            assert!(passes(&[&of("user0/7/0"), &reply]), "{method}");
            assert!(!passes(&[&of("user1/8/0"), &reply]), "{method}");
        }
    }

    #[test]
    fn only_its_own_result_passes_and_only_a_troubled_server_may_fail() {
        let reply =
            |text, is_error| json!({"result": {"content": [{"text": text}], "isError": is_error}});
        let (calm, failure) = (record(7, Fate::Vanished), reply("The call did not run.", true));
        let (own, troubled) = (reply("user0/7/0", false), Record { server: Server(10), ..calm });
        assert_eq!(calm.judge(&own).unwrap(), Fate::Succeeded);
        assert!(Record { act: Act::Progress, ..calm }.judge(&own).is_err());
        assert!(troubled.judge(&reply("user1/8/10", false)).is_err());
        assert!(calm.judge(&failure).is_err());
        assert_eq!(troubled.judge(&failure).unwrap(), Fate::DidNotRun);
    }
}
