//! One trace runs from the client, through the gateway, into the server.

use opentelemetry_proto::tonic::trace::v1::span::SpanKind;
use serde_json::json;
use testkit::{ALICE, ERAS, HANDSHAKE, List, Mock, Reply, STATELESS, Setup, Transport};

use super::{CLIENT_SPAN, Collector, ECHO, trace_id, traced, traceparent};
use crate::{exposed, with_every_kind};

#[tokio::test]
async fn a_trace_is_connected_between_any_client_and_any_server() {
    let collector = Collector::start().await;
    let (gateway, mocks) = with_every_kind(Mock::clone, collector.hears(Setup::new()), "").await;
    let mut traces = (0..).map(trace_id);
    for (era, in_headers) in ERAS.into_iter().flat_map(|era| [(era, false), (era, true)]) {
        let client = gateway.client(ALICE, era).await;
        for (name, mock) in &mocks {
            let (tool, trace) = (exposed(name, "echo"), traces.next().unwrap());
            // Where both name a parent, `_meta` wins.
            let (request, parent, state) = match in_headers {
                true => (client.prepare_call(&tool, "{}"), traceparent(&trace), "a=b"),
                false => {
                    let request = client.prepare("tools/call", traced(&tool, &trace));
                    (request, traceparent(&trace_id(999)), "c=d")
                }
            };
            let request = request.header("traceparent", &parent).header("tracestate", state);
            request.send().await.reply().await.text();

            let call = mock.calls().pop().unwrap();
            let (received, sent) = collector.connects(&trace, &call).await;
            assert_eq!(received.name, format!("tools/call {tool}"));
            assert_eq!(sent.name, "tools/call echo");
            assert!(!received.is_error && !sent.is_error);
            let expected = json!({
                "gen_ai.operation.name": "execute_tool",
                "gen_ai.tool.name": "echo",
                "mcp.method.name": "tools/call",
                "mcp.protocol.version": mock.revision,
                "network.transport": if mock.transport == Transport::Stdio { "pipe" } else { "tcp" },
                "trunkline.server": name,
            });
            assert_eq!(json!(sent.attributes), expected);
            let meta = &call["params"]["_meta"];
            assert_eq!(meta["tracestate"], "a=b");
            if matches!(mock.transport, Transport::Http | Transport::HttpStreaming) {
                for key in ["traceparent", "tracestate"] {
                    assert_eq!(call.header(key), meta[key].as_str());
                }
            }
        }
    }
}

#[tokio::test]
async fn a_call_without_a_usable_parent_begins_a_trace() {
    let (collector, mock) = (Collector::start().await, Mock::http(STATELESS));
    let gateway = collector.hears(Setup::new()).server("a", &mock).start().await;
    let alice = gateway.client(ALICE, STATELESS).await;
    for meta in [json!({}), json!({"traceparent": "00-\r\n", "tracestate": "a=b"})] {
        alice.request("tools/call", json!({"name": ECHO, "_meta": meta})).await.text();
        let call = mock.calls().pop().unwrap();
        let trace = call.header("traceparent").unwrap().split('-').nth(1).unwrap();
        assert_eq!(collector.span(trace, SpanKind::Server).await.parent, "");
        assert_eq!(call["params"]["_meta"].get("tracestate"), None);
    }
}

#[tokio::test]
async fn errors_are_marked_and_counted_and_nothing_private_or_invented_is_exported() {
    let collector = Collector::start().await;
    let mock = Mock::stdio(HANDSHAKE)
        .tool("echo", |call| async move { call.echo() })
        .tool("sad", |_| async { Reply::result(r#"{"content":[],"isError":true}"#) })
        .tool("broken", |_| async { Reply::error(-32050, "PRIVATE message") })
        .add(List::Resources, json!({"uri": "x://PRIVATE", "name": "n"}));
    let gateway = collector.hears(Setup::new()).server("a", &mock).start().await;
    let alice = gateway.client(ALICE, HANDSHAKE).await;
    let cases =
        [("echo", None), ("echo", None), ("sad", Some("tool_error")), ("broken", Some("-32050"))];
    for (number, (tool, error)) in cases.into_iter().enumerate() {
        let mut params = traced(&exposed("a", tool), &trace_id(number));
        params["arguments"] = json!({"text": "PRIVATE"});
        alice.request("tools/call", params).await;
        let spans = collector.connects(&trace_id(number), &mock.calls()[number]).await;
        for span in [spans.0, spans.1] {
            assert_eq!(span.attributes.get("error.type").map(String::as_str), error);
            assert_eq!(span.is_error, error.is_some());
        }
    }
    alice.request("resources/read", json!({"uri": "x://PRIVATE"})).await;
    alice.request("prompts/get", json!({"name": "PRIVATE"})).await.error_code();
    alice.request("tools/call", traced("PRIVATE", &trace_id(9))).await.error_code();
    let unknown = collector.span(&trace_id(9), SpanKind::Server).await;
    assert_eq!((&*unknown.name, unknown.is_error), ("tools/call", true));
    assert_eq!(unknown.attributes["rpc.response.status_code"], "-32602");

    gateway.stop().await;
    assert_eq!(collector.spans.matching(|span| span.name == "resources/read").len(), 2);
    for export in collector.exports.all() {
        assert!(!String::from_utf8_lossy(&export.body).contains("PRIVATE"), "{}", export.path);
    }
    let count = |side: &str, key: &str, value: &str| {
        let points = collector.points.matching(|point| {
            point.metric == format!("mcp.{side}.operation.duration")
                && point.attributes.get(key).is_some_and(|found| found == value)
        });
        points.iter().map(|point| point.count).sum::<u64>()
    };
    assert_eq!(count("server", "gen_ai.tool.name", ECHO), 2);
    assert_eq!(count("client", "gen_ai.tool.name", "echo"), 2);
    assert_eq!(count("client", "error.type", "tool_error"), 1);
    assert_eq!(count("server", "mcp.method.name", "tools/call"), 5);
    assert_eq!(count("client", "mcp.method.name", "tools/call"), 4);
}

#[tokio::test]
async fn a_call_that_its_client_leaves_ends_as_cancelled() {
    let collector = Collector::start().await;
    let mock = Mock::stdio(HANDSHAKE).tool("hang", |call| call.hang());
    let gateway = collector.hears(Setup::new()).server("a", &mock).start().await;
    let alice = gateway.client(ALICE, STATELESS).await;
    let call = tokio::select! {
        _ = alice.request("tools/call", traced("mcp__a__hang", &trace_id(0))) => panic!("it answered"),
        call = mock.receives("tools/call") => call,
    };
    let (received, sent) = collector.connects(&trace_id(0), &call).await;
    assert_eq!([&received, &sent].map(|span| &*span.attributes["error.type"]), ["cancelled"; 2]);
}

#[tokio::test]
async fn the_sampler_decides_and_the_server_is_told() {
    let (collector, mock) = (Collector::start().await, Mock::stdio(HANDSHAKE));
    let setup = collector.hears(Setup::new()).server("a", &mock);
    let setup = setup.env("OTEL_TRACES_SAMPLER", "parentbased_traceidratio");
    let gateway = setup.env("OTEL_TRACES_SAMPLER_ARG", "0").start().await;
    let alice = gateway.client(ALICE, STATELESS).await;
    alice.call(ECHO, "{}").await.text();
    alice.request("tools/call", traced(ECHO, &trace_id(0))).await.text();
    gateway.stop().await;

    assert!(mock.calls()[0]["params"]["_meta"]["traceparent"].as_str().unwrap().ends_with("-00"));
    assert_eq!(collector.connects(&trace_id(0), &mock.calls()[1]).await.0.parent, CLIENT_SPAN);
    assert_eq!(collector.spans.all().len(), 2);
}
