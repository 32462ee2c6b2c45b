//! One client, which checks everything that it is sent.

use std::time::{Duration, Instant};

use http::{Response, StatusCode};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use serde_json::{Value, json};
use tokio::time::timeout;
use wire::{
    Era, Revision,
    sse::{SseEvent, SseParser},
};

use super::{
    check::{Failed, Fate, Heard, Hearing, Record, TOKEN},
    kill::Kill,
    roster::{self, Server},
    server::Act,
};
use crate::{
    Result,
    load::{
        Target,
        client::{Client, is_stream, read},
    },
    subjects::nginx,
};

const ANSWER_WITHIN: Duration = Duration::from_mins(1);

pub struct Caller {
    user: usize,
    era: Era,
    client: Client,
    last_id: u64,
}

impl Caller {
    pub async fn connect(gateway: &Target, user: usize, revision: Revision) -> Result<Self> {
        let target = gateway.with_key(roster::key(&roster::user(user)));
        let name = format!("soak-{:x}", fastrand::u32(..));
        let client =
            Client::connect_as(&target, revision, &name, json!({"elicitation": {}})).await?;
        Ok(Self { user, era: revision.era(), client, last_id: 0 })
    }

    /// An error is a fault of the gateway's.
    pub async fn call(
        &mut self,
        call: u32,
        server: Server,
        act: Act,
        vanish: bool,
        kill: &Kill,
    ) -> Result<Record> {
        let Self { user, era, .. } = *self;
        let mut record = Record::begin(call, user, server, act);
        let done = timeout(ANSWER_WITHIN, self.rounds(&mut record, vanish)).await;
        let done = done.unwrap_or_else(|_| Err(format!("no answer in {ANSWER_WITHIN:?}").into()));
        record.ended = Instant::now();
        if let Err(error) = done {
            let Some(Failed { fate, .. }) = error.downcast_ref().filter(|_| kill.held(&record))
            else {
                let server = server.name();
                return Err(format!(
                    "call {call} ({act:?}) of user{user} ({era:?}) to {server}: {error}"
                )
                .into());
            };
            (record.fate, record.is_lost) = (*fate, true);
        }
        // The session stays the same, whatever has happened.
        if record.fate == Fate::Vanished || record.is_lost {
            self.client = self.client.fork().await?;
        }
        Ok(record)
    }

    async fn rounds(&mut self, record: &mut Record, vanish: bool) -> Result<()> {
        let name = format!("mcp__{}__work", record.server.name());
        let mut params =
            json!({"name": name, "arguments": record.work(), "_meta": {"progressToken": TOKEN}});
        loop {
            let Some(reply) = self.exchange(params.clone(), record, vanish).await? else {
                return Ok(());
            };
            let result = &reply["result"];
            if result["resultType"] != "input_required" {
                record.fate = record.judge(&reply)?;
                return Ok(());
            }
            params["inputResponses"] = json!({});
            for (key, question) in result["inputRequests"].as_object().into_iter().flatten() {
                params["inputResponses"][key] = record.answer(question)?;
            }
            if vanish {
                return Ok(());
            }
            params["requestState"] = result["requestState"].clone();
            record.rows += u8::from(record.server.kind().revision.era() == Era::Stateless);
        }
    }

    /// Reads a response to its end, and returns its one reply, or nothing if the client vanished.
    async fn exchange(
        &mut self,
        params: Value,
        record: &mut Record,
        vanish: bool,
    ) -> Result<Option<Value>> {
        self.last_id += 1;
        let response = self.client.request("tools/call", self.last_id, params).await?;
        note_entry(&response, record)?;
        let (mut messages, mut hearing) =
            (Messages::of(response).await?, Hearing::of(self.last_id));
        while let Some(message) = messages.next().await? {
            match hearing.hear(message, record)? {
                Heard::Notification | Heard::Question(_) if vanish => return Ok(None),
                Heard::Question(answer) => {
                    let response = self.client.fork().await?.tell(&answer).await?;
                    note_entry(&response, record)?;
                    read(response).await?;
                }
                Heard::Reply | Heard::Notification => {}
            }
        }
        hearing.end().map(Some)
    }
}

/// Notes which replica took a request, and fails if that one gave no response.
fn note_entry(response: &Response<Incoming>, record: &mut Record) -> Result<()> {
    let Some(tried) = response.headers().get(nginx::TRIED) else { return Ok(()) };
    let tried = tried.to_str()?;
    record.entries.rotate_right(1);
    record.entries[0] = tried.rsplit(':').next().unwrap_or_default().parse()?;
    match response.status() {
        StatusCode::BAD_GATEWAY => Err(Failed::because(format!("HTTP 502 from {tried}")).into()),
        _ => Ok(()),
    }
}

enum Messages {
    One(Option<Value>),
    Stream(Incoming, Box<SseParser>),
}

impl Messages {
    async fn of(response: Response<Incoming>) -> Result<Self> {
        Ok(match is_stream(&response) {
            true => Self::Stream(response.into_body(), SseParser::new(1 << 20).into()),
            false => Self::One(Some(serde_json::from_slice(&read(response).await?)?)),
        })
    }

    async fn next(&mut self) -> Result<Option<Value>> {
        let (body, parser) = match self {
            Self::One(message) => return Ok(message.take()),
            Self::Stream(body, parser) => (body, parser),
        };
        loop {
            match parser.next_event() {
                Some(SseEvent::Data { data, .. }) => {
                    return Ok(Some(serde_json::from_slice(&data)?));
                }
                Some(SseEvent::TooLarge { .. }) => return Err("a huge event".into()),
                None => match body.frame().await {
                    Some(frame) => {
                        parser.push(frame.map_err(Failed::because)?.into_data().unwrap_or_default())
                    }
                    None => return Ok(None),
                },
            }
        }
    }
}
