//! The protocol that every transport shares. It refuses what a strict server would.

use serde_json::{Value, json};

use super::{
    Call, List, Mock, Received, Reply, Transport,
    connection::{Frame, Outlet, on_subscription},
};
use crate::{
    message::{self, header_value, with_default},
    revision::{CAPABILITIES_KEY, VERSION_KEY, is_stateless},
};

impl Mock {
    pub(super) fn receive(&self, request: Received, outlet: Outlet) {
        self.received.record(request.clone());
        if request.is_request() {
            tokio::spawn(Call { request, mock: self.clone(), outlet }.run());
        }
    }
}

impl Call {
    async fn run(self) {
        let gate = self.mock.script.lock().held_by.clone();
        if let Some(gate) = gate {
            gate.opened().await;
        }
        let method = self.request.method();
        if method == "initialize" {
            self.request.connection.state.lock().initialized = true;
        }
        let handler = self.mock.script.lock().methods.get(method).cloned();
        let reply = match (self.refusal(), handler) {
            // A script may do as it likes with the two opening requests.
            (Some(_), Some(handler)) if matches!(method, "initialize" | "server/discover") => {
                handler(self.clone()).await
            }
            (Some(refusal), _) => refusal,
            (None, Some(handler)) => handler(self.clone()).await,
            (None, None) => self.default_reply().await,
        };
        let id = self.request.raw_at("/id");
        self.outlet.send(match reply {
            Reply::Result(result) => {
                Frame::Reply(message::response(id, "result", self.stamp(result)))
            }
            Reply::Error(error) => Frame::Reply(message::response(id, "error", error)),
            Reply::Verbatim(text) => Frame::Reply(text),
            Reply::Cut => Frame::Cut,
            Reply::Nothing => return,
        });
    }

    fn refusal(&self) -> Option<Reply> {
        let (request, revision) = (&self.request, self.mock.revision);
        if !is_stateless(revision) {
            let open = request.connection.state.lock().initialized;
            return match request.method() {
                "server/discover" => Some(Reply::error(-32601, "method not found")),
                "ping" => None,
                _ => (!open).then(|| Reply::error(-32600, "not initialized")),
            };
        }
        let meta = &self.params()["_meta"];
        if !meta[VERSION_KEY].is_string() || !meta[CAPABILITIES_KEY].is_object() {
            return Some(Reply::error(-32602, "_meta is incomplete"));
        }
        if meta[VERSION_KEY] != revision {
            let data = json!({"supported": [revision], "requested": meta[VERSION_KEY]});
            let error = json!({"code": -32022, "message": "unsupported version", "data": data});
            return Some(Reply::Error(error.to_string()));
        }
        let mirrored = request.header("mcp-protocol-version") == Some(revision)
            && request.header("mcp-method") == Some(request.method())
            && request.header("mcp-name") == request.mirrored_name().map(header_value).as_deref();
        (self.mock.transport != Transport::Stdio && !mirrored)
            .then(|| Reply::error(-32020, "the headers do not match the body"))
    }

    fn stamp(&self, result: String) -> String {
        if !is_stateless(self.mock.revision) {
            return result;
        }
        let result = with_default(&result, &["resultType"], r#""complete""#);
        let method = self.request.method();
        if !(method.ends_with("/list") || matches!(method, "server/discover" | "resources/read")) {
            return result;
        }
        with_default(&with_default(&result, &["ttlMs"], 0), &["cacheScope"], r#""private""#)
    }

    /// What the mock answers when no [`Mock::on`] handler stands in the way.
    pub async fn default_reply(&self) -> Reply {
        let (method, params) = (self.request.method(), self.params());
        if let Some(list) = List::ALL.into_iter().find(|list| list.names().0 == method) {
            return self.mock.page(list, params["cursor"].as_str());
        }
        let info = json!({"name": "mock", "version": "1.0.0"});
        let revision = self.mock.revision;
        match (method, is_stateless(revision)) {
            ("initialize", false) => {
                self.introduce(json!({"protocolVersion": revision, "serverInfo": info}))
            }
            ("server/discover", true) => self.introduce(json!({
                "supportedVersions": [revision],
                "_meta": {"io.modelcontextprotocol/serverInfo": info},
            })),
            (
                "ping" | "logging/setLevel" | "resources/subscribe" | "resources/unsubscribe",
                false,
            ) => Reply::result("{}"),
            ("subscriptions/listen", true) => self.listen().await,
            ("tools/call", _) => self.call_tool(params["name"].as_str().unwrap_or_default()).await,
            ("prompts/get", _) => Reply::result(json!({
                "messages": [{"role": "user", "content": {"type": "text", "text": params["name"]}}],
            })),
            ("resources/read", _) => {
                Reply::result(json!({"contents": [{"uri": params["uri"], "text": params["uri"]}]}))
            }
            _ => Reply::error(-32601, "method not found"),
        }
    }

    fn introduce(&self, mut result: Value) -> Reply {
        result["capabilities"] = self.mock.advertised();
        if let Some(instructions) = &self.mock.script.lock().instructions {
            result["instructions"] = instructions.as_str().into();
        }
        Reply::result(result)
    }

    async fn call_tool(&self, name: &str) -> Reply {
        let handler = self.mock.script.lock().tools.get(name).cloned();
        match handler {
            Some(handler) => handler(self.clone()).await,
            None if self.mock.lists_tool(name) => self.echo(),
            None => Reply::error(-32602, "unknown tool"),
        }
    }

    async fn listen(&self) -> Reply {
        let Received { message: listen, connection, .. } = &self.request;
        let agreed = json!({"notifications": self.params()["notifications"]}).to_string();
        self.outlet.send(on_subscription(
            listen,
            "notifications/subscriptions/acknowledged",
            &agreed,
        ));
        connection.state.lock().listens.push((listen.clone(), self.outlet.clone()));
        self.cancelled().await;
        connection
            .state
            .lock()
            .listens
            .retain(|(other, _)| !std::ptr::eq(other.raw(), listen.raw()));
        Reply::Nothing
    }
}
