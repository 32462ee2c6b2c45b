//! Sound messages with one value replaced by an odd one. A gateway that panics fails its test.

use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use testkit::{ALICE, ERAS, Gateway, HANDSHAKE, List, Mock, Reply, STATELESS, Setup};

use crate::resources::library;

const ODD: &str = r#"null true -1 0.5 18446744073709551615 -9223372036854775808 1e999
    "" "é😀\u0000\n" "\ud800" "18446744073709551615s1000ms" [] [null] {}"#;

/// Every way to put one odd value into `sound`, as text.
fn variants(sound: &Value) -> Vec<String> {
    fn pointers(value: &Value, here: String) -> Vec<String> {
        let inside: Vec<_> = match value {
            Value::Object(map) => {
                map.iter().map(|(key, it)| (key.replace('/', "~1"), it)).collect()
            }
            Value::Array(items) => (0..).map(|at: u8| at.to_string()).zip(items).collect(),
            _ => Vec::new(),
        };
        let inside = inside.into_iter().flat_map(|(key, it)| pointers(it, format!("{here}/{key}")));
        inside.chain((!here.is_empty()).then(|| here.clone())).collect()
    }
    let vary = |pointer: String| {
        let mut holed = sound.clone();
        *holed.pointer_mut(&pointer).unwrap() = "HOLE".into();
        ODD.split_whitespace().map(move |odd| holed.to_string().replace("\"HOLE\"", odd))
    };
    pointers(sound, String::new()).into_iter().flat_map(vary).collect()
}

async fn still_serves(gateway: &Gateway) {
    let alice = gateway.client(ALICE, STATELESS).await;
    assert_eq!(alice.call("mcp__a__echo", "{}").await.text(), "{}");
}

#[tokio::test]
async fn from_a_client() {
    let mock = library("a", HANDSHAKE, &["file:///one"])
        .capabilities(json!({"tools": {}, "resources": {"subscribe": true}, "completions": {}}));
    let gateway = Setup::new().server("a", &mock).start().await;
    let meta = json!({"progressToken": 1, "io.modelcontextprotocol/logLevel": "info"});
    let echo = "mcp__a__echo";
    let requests = json!({
        "initialize": {"protocolVersion": "2025-11-25", "capabilities": {"elicitation": {}}, "clientInfo": {"name": "n"}},
        "tools/call": {"name": echo, "arguments": {}, "task": {"ttl": 1}, "_meta": meta},
        "tools/list": {"cursor": "c"},
        "resources/read": {"uri": "file:///one", "requestState": "s", "inputResponses": {"q": {}}},
        "completion/complete": {"ref": {"type": "ref/resource", "uri": "file:///one"}},
        "subscriptions/listen": {"notifications": {"resourceSubscriptions": ["file:///one"]}},
        "logging/setLevel": {"level": "info"},
        "tasks/get": {"taskId": "t"},
    });
    for era in ERAS {
        let alice = gateway.client(ALICE, era).await;
        for (method, params) in requests.as_object().unwrap() {
            let sound = alice.envelope(1, method, params);
            for body in variants(&sound.parse().unwrap()) {
                let status = alice.prepare(method, params).body(body.clone()).send().await.status;
                assert!(status < 500, "{status} for {body}");
            }
        }
    }
    still_serves(&gateway).await;
}

#[tokio::test]
async fn in_a_servers_definitions_and_results() {
    let schema =
        json!({"type": "object", "properties": {"p": {"type": "string", "x-mcp-header": "P"}}});
    let tool = json!({"name": "t", "inputSchema": schema, "annotations": {"readOnlyHint": true},
        "execution": {"taskSupport": "optional"}, "_meta": {"ui": {"resourceUri": "ui://t"}}});
    let result = json!({"resultType": "complete", "ttlMs": 1, "isError": false, "_meta": {},
        "structuredContent": {}, "content": [{"type": "resource_link", "uri": "file:///one"}]});
    for era in ERAS {
        let mock = Mock::http(era).tool("say", |call| async move {
            Reply::result(call.arguments()["result"].as_str().unwrap())
        });
        for (n, tool) in variants(&tool).iter().enumerate() {
            mock.add(List::Tools, tool.replace(r#""t""#, &format!(r#""t{n}""#)));
        }
        let gateway = Setup::new().server("a", &mock).start().await;
        for era in ERAS {
            let alice = gateway.client(ALICE, era).await;
            assert_eq!(alice.prepare("tools/list", "{}").send().await.status, 200);
            let say = |result| alice.prepare_call("mcp__a__say", json!({"result": result})).send();
            let mut responses = stream::iter(variants(&result)).map(say).buffered(8);
            while let Some(mut response) = responses.next().await {
                let reply = response.text().await;
                assert!(reply.contains(r#""result":"#) || reply.contains(r#""error":"#), "{reply}");
            }
        }
        still_serves(&gateway).await;
    }
}

#[tokio::test]
async fn in_a_servers_notifications() {
    let mock = Mock::stdio(HANDSHAKE).tool("say", |call| async move {
        let token = &call.params()["_meta"]["progressToken"];
        let notes = json!({
            "progress": {"progressToken": token, "progress": 1, "total": 2, "message": "m"},
            "message": {"level": "error", "logger": "l", "data": "d", "_meta": {}},
            "resources/updated": {"uri": "file:///one"},
            "cancelled": {"requestId": 999, "reason": "r"},
            "tasks/status": {"taskId": "t", "status": "working", "ttl": 1, "pollInterval": 1},
        });
        for (method, sound) in notes.as_object().unwrap() {
            variants(sound)
                .iter()
                .for_each(|it| call.notify(&format!("notifications/{method}"), it));
        }
        Reply::text("said")
    });
    let gateway = Setup::new().server("a", &mock).start().await;
    let meta = json!({"progressToken": 1, "io.modelcontextprotocol/logLevel": "info"});
    for era in ERAS {
        let alice = gateway.client(ALICE, era).await;
        let call = alice.prepare("tools/call", json!({"name": "mcp__a__say", "_meta": meta}));
        let stream = call.send().await.text().await;
        assert!(stream.contains("notifications/progress") && stream.contains("said"), "{stream}");
    }
    still_serves(&gateway).await;
}

#[tokio::test]
async fn in_a_servers_task() {
    let task = json!({"resultType": "task", "taskId": "t", "status": "working", "ttlMs": 1000, "pollIntervalMs": 1});
    let tasks = json!({"extensions": {"io.modelcontextprotocol/tasks": {}}, "tools": {}});
    let mock = Mock::http(STATELESS).capabilities(tasks.clone()).tool("say", |call| async move {
        Reply::result(call.arguments()["task"].as_str().unwrap())
    });
    let gateway = Setup::new().server("a", &mock).start().await;
    let alice = gateway.unconnected(ALICE, STATELESS).capable_of(tasks);
    let mut begun = 0;
    for task in variants(&task) {
        let mut reply = alice.prepare_call("mcp__a__say", json!({"task": task})).send().await;
        begun += usize::from(reply.text().await.contains(r#""resultType":"task""#));
    }
    assert!(begun >= 2 * ODD.split_whitespace().count(), "an odd duration cost a task: {begun}");
    still_serves(&gateway).await;
}

#[tokio::test]
async fn in_the_api() {
    let gateway = Setup::new().server("a", &Mock::http(STATELESS)).start().await;
    let admin = gateway.admin();
    let bodies = json!({
        "/keys": {"user": "carol", "groups": ["g"], "label": "l", "expires": "1d"},
        "/servers/a/enable": {"scope": {"user": "bob"}, "wait": false},
    });
    let posts = bodies.as_object().unwrap().iter().flat_map(|(path, sound)| {
        variants(sound).into_iter().map(|body| admin.prepare_post(path, body))
    });
    let gets = ["since", "until", "before", "after", "limit"].into_iter().flat_map(|name| {
        let values = ODD.split_whitespace().map(|odd| odd.trim_matches('"'));
        let values = values.filter(|odd| odd.is_ascii()).chain(["9223372036854775807"]);
        values.map(move |odd| format!("/audit?{name}={odd}"))
    });
    for request in posts.chain(gets.map(|path| admin.prepare_get(&path))) {
        let mut response = request.send().await;
        assert!(response.status < 500, "{}", response.text().await);
    }
    still_serves(&gateway).await;
}

#[tokio::test]
async fn the_deepest_nesting_that_can_be_allowed_fits_the_stack() {
    let deep = |inmost| format!("{}{inmost}{}", r#"{"not":"#.repeat(500), "}".repeat(500));
    let schema = deep(r#"{"title":"x-mcp-header"}"#);
    let mock = Mock::http(STATELESS);
    mock.add(
        List::Tools,
        format!(r#"{{"name":"deep","inputSchema":{{"type":"object","not":{schema}}}}}"#),
    );
    let gateway = Setup::new().server("a", &mock).table("[limits]\nnesting = 512").start().await;
    let mut list = gateway.unconnected(ALICE, STATELESS).prepare("tools/list", "{}").send().await;
    assert!(list.text().await.contains(&schema));
    still_serves(&gateway).await;
}
