//! What describes one hop: the headers of 2026-07-28, `_meta` and cache hints.

use serde_json::json;
use testkit::{ALICE, ERAS, Gateway, List, Mock, Reply, STATELESS, Setup};

use crate::{exposed, with_every_kind};

const QUERY: &str = "mcp__a__query";

async fn with_mirrored_arguments() -> (Gateway, Mock) {
    let mirrored = |kind, name| json!({"type": kind, "x-mcp-header": name});
    let properties = json!({
        "region": mirrored("string", "Region"),
        "dry": mirrored("boolean", "Dry"),
        "page": {"type": "object", "properties": {"size": mirrored("integer", "Size")}},
    });
    let tool =
        json!({"name": "query", "inputSchema": {"type": "object", "properties": properties}});
    let mock = Mock::http(STATELESS).list(List::Tools, [tool]);
    (Setup::new().server("a", &mock).start().await, mock)
}

#[tokio::test]
async fn a_server_gets_headers_built_from_its_own_name_and_schema() {
    let (gateway, mock) = with_mirrored_arguments().await;
    let arguments = json!({"region": "é", "dry": null, "page": {"size": 42}});
    let mirrored = [("mcp-param-region", "=?base64?w6k=?="), ("mcp-param-size", "42")];
    for era in ERAS {
        let mut request = gateway.client(ALICE, era).await.prepare_call(QUERY, &arguments);
        for (name, value) in mirrored.into_iter().filter(|_| era == STATELESS) {
            request = request.header(name, value);
        }
        request.send().await.reply().await.text();
        let call = mock.calls().pop().unwrap();
        for (name, value) in mirrored.into_iter().chain([("mcp-name", "query")]) {
            assert_eq!(call.header(name), Some(value));
        }
        assert_eq!(call.header("mcp-param-dry"), None);
    }
}

#[tokio::test]
async fn headers_that_disagree_with_the_body_reach_no_server() {
    let (gateway, mock) = with_mirrored_arguments().await;
    let client = gateway.client(ALICE, STATELESS).await;
    let sound = client.prepare_call(QUERY, r#"{"region":"eu"}"#).header("mcp-param-region", "eu");
    let mut wrong = vec![sound.clone().header("mcp-param-dry", "true")];
    for name in ["mcp-protocol-version", "mcp-method", "mcp-name", "mcp-param-region"] {
        wrong.push(sound.clone().without(name));
        wrong.extend(["other", "=?base64?!?="].map(|value| sound.clone().header(name, value)));
    }
    for request in wrong {
        let mut response = request.clone().send().await;
        assert_eq!(
            (response.status, response.reply().await.error_code()),
            (400, -32020),
            "{request:?}"
        );
    }
    assert!(mock.calls().is_empty());
    sound.header("mcp-param-region", "=?base64?ZXU=?=").send().await.reply().await.text();
}

#[tokio::test]
async fn protocol_errors_have_their_http_status() {
    let (gateway, _) = with_mirrored_arguments().await;
    let client = gateway.unconnected(ALICE, STATELESS);
    for (request, expected) in [
        (client.post(r#"{"jsonrpc":"2.0","id":1,"method":"tools/list"}"#), (400, -32602)),
        (gateway.unconnected(ALICE, "2099-01-01").prepare("tools/list", "{}"), (400, -32022)),
        (client.prepare("ping", "{}"), (404, -32601)),
    ] {
        let mut response = request.send().await;
        assert_eq!((response.status, response.reply().await.error_code()), expected);
    }
}

#[tokio::test]
async fn trace_context_passes_and_reserved_keys_are_written_anew() {
    let (gateway, mocks) = with_every_kind(Mock::clone, Setup::new(), "").await;
    let trace = json!({
        "traceparent": "00-0af7651916cd43dd8448eb211c80319c-00f067aa0ba902b7-01",
        "tracestate": "a=b",
        "baggage": "c=d",
    });
    for era in ERAS {
        let capabilities = json!({"sampling": {}});
        let client =
            gateway.unconnected(ALICE, era).capable_of(capabilities.clone()).connect().await;
        for (name, mock) in &mocks {
            let params = json!({"name": exposed(name, "echo"), "_meta": trace});
            let reply = client.request("tools/call", params).await;
            assert_eq!(reply.result().get("resultType").is_some(), era == STATELESS);
            assert_eq!(reply.result().get("_meta").is_some(), era == STATELESS);
            let mut meta = mock.calls().pop().unwrap()["params"]["_meta"].clone();
            if mock.revision == STATELESS {
                assert_eq!(meta["io.modelcontextprotocol/clientCapabilities"], capabilities);
                assert_ne!(meta["io.modelcontextprotocol/clientInfo"]["name"], "testkit");
                meta.as_object_mut().unwrap().retain(|key, _| !key.starts_with("io."));
            }
            assert_eq!(meta, trace);
        }
    }
}

#[tokio::test]
async fn cache_hints_are_private_and_a_missing_resource_has_the_clients_code() {
    for server in ERAS {
        let resources = ["n://here", "n://gone"].map(|uri| json!({"uri": uri, "name": uri}));
        let mock = Mock::http(server).list(List::Resources, resources);
        mock.on("resources/read", move |call| async move {
            match (call.params()["uri"] == "n://here", server == STATELESS) {
                (true, true) => {
                    Reply::result(r#"{"contents":[],"ttlMs":500,"cacheScope":"public"}"#)
                }
                (true, false) => Reply::result(r#"{"contents":[]}"#),
                (false, is_stateless) => {
                    Reply::error(if is_stateless { -32602 } else { -32002 }, "gone")
                }
            }
        });
        let gateway = Setup::new().server("a", &mock).start().await;
        let client = gateway.client(ALICE, STATELESS).await;
        let read_ttl = if server == STATELESS { 500 } else { 0 };
        for (method, ttl) in
            [("server/discover", 0), ("tools/list", 0), ("resources/read", read_ttl)]
        {
            let reply = client.request(method, r#"{"uri":"n://here"}"#).await;
            assert_eq!(reply.result()["ttlMs"], ttl);
            assert_eq!(reply.result()["cacheScope"], "private");
        }
        for (era, code) in ERAS.into_iter().zip([-32002, -32602]) {
            let client = gateway.client(ALICE, era).await;
            assert_eq!(
                client.request("resources/read", r#"{"uri":"n://gone"}"#).await.error_code(),
                code
            );
        }
    }
}
