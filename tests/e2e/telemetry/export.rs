//! The `OTEL_*` variables, and collectors that are slow.

use testkit::{ALICE, Mock, STATELESS, Setup};

use super::{Collector, ECHO, trace_id, traced};
use crate::assert_mentions;

#[tokio::test]
async fn a_stop_sends_what_is_left_as_the_variables_say() {
    let (collector, mock) = (Collector::start().await, Mock::http(STATELESS));
    let setup = Setup::new()
        .env("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", format!("{}/spans", collector.url))
        .env("OTEL_EXPORTER_OTLP_HEADERS", "authorization=Bearer%20abc")
        .env("OTEL_SERVICE_NAME", "front")
        .env("OTEL_RESOURCE_ATTRIBUTES", "team=tools")
        .env("OTEL_BSP_SCHEDULE_DELAY", "3600000");
    let gateway = setup.server("a", &mock).start().await;
    gateway.client(ALICE, STATELESS).await.call(ECHO, "{}").await.text();
    assert!(collector.exports.all().is_empty());
    gateway.stop().await;

    let [export] = &collector.exports.all()[..] else { panic!("expected one export") };
    assert_eq!(export.path, "/spans");
    assert_eq!(export.headers["authorization"], "Bearer abc");
    let [span, _] = &collector.spans.all()[..] else { panic!("expected two spans") };
    assert_eq!((&*span.resource["service.name"], &*span.resource["team"]), ("front", "tools"));
}

#[tokio::test]
async fn with_traces_off_none_are_sent_and_context_passes_unchanged() {
    for (name, value, paths) in [
        ("OTEL_EXPORTER_OTLP_ENDPOINT", "", &[][..]),
        ("OTEL_SDK_DISABLED", "true", &[]),
        ("OTEL_TRACES_EXPORTER", "none", &["/v1/metrics"]),
    ] {
        let (collector, mock) = (Collector::start().await, Mock::http(STATELESS));
        let setup = collector.hears(Setup::new()).env(name, value);
        let gateway = setup.server("a", &mock).start().await;
        let params = traced(ECHO, &trace_id(0));
        gateway.client(ALICE, STATELESS).await.request("tools/call", &params).await.text();
        gateway.stop().await;

        let call = &mock.calls()[0];
        assert_eq!(call["params"]["_meta"]["traceparent"], params["_meta"]["traceparent"]);
        assert_eq!(call.header("traceparent"), None);
        let sent: Vec<_> = collector.exports.all().into_iter().map(|it| it.path).collect();
        assert_eq!(sent, paths, "{name}");
    }
}

#[tokio::test]
async fn a_collector_that_hangs_holds_up_neither_calls_nor_the_stop() {
    let (collector, mock) = (Collector::unanswering().await, Mock::http(STATELESS));
    let setup = collector.hears(Setup::new()).env("OTEL_BSP_MAX_QUEUE_SIZE", "4");
    let gateway = setup.server("a", &mock).start().await;
    let alice = gateway.client(ALICE, STATELESS).await;
    alice.call(ECHO, "{}").await.text();
    collector.exports.first("an export", |_| true).await;
    for _ in 0..50 {
        alice.call(ECHO, "{}").await.text();
    }
    gateway.stop().await;
    gateway.logs(&["the collector did not take the last export"]).await;
}

#[tokio::test]
async fn an_outage_of_the_collector_is_logged_once_and_so_is_its_end() {
    let (collector, mock) = (Collector::unanswering().await, Mock::http(STATELESS));
    let setup = collector.hears(Setup::new()).env("OTEL_EXPORTER_OTLP_TIMEOUT", "500");
    let gateway = setup.server("a", &mock).start().await;
    let alice = gateway.client(ALICE, STATELESS).await;
    for export in 0..3 {
        alice.call(ECHO, "{}").await.text();
        collector.exports.nth(export, "an export", |_| true).await;
    }
    gateway.logs(&["does not take traces", "no answer in 500ms"]).await;
    assert_eq!(gateway.log().matches("does not take traces").count(), 1);
    collector.answer();
    alice.call(ECHO, "{}").await.text();
    gateway.logs(&["the collector takes traces again"]).await;
    let span = collector.spans.first("a span", |_| true).await;
    assert_eq!(span.resource["service.name"], "trunkline");
}

#[tokio::test]
async fn grpc_is_refused_with_what_to_use() {
    let setup = Collector::start().await.hears(Setup::new());
    let refusal = setup.env("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc").refusal().await;
    assert_mentions(&refusal, &["OTEL_EXPORTER_OTLP_PROTOCOL is \"grpc\"", "http/protobuf"]);
}
