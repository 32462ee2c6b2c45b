use std::{fmt::Display, process::Stdio};

use serde_json::{Value, json};
use testkit::{
    ALICE, ClosedPort, ERAS, Gate, Gateway, HANDSHAKE, List, Message, Mock, Reply, Revision,
    STATELESS, Setup, within,
};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines},
    process::{Child, ChildStdout, Command},
};

use super::as_alice;
use crate::assert_mentions;

/// An app that speaks to a bridge.
struct App {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
    era: Revision,
    _setup: Setup,
}

impl App {
    fn spawn(setup: Setup, era: Revision) -> Self {
        let mut command = Command::from(setup.command(&["bridge"]));
        let mut child = command.stdin(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        Self { child, lines, era, _setup: setup }
    }

    async fn connect(gateway: &Gateway, era: Revision) -> Self {
        let mut app = Self::spawn(as_alice(gateway), era);
        app.open().await.result();
        app
    }

    async fn open(&mut self) -> Message {
        if self.era == STATELESS {
            self.request(0, "server/discover", json!({})).await;
        } else {
            let params = json!({
                "protocolVersion": self.era,
                "capabilities": {"elicitation": {}},
                "clientInfo": {"name": "app", "version": "1"},
            });
            self.request(0, "initialize", params).await;
            self.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).await;
        }
        self.next().await
    }

    async fn send(&mut self, line: impl Display) {
        let stdin = self.child.stdin.as_mut().unwrap();
        stdin.write_all(format!("{line}\n").as_bytes()).await.unwrap();
    }

    async fn request(&mut self, id: u64, method: &str, mut params: Value) {
        if self.era == STATELESS {
            let meta = &mut params["_meta"];
            meta["io.modelcontextprotocol/protocolVersion"] = json!(STATELESS);
            meta["io.modelcontextprotocol/clientCapabilities"] = json!({"elicitation": {}});
        }
        self.send(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})).await;
    }

    async fn call(&mut self, id: u64, tool: &str) {
        let (name, meta) = (format!("mcp__a__{tool}"), json!({"progressToken": id}));
        let params = json!({"name": name, "arguments": {"to": "é"}, "_meta": meta});
        self.request(id, "tools/call", params).await;
    }

    async fn next(&mut self) -> Message {
        let line = within("a line from the bridge", self.lines.next_line()).await;
        let message = Message::new(&line.unwrap().expect("the bridge is running"));
        assert!(message["jsonrpc"] == "2.0" || message.is_array(), "{message:?}");
        message
    }

    async fn until(&mut self, method: &str) -> Message {
        loop {
            let message = self.next().await;
            if message.method() == method {
                return message;
            }
        }
    }

    async fn reply(&mut self) -> Message {
        self.until("").await
    }
}

#[tokio::test]
async fn calls_run_side_by_side_with_progress_and_can_be_cancelled() {
    for era in ERAS {
        let mock = Mock::stdio(HANDSHAKE).tool("hang", |call| {
            call.progress(1, 2);
            call.hang()
        });
        let gateway = Setup::new().server("a", &mock).start().await;
        let mut app = App::connect(&gateway, era).await;
        app.call(1, "hang").await;
        assert_eq!(app.until("notifications/progress").await["params"]["progressToken"], 1);
        app.call(2, "echo").await;
        assert_eq!(app.reply().await["id"], 2);
        let params = json!({"requestId": 1});
        app.send(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}))
            .await;
        mock.receives("notifications/cancelled").await;
        app.call(3, "echo").await;
        assert_eq!(app.reply().await["id"], 3, "a cancelled request gets no reply");
    }
}

#[tokio::test]
async fn a_question_reaches_the_app_and_its_answer_the_server() {
    let mock = Mock::stdio(HANDSHAKE).tool("ask", |call| async move {
        let form = json!({"message": "?", "requestedSchema": {"type": "object", "properties": {}}});
        let answer = call.ask("q", "elicitation/create", form).await;
        answer.map(|answer| Reply::text(&answer["action"]))
    });
    let gateway = Setup::new().server("a", &mock).start().await;
    let mut app = App::connect(&gateway, HANDSHAKE).await;
    app.call(1, "ask").await;
    let id = app.until("elicitation/create").await["id"].clone();
    app.send(json!({"jsonrpc": "2.0", "id": id, "result": {"action": "decline"}})).await;
    assert_mentions(&app.reply().await.text(), &["decline"]);
}

#[tokio::test]
async fn arguments_are_mirrored_in_headers_without_a_list_first() {
    let properties = json!({"to": {"type": "string", "x-mcp-header": "To"}});
    let tool = json!({"name": "t", "inputSchema": {"type": "object", "properties": properties}});
    let mock = Mock::http(STATELESS).add(List::Tools, tool);
    mock.tool("t", |call| async move { call.echo() });
    let gateway = Setup::new().server("a", &mock).start().await;
    let mut app = App::connect(&gateway, STATELESS).await;
    app.call(1, "t").await;
    assert_eq!(app.next().await.text(), r#"{"to":"é"}"#);
    assert_eq!(mock.calls().len(), 1);
}

#[tokio::test]
async fn an_absent_gateway_a_wrong_key_and_a_bad_line_get_errors() {
    let (gateway, port) = (Setup::new().start().await, ClosedPort::reserve());
    for era in ERAS {
        let away = Setup::new().env("TRUNKLINE_URL", port.url());
        let wrong = as_alice(&gateway).env("TRUNKLINE_KEY", "wrong");
        for (setup, cause) in [(away, "did not run"), (wrong, "TRUNKLINE_KEY")] {
            let mut app = App::spawn(setup, era);
            let reply = app.open().await;
            assert_eq!((&reply["id"], reply.error_code()), (&json!(0), -32603));
            assert_mentions(reply.raw(), &[cause]);
            app.send("{oops").await;
            assert_eq!(app.next().await.error_code(), -32700);
        }
    }
}

#[tokio::test]
async fn it_survives_a_restart_that_forgets_every_session() {
    const CHANGED: &str = "notifications/tools/list_changed";
    for era in ERAS {
        let mock = Mock::stdio(HANDSHAKE).add(List::Resources, r#"{"uri":"a://b","name":"b"}"#);
        let setup = Setup::new().server("a", &mock);
        let first = setup.clone().env("TRUNKLINE_SECRET", ALICE).start().await;
        let mut app = App::connect(&first, era).await;
        if era == STATELESS {
            let filter = json!({"toolsListChanged": true, "resourceSubscriptions": ["a://b"]});
            app.request(1, "subscriptions/listen", json!({"notifications": filter})).await;
            app.until("notifications/subscriptions/acknowledged").await;
        } else {
            app.request(1, "resources/subscribe", json!({"uri": "a://b"})).await;
            app.reply().await.result();
        }
        first.stop().await;
        app.call(2, "echo").await;
        let refused = app.reply().await;
        assert_eq!((&refused["id"], refused.error_code()), (&json!(2), -32603));

        let setup = setup.env("TRUNKLINE_LISTEN", first.url("").replace("http://", ""));
        let _second = setup.env("TRUNKLINE_SECRET", testkit::BOB).start().await;
        app.until(CHANGED).await;
        mock.received
            .nth(1, "a new subscription", |sent| sent.method() == "resources/subscribe")
            .await;
        app.call(3, "echo").await;
        app.reply().await.text();
        mock.tools(["new"]).announce(List::Tools);
        app.until(CHANGED).await;
    }
}

#[tokio::test]
async fn a_batch_is_answered_after_stdin_has_closed() {
    let gate = Gate::new();
    let held = gate.clone();
    let mock = Mock::stdio(HANDSHAKE).tool("wait", move |call| {
        let opened = held.opened();
        async move {
            opened.await;
            call.echo()
        }
    });
    let gateway = Setup::new().server("a", &mock).start().await;
    let mut app = App::connect(&gateway, "2025-03-26").await;
    let params = json!({"name": "mcp__a__wait"});
    app.send(json!([{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}])).await;
    drop(app.child.stdin.take());
    mock.receives("tools/call").await;
    gate.open();
    assert_mentions(app.reply().await.raw(), &[r#""id":1,"result""#]);
    assert!(within("the bridge to end", app.child.wait()).await.unwrap().success());
}
