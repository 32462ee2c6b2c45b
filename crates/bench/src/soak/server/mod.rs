//! A cheap server that notes each run, complains of what crosses users, and fails on request.

pub mod http;

use std::{
    collections::HashMap,
    io::{self, Write},
    path::Path,
    sync::{Arc, OnceLock},
    thread,
    time::Duration,
};

use parking_lot::Mutex;
use rustix::process::{Signal, getpid, kill_process};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use wire::Era;

use super::{
    ledger::Ledger,
    roster::{HANG, Server},
};
use crate::Result;

/// The result of a call whose question the gateway would not put to any client.
pub const REFUSED: &str = "the question was refused";
const SLOW: Duration = Duration::from_millis(30);

/// The arguments of the one tool, `work`.
#[derive(Serialize, Deserialize)]
pub struct Work {
    pub user: String,
    pub call: u32,
    pub act: Act,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Act {
    Echo,
    Progress,
    /// Reports progress, and replies a little later even if it was cancelled.
    Slow,
    Ask,
    /// Stops the whole server for [`HANG`].
    Hang,
    Die,
}

impl Work {
    /// The text of its result, its progress and its question.
    pub fn tag(&self, server: Server) -> String {
        format!("{}/{}/{}", self.user, self.call, server.0)
    }
}

/// Where the messages about one request go.
type Outlet = Arc<dyn Fn(Value) + Send + Sync>;

/// A process, a session, or one stateless request.
struct Connection {
    server: Server,
    ledger: Arc<Ledger>,
    owner: OnceLock<String>,
    /// By tag, the id of each call that waits for an answer.
    asking: Mutex<HashMap<String, (Value, Outlet)>>,
}

impl Connection {
    fn new(server: Server, ledger: Arc<Ledger>) -> Self {
        Self { server, ledger, owner: OnceLock::new(), asking: Mutex::default() }
    }

    /// Returns the act of a call, since hanging and dying are up to the transport.
    fn receive(&self, message: &Value, out: &Outlet) -> Result<Option<Act>> {
        let Some(id) = message.get("id") else { return Ok(None) };
        let revision = self.server.kind().revision.as_str();
        let mut result = match message["method"].as_str() {
            Some("tools/call") => return self.call(id, &message["params"], out).map(Some),
            Some("initialize") => json!({
                "protocolVersion": revision, "capabilities": {"tools": {}},
                "serverInfo": {"name": "soak", "version": "1"},
            }),
            Some("server/discover") => {
                json!({"supportedVersions": [revision], "capabilities": {"tools": {}}})
            }
            Some("tools/list") => {
                json!({"tools": [{"name": "work", "inputSchema": {"type": "object"}}]})
            }
            Some("ping") => json!({}),
            Some(_) => {
                let error = json!({"code": -32601, "message": "Method not found"});
                out(json!({"jsonrpc": "2.0", "id": id, "error": error}));
                return Ok(None);
            }
            None => {
                let tag = id.as_str().unwrap_or_default();
                let waiting = self.asking.lock().remove(tag);
                if let Some((id, out)) = waiting {
                    out(self.text(&id, self.answered(tag, &message["result"])?));
                }
                return Ok(None);
            }
        };
        if self.era() == Era::Stateless {
            (result["ttlMs"], result["cacheScope"]) = (3_600_000.into(), "public".into());
        }
        out(self.reply(id, result));
        Ok(None)
    }

    fn call(&self, id: &Value, params: &Value, out: &Outlet) -> Result<Act> {
        let work = Work::deserialize(&params["arguments"])?;
        let (tag, owner) = (work.tag(self.server), self.owner.get_or_init(|| work.user.clone()));
        if !self.server.kind().is_shared && *owner != work.user {
            self.ledger.complain(&format!("call {tag} came on the connection of {owner}"))?;
        }
        let question = || {
            let schema = json!({"type": "object", "properties": {"tag": {"type": "string"}}});
            json!({"method": "elicitation/create", "params": {"message": tag, "requestedSchema": schema}})
        };
        let answer = &params["inputResponses"]["question"];
        if work.act == Act::Ask && self.era() == Era::Stateless && answer.is_null() {
            let requests = json!({"question": question()});
            let result = json!({"resultType": "input_required", "inputRequests": requests, "requestState": tag});
            out(self.reply(id, result));
            return Ok(work.act);
        }
        self.ledger.note_run(work.call)?;
        if matches!(work.act, Act::Progress | Act::Slow) {
            let token = &params["_meta"]["progressToken"];
            let params = json!({"progressToken": token, "progress": 1, "message": tag});
            out(json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": params}));
        }
        match work.act {
            Act::Echo | Act::Progress => out(self.text(id, &tag)),
            Act::Slow | Act::Hang => {
                let pause = if work.act == Act::Slow { SLOW } else { HANG };
                let (reply, out) = (self.text(id, &tag), out.clone());
                thread::spawn(move || {
                    thread::sleep(pause);
                    out(reply);
                });
            }
            Act::Ask if self.era() == Era::Stateless => {
                if params["requestState"] != tag {
                    let state = &params["requestState"];
                    self.ledger.complain(&format!("call {tag} came with the state {state}"))?;
                }
                out(self.text(id, self.answered(&tag, answer)?));
            }
            Act::Ask => {
                let mut request = question();
                (request["jsonrpc"], request["id"]) = ("2.0".into(), tag.as_str().into());
                self.asking.lock().insert(tag, (id.clone(), out.clone()));
                out(request);
            }
            Act::Die => {}
        }
        Ok(work.act)
    }

    /// The result of a call that got this answer.
    fn answered<'a>(&self, tag: &'a str, answer: &Value) -> Result<&'a str> {
        if answer["action"] != "accept" {
            return Ok(REFUSED);
        }
        if answer["content"]["tag"] != tag {
            self.ledger.complain(&format!("call {tag} got the answer {answer}"))?;
        }
        Ok(tag)
    }

    fn text(&self, id: &Value, text: &str) -> Value {
        self.reply(id, json!({"content": [{"type": "text", "text": text}]}))
    }

    fn reply(&self, id: &Value, mut result: Value) -> Value {
        if self.era() == Era::Stateless && result["resultType"].is_null() {
            result["resultType"] = "complete".into();
        }
        json!({"jsonrpc": "2.0", "id": id, "result": result})
    }

    fn era(&self) -> Era {
        self.server.kind().revision.era()
    }
}

pub fn serve_stdio(name: &str, ledger: &Path) -> Result<()> {
    let server = Server::all().find(|server| server.name() == name).ok_or("no such server")?;
    let connection = Connection::new(server, Arc::new(Ledger::open(ledger)?));
    let out: Outlet = Arc::new(|message| {
        let _the_gateway_may_have_gone = io::stdout().write_all(format!("{message}\n").as_bytes());
    });
    for line in io::stdin().lines() {
        match connection.receive(&serde_json::from_str(&line?)?, &out)? {
            Some(Act::Hang) => thread::sleep(HANG),
            Some(Act::Die) => kill_process(getpid(), Signal::KILL)?,
            _ => {}
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_notes_each_run_and_complains_of_a_second_user_and_of_a_strangers_answer() {
        let folder = tempfile::tempdir().unwrap();
        let ledger = Arc::new(Ledger::open(folder.path()).unwrap());
        let (connection, out) = (Connection::new(Server(0), ledger.clone()), Arc::new(drop) as _);
        let complaints_after = |message| {
            connection.receive(&message, &out).unwrap();
            ledger.complaints().unwrap().len()
        };
        let call = |user: &str, call, act| {
            let work = Work { user: user.into(), call, act };
            json!({"id": call, "method": "tools/call", "params": {"arguments": work}})
        };
        assert_eq!(complaints_after(call("ann", 1, Act::Ask)), 0);
        assert_eq!(complaints_after(call("bob", 2, Act::Echo)), 1);
        let answer = json!({"action": "accept", "content": {"tag": "bob/2/0"}});
        assert_eq!(complaints_after(json!({"id": "ann/1/0", "result": answer})), 2);
        assert_eq!(ledger.runs().unwrap(), [1, 2]);
    }
}
