//! Traces and metrics over OTLP/HTTP, as the standard `OTEL_*` variables say.
//!
//! A call only puts its spans on a bounded queue. Threads of the SDK's own send them, so a collector
//! that is slow or down costs spans, never time.

mod courier;
mod operation;
mod settings;

use std::{
    env,
    sync::{OnceLock, mpsc},
    thread,
    time::{Duration, Instant},
};

use opentelemetry::{
    Key, KeyValue,
    metrics::{Histogram, MeterProvider},
    trace::TracerProvider,
};
use opentelemetry_otlp::{MetricExporter, SpanExporter, WithHttpConfig};
use opentelemetry_sdk::{
    Resource,
    metrics::SdkMeterProvider,
    trace::{SdkTracer, SdkTracerProvider},
};

use self::{courier::Courier, settings::Settings};
pub use self::{
    courier::Post,
    operation::{Operation, Verdict},
};
use crate::SettingError;

pub const TRACEPARENT: &str = "traceparent";
pub const TRACESTATE: &str = "tracestate";
/// What W3C Trace Context asks everyone to carry. Servers may refuse a request with much longer headers.
pub const LONGEST_TRACESTATE: usize = 512;

const NAME: &str = "trunkline";
/// In seconds: those that the conventions advise.
const BUCKETS: [f64; 14] =
    [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0, 30.0, 60.0, 120.0, 300.0];
const LAST_EXPORT: Duration = Duration::from_secs(3);

/// Empty unless something is exported.
static SIGNALS: OnceLock<Signals> = OnceLock::new();

struct Signals {
    traces: Option<Traces>,
    metrics: Option<Metrics>,
}

struct Traces {
    provider: SdkTracerProvider,
    tracer: SdkTracer,
}

struct Metrics {
    provider: SdkMeterProvider,
    received: Histogram<f64>,
    sent: Histogram<f64>,
}

/// Starts exporting, if the environment asks for it.
pub fn start(post: Post) -> Result<(), SettingError> {
    let Settings { traces, metrics } = Settings::read(&|name| env::var(name).ok())?;
    let traces = traces.map(|timeout| Traces::new(Courier::new("traces", post, timeout)));
    let metrics = metrics.map(|timeout| Metrics::new(Courier::new("metrics", post, timeout)));
    let (traces, metrics) = (traces.transpose()?, metrics.transpose()?);
    if traces.is_some() || metrics.is_some() {
        tracing::info!(traces = traces.is_some(), metrics = metrics.is_some(), "exporting by OTLP");
        let _ = SIGNALS.set(Signals { traces, metrics });
    }
    Ok(())
}

#[inline]
pub fn is_tracing() -> bool {
    SIGNALS.get().is_some_and(|signals| signals.traces.is_some())
}

/// Sends what is left, and gives up on a collector that takes too long.
pub fn stop() {
    let Some(Signals { traces, metrics }) = SIGNALS.get() else { return };
    let (done, ended) = mpsc::channel();
    if let Some(Traces { provider, .. }) = traces {
        let done = done.clone();
        thread::spawn(move || done.send(provider.shutdown()));
    }
    if let Some(Metrics { provider, .. }) = metrics {
        let done = done.clone();
        thread::spawn(move || done.send(provider.shutdown()));
    }
    drop(done);
    let deadline = Instant::now() + LAST_EXPORT;
    let why = loop {
        if let Err(why) = ended.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            break why;
        }
    };
    if why == mpsc::RecvTimeoutError::Timeout {
        tracing::warn!("the collector did not take the last export in {LAST_EXPORT:?}");
    }
}

impl Traces {
    fn new(courier: Courier) -> Result<Self, SettingError> {
        let exporter = SpanExporter::builder().with_http().with_http_client(courier).build()?;
        let provider =
            SdkTracerProvider::builder().with_resource(resource()).with_batch_exporter(exporter);
        let provider = provider.build();
        Ok(Self { tracer: provider.tracer(NAME), provider })
    }
}

impl Metrics {
    fn new(courier: Courier) -> Result<Self, SettingError> {
        let exporter = MetricExporter::builder().with_http().with_http_client(courier).build()?;
        let provider =
            SdkMeterProvider::builder().with_resource(resource()).with_periodic_exporter(exporter);
        let provider = provider.build();
        let meter = provider.meter(NAME);
        let duration = |name: &'static str, about: &'static str| {
            let histogram = meter.f64_histogram(name).with_description(about).with_unit("s");
            histogram.with_boundaries(BUCKETS.into()).build()
        };
        Ok(Self {
            received: duration("mcp.server.operation.duration", "Calls from clients"),
            sent: duration("mcp.client.operation.duration", "Calls to servers"),
            provider,
        })
    }
}

/// What the environment says, over our defaults.
fn resource() -> Resource {
    static RESOURCE: OnceLock<Resource> = OnceLock::new();
    let build = || {
        let given = Resource::builder().build();
        let is_unnamed = |key: &Key, value: &opentelemetry::Value| {
            key.as_str() == "service.name" && value.as_str().starts_with("unknown_service")
        };
        let given = given.iter().filter(|(key, value)| !is_unnamed(key, value));
        let defaults = [
            KeyValue::new("service.name", NAME),
            KeyValue::new("service.version", env!("CARGO_PKG_VERSION")),
            // Without it, replicas would write over each other's metrics.
            KeyValue::new("service.instance.id", format!("{:032x}", fastrand::u128(..))),
        ];
        Resource::builder_empty()
            .with_attributes(defaults)
            .with_attributes(given.map(|(key, value)| KeyValue::new(key.clone(), value.clone())))
            .build()
    };
    RESOURCE.get_or_init(build).clone()
}
