//! A caller of the gateway's `/api`.

use std::fmt::Display;

use serde_json::Value;

use super::{ADMIN, Gateway};
use crate::{Request, eventually};

#[derive(Clone)]
pub struct Api {
    root: String,
    key: String,
}

impl Gateway {
    pub fn api(&self, key: &str) -> Api {
        Api { root: self.url("/api"), key: key.into() }
    }

    pub fn admin(&self) -> Api {
        self.api(ADMIN)
    }
}

/// Each `path` is what follows `/api`.
impl Api {
    pub fn prepare_get(&self, path: &str) -> Request {
        Request::new("GET", &format!("{}{path}", self.root)).key(&self.key)
    }

    pub fn prepare_post(&self, path: &str, body: impl Display) -> Request {
        let request = Request::new("POST", &format!("{}{path}", self.root)).key(&self.key);
        request.header("content-type", "application/json").body(body.to_string())
    }

    pub async fn get(&self, path: &str) -> Value {
        self.prepare_get(path).json().await
    }

    pub async fn post(&self, path: &str, body: impl Display) -> Value {
        self.prepare_post(path, body).json().await
    }

    pub async fn server(&self, name: &str) -> Value {
        self.get(&format!("/servers/{name}")).await
    }

    /// Restarts, enables, disables or approves, and returns the server's status.
    pub async fn steer(&self, action: &str, name: &str, body: impl Display) -> Value {
        self.post(&format!("/servers/{name}/{action}"), body).await["server"].take()
    }

    /// Waits for a status of all servers of which this holds.
    pub async fn sees(&self, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
        let mut status = Value::Null;
        eventually(what, async || {
            status = self.get("/servers").await;
            holds(&status)
        })
        .await;
        status
    }

    /// Waits until a server is configured and in this state, and returns its status.
    pub async fn sees_state(&self, name: &str, state: &str) -> Value {
        let find = |status: &Value| {
            let mut servers = status["servers"].as_array()?.iter();
            servers.find(|server| server["name"] == name && server["state"] == state).cloned()
        };
        let status = self.sees(&format!("{name} to be {state}"), |it| find(it).is_some()).await;
        find(&status).expect("it was just seen")
    }
}

impl Request {
    /// Expects the API to succeed.
    pub async fn json(self) -> Value {
        let (status, body) = self.answer().await;
        assert_eq!(status, 200, "{body}");
        body
    }

    /// Expects the API to refuse, and returns its status and code, as in `404 unknown_server`.
    pub async fn refusal(self) -> String {
        let (status, body) = self.answer().await;
        assert!(body["error"]["message"].is_string(), "expected an error: {body}");
        format!("{status} {}", body["error"]["code"].as_str().expect("a code"))
    }

    async fn answer(self) -> (u16, Value) {
        let mut response = self.send().await;
        let text = response.text().await;
        let body = serde_json::from_str(&text).unwrap_or_else(|_| panic!("{response:?}: {text}"));
        (response.status, body)
    }
}
