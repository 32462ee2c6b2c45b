//! A receiver of OTLP over HTTP.

use std::{collections::BTreeMap, sync::Arc};

use axum::{
    Router,
    body::Bytes,
    extract::State,
    http::{HeaderMap, Uri},
};
use opentelemetry_proto::tonic::{
    collector::{metrics::v1::ExportMetricsServiceRequest, trace::v1::ExportTraceServiceRequest},
    common::v1::{KeyValue, any_value::Value},
    metrics::v1::metric::Data,
    trace::v1::{span::SpanKind, status::StatusCode},
};
use prost::Message;
use testkit::{Gate, Journal, Setup, mock::Received};
use tokio::net::TcpListener;

use super::CLIENT_SPAN;

pub type Attributes = BTreeMap<String, String>;

#[derive(Clone)]
pub struct Collector {
    pub url: Arc<str>,
    pub exports: Journal<Export>,
    pub spans: Journal<Span>,
    pub points: Journal<Point>,
    gate: Gate,
}

#[derive(Clone)]
pub struct Export {
    pub path: String,
    pub headers: HeaderMap,
    pub body: Bytes,
}

#[derive(Clone, Debug)]
pub struct Span {
    pub name: String,
    pub kind: SpanKind,
    pub trace: String,
    pub id: String,
    pub parent: String,
    pub is_error: bool,
    pub attributes: Attributes,
    pub resource: Attributes,
}

/// Of a histogram.
#[derive(Clone, Debug)]
pub struct Point {
    pub metric: String,
    pub count: u64,
    pub attributes: Attributes,
}

impl Collector {
    pub async fn start() -> Self {
        let collector = Self::unanswering().await;
        collector.answer();
        collector
    }

    pub async fn unanswering() -> Self {
        let socket = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", socket.local_addr().unwrap()).into();
        let (exports, spans, points, gate) = Default::default();
        let collector = Self { url, exports, spans, points, gate };
        let routes = Router::new().fallback(receive).with_state(collector.clone());
        tokio::spawn(axum::serve(socket, routes).into_future());
        collector
    }

    pub fn answer(&self) {
        self.gate.open();
    }

    /// Has a gateway export here, and promptly.
    pub fn hears(&self, setup: Setup) -> Setup {
        setup.env("OTEL_EXPORTER_OTLP_ENDPOINT", &*self.url).env("OTEL_BSP_SCHEDULE_DELAY", "20")
    }

    pub async fn span(&self, trace: &str, kind: SpanKind) -> Span {
        let what = format!("the {kind:?} span of {trace}");
        self.spans.first(&what, |span| span.trace == trace && span.kind == kind).await
    }

    /// Checks the chain from the client's span to the server's request, and returns its two links.
    pub async fn connects(&self, trace: &str, request: &Received) -> (Span, Span) {
        let received = self.span(trace, SpanKind::Server).await;
        let sent = self.span(trace, SpanKind::Client).await;
        assert_eq!((&*received.parent, &sent.parent), (CLIENT_SPAN, &received.id));
        assert_eq!(request["params"]["_meta"]["traceparent"], format!("00-{trace}-{}-01", sent.id));
        (received, sent)
    }
}

async fn receive(State(collector): State<Collector>, uri: Uri, headers: HeaderMap, body: Bytes) {
    let path = uri.path().to_owned();
    collector.exports.record(Export { path, headers, body: body.clone() });
    collector.gate.opened().await;
    match uri.path() {
        "/v1/metrics" => points(body).for_each(|point| collector.points.record(point)),
        _ => spans(body).into_iter().for_each(|span| collector.spans.record(span)),
    }
}

fn spans(body: Bytes) -> Vec<Span> {
    let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect();
    let mut spans = Vec::new();
    for group in ExportTraceServiceRequest::decode(body).unwrap().resource_spans {
        let resource = attributes(group.resource.unwrap().attributes);
        spans.extend(group.scope_spans.into_iter().flat_map(|it| it.spans).map(|span| Span {
            kind: span.kind(),
            trace: hex(&span.trace_id),
            id: hex(&span.span_id),
            parent: hex(&span.parent_span_id),
            is_error: span.status.is_some_and(|status| status.code() == StatusCode::Error),
            name: span.name,
            attributes: attributes(span.attributes),
            resource: resource.clone(),
        }));
    }
    spans
}

fn points(body: Bytes) -> impl Iterator<Item = Point> {
    let groups = ExportMetricsServiceRequest::decode(body).unwrap().resource_metrics;
    let metrics = groups.into_iter().flat_map(|it| it.scope_metrics).flat_map(|it| it.metrics);
    metrics.flat_map(|metric| {
        assert_eq!(metric.unit, "s");
        let Some(Data::Histogram(histogram)) = metric.data else { panic!("not a histogram") };
        histogram.data_points.into_iter().map(move |point| Point {
            metric: metric.name.clone(),
            count: point.count,
            attributes: attributes(point.attributes),
        })
    })
}

fn attributes(pairs: Vec<KeyValue>) -> Attributes {
    let entry = |pair: KeyValue| match pair.value.unwrap().value.unwrap() {
        Value::StringValue(text) => (pair.key, text),
        other => panic!("{other:?} is not text"),
    };
    pairs.into_iter().map(entry).collect()
}
