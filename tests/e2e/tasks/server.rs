//! A mock whose tool `job` runs as a task, in the manner of its era. The arguments script the job:
//! `hold` until the gate opens, `ask` a question with this method, then end with `result` or `error`.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use testkit::{Call, Gate, List, Mock, Reply, Revision, STATELESS, Transport};

pub const EXTENSION: &str = "io.modelcontextprotocol/tasks";
pub const RELATED: &str = "io.modelcontextprotocol/related-task";

#[derive(Clone)]
pub struct Jobs {
    pub mock: Mock,
    pub gate: Gate,
    is_stateless: bool,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    jobs: Vec<Job>,
    is_released: bool,
    restarts: u32,
}

#[derive(Clone)]
struct Job {
    script: Value,
    answer: Option<Value>,
    is_cancelled: bool,
}

impl Jobs {
    pub fn new(transport: Transport, revision: Revision) -> Self {
        let is_stateless = revision == STATELESS;
        let mut tool = json!({"name": "job", "inputSchema": {"type": "object"}});
        let mut capabilities = json!({"tools": {}, "resources": {}});
        if is_stateless {
            capabilities["extensions"] = json!({EXTENSION: {}});
        } else {
            capabilities["tasks"] = json!({"cancel": {}, "requests": {"tools": {"call": {}}}});
            tool["execution"] = json!({"taskSupport": "required"});
        }
        let mock = Mock::new(transport, revision).capabilities(capabilities).add(List::Tools, tool);
        mock.tool("quick", |_| async { Reply::text("at once") });
        let jobs = Self { mock, gate: Gate::new(), is_stateless, state: Arc::default() };
        let handler = jobs.clone();
        jobs.mock.tool("job", move |call| std::future::ready(handler.create(&call)));
        for method in ["tasks/get", "tasks/result", "tasks/update", "tasks/cancel"] {
            let handler = jobs.clone();
            jobs.mock.on(method, move |call| handler.clone().serve(call));
        }
        jobs
    }

    pub fn release(&self) {
        self.state.lock().unwrap().is_released = true;
        self.gate.open();
    }

    /// Forgets its tasks, and counts from the start again.
    pub fn restart(&self) {
        let mut state = self.state.lock().unwrap();
        state.jobs.clear();
        state.restarts += 1;
    }

    fn create(&self, call: &Call) -> Reply {
        let capabilities = &call.params()["_meta"]["io.modelcontextprotocol/clientCapabilities"];
        if self.is_stateless && capabilities["extensions"].get(EXTENSION).is_none() {
            return Reply::error(-32021, "tasks are required");
        } else if !self.is_stateless && call.params().get("task").is_none() {
            return Reply::error(-32601, "tasks are required");
        }
        let mut state = self.state.lock().unwrap();
        state.jobs.push(Job {
            script: call.arguments().clone(),
            answer: None,
            is_cancelled: false,
        });
        let mut task = self.describe(&state, state.jobs.len() - 1, "working");
        if self.is_stateless {
            task["resultType"] = "task".into();
            return Reply::result(task);
        }
        Reply::result(json!({"task": task, "_meta": {RELATED: {"taskId": task["taskId"]}}}))
    }

    fn describe(&self, state: &State, index: usize, status: &str) -> Value {
        let born = format!("2026-01-01T00:00:0{}Z", state.restarts);
        let [ttl, poll] =
            if self.is_stateless { ["ttlMs", "pollIntervalMs"] } else { ["ttl", "pollInterval"] };
        json!({
            "taskId": format!("own-{index}"), "status": status,
            "createdAt": born, "lastUpdatedAt": born, ttl: 600_000, poll: 50,
        })
    }

    fn task(&self, index: usize) -> Value {
        let state = self.state.lock().unwrap();
        let job = &state.jobs[index];
        let Job { script, answer, .. } = job;
        let (status, member, detail) = match job.end() {
            _ if job.is_cancelled => ("cancelled", "", Value::Null),
            _ if script["hold"] == true && !state.is_released => ("working", "", Value::Null),
            _ if script["ask"].is_string() && answer.is_none() => (
                "input_required",
                "inputRequests",
                json!({"q": {"method": script["ask"], "params": form()}}),
            ),
            Ok(result) if self.is_stateless || result["isError"] != true => {
                ("completed", "result", result)
            }
            Ok(error) | Err(error) => ("failed", "error", error),
        };
        let mut task = self.describe(&state, index, status);
        if self.is_stateless && !member.is_empty() {
            task[member] = detail;
        }
        task
    }

    fn job<T>(&self, index: usize, change: impl FnOnce(&mut Job) -> T) -> T {
        change(&mut self.state.lock().unwrap().jobs[index])
    }

    async fn serve(self, call: Call) -> Reply {
        let id = call.params()["taskId"].as_str().unwrap();
        let index: usize = id.strip_prefix("own-").unwrap().parse().unwrap();
        if index >= self.state.lock().unwrap().jobs.len() {
            return Reply::error(-32602, &format!("no task {id}"));
        }
        match call.request.method() {
            "tasks/get" => return Reply::result(self.task(index)),
            "tasks/result" => return self.result(&call, index).await,
            "tasks/update" => self
                .job(index, |job| job.answer = call.params()["inputResponses"].get("q").cloned()),
            _ => self.job(index, |job| job.is_cancelled = true),
        }
        Reply::result(if self.is_stateless { json!({}) } else { self.task(index) })
    }

    async fn result(&self, call: &Call, index: usize) -> Reply {
        let related = json!({RELATED: {"taskId": call.params()["taskId"]}});
        if self.task(index)["status"] == "working" {
            self.gate.opened().await;
        }
        if self.task(index)["status"] == "input_required" {
            let mut params = form();
            params["_meta"] = related.clone();
            let method = self.job(index, |job| job.script["ask"].clone());
            let reply = call.send_request(method.as_str().unwrap(), params).await;
            self.job(index, |job| {
                job.answer = Some(reply.get("result").unwrap_or(&reply["error"]).clone())
            });
        }
        match self.job(index, |job| job.end()) {
            Ok(mut result) => {
                result["_meta"] = related;
                Reply::result(result)
            }
            Err(error) => Reply::Error(error.to_string()),
        }
    }
}

impl Job {
    fn end(&self) -> Result<Value, Value> {
        if let Some(error) = self.script.get("error") {
            return Err(error.clone());
        }
        let text = self.answer.as_ref().map_or("done".into(), Value::to_string);
        let usual = json!({"content": [{"type": "text", "text": text}]});
        Ok(self.script.get("result").cloned().unwrap_or(usual))
    }
}

fn form() -> Value {
    json!({"message": "Sure?", "requestedSchema": {"type": "object", "properties": {}}})
}
