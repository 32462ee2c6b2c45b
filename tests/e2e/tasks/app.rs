use serde_json::{Value, json};
use testkit::{Client, Gateway, Message, Revision, STATELESS, eventually};

use super::{JOB, server::EXTENSION};

/// A client that takes tasks, in the manner of its era.
pub struct App {
    pub client: Client,
    pub is_stateless: bool,
}

impl App {
    pub async fn new(gateway: &Gateway, key: &str, era: Revision) -> Self {
        Self::capable_of(gateway, key, era, json!({"elicitation": {}})).await
    }

    pub async fn capable_of(gateway: &Gateway, key: &str, era: Revision, mut able: Value) -> Self {
        able["extensions"] = json!({EXTENSION: {}});
        let client = gateway.unconnected(key, era).capable_of(able).connect().await;
        Self { client, is_stateless: era == STATELESS }
    }

    pub async fn start(&self, script: Value) -> Value {
        let params = json!({"name": JOB, "arguments": script, "task": {}});
        let reply = self.client.request("tools/call", params).await;
        assert!(!reply.raw().contains("own-"), "{reply:?}");
        let task = if self.is_stateless { reply.result() } else { &reply.result()["task"] };
        assert_eq!(task["status"], "working", "{reply:?}");
        assert_eq!(task[if self.is_stateless { "ttlMs" } else { "ttl" }], 600_000);
        task["taskId"].clone()
    }

    pub async fn ask(&self, method: &str, id: &Value) -> Message {
        self.client.request(method, json!({"taskId": id, "inputResponses": {}})).await
    }

    pub async fn reaches(&self, id: &Value, status: &str) -> Value {
        let mut task = Value::Null;
        eventually(status, async || {
            task = self.ask("tasks/get", id).await.result().clone();
            assert_eq!(task["taskId"], *id);
            task["status"] == status
        })
        .await;
        task
    }

    /// An object with `result` or `error`.
    pub async fn end(&self, id: &Value) -> Value {
        if !self.is_stateless {
            return (*self.ask("tasks/result", id).await).clone();
        }
        let mut task = Value::Null;
        eventually("the end of a task", async || {
            task = self.ask("tasks/get", id).await.result().clone();
            task.get("result").or(task.get("error")).is_some()
        })
        .await;
        task
    }

    pub async fn text(&self, id: &Value) -> String {
        self.end(id).await["result"]["content"][0]["text"].as_str().unwrap().into()
    }

    pub async fn listed(&self) -> Vec<Value> {
        let reply = self.client.request("tasks/list", "{}").await;
        reply.result()["tasks"]
            .as_array()
            .unwrap()
            .iter()
            .map(|task| task["taskId"].clone())
            .collect()
    }
}
