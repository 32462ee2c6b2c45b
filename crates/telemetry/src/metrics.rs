//! A histogram that takes no lock, and the text that Prometheus reads.

use std::{
    fmt,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::Duration,
};

pub use prometheus_client::encoding::prometheus_text::CONTENT_TYPE;
use prometheus_client::{
    collector::Collector,
    encoding::{DescriptorEncoder, EncodeMetric, NoLabelSet, prometheus_text},
    metrics::{MetricType, counter::ConstCounter},
    registry::Registry,
};

/// The library's own takes a lock for each observation.
pub struct Histogram {
    bounds: &'static [Duration],
    /// One more than `bounds`.
    buckets: Box<[AtomicU64]>,
    /// In tenths of a microsecond: nanoseconds could overflow within weeks under long calls.
    sum: AtomicU64,
}

const TICK: Duration = Duration::from_nanos(100);

impl Histogram {
    /// `bounds` must ascend.
    pub fn new(bounds: &'static [Duration]) -> Self {
        let buckets = (0..=bounds.len()).map(|_| AtomicU64::new(0)).collect();
        Self { bounds, buckets, sum: AtomicU64::new(0) }
    }

    pub fn observe(&self, time: Duration) {
        self.buckets[self.bounds.partition_point(|bound| *bound < time)].fetch_add(1, Relaxed);
        self.sum.fetch_add(time.as_nanos() as u64 / TICK.as_nanos() as u64, Relaxed);
    }

    fn read(&self) -> Value {
        let bounds = self.bounds.iter().map(Duration::as_secs_f64).chain([f64::INFINITY]);
        Value::Histogram {
            buckets: bounds.zip(self.buckets.iter().map(|it| it.load(Relaxed))).collect(),
            sum: self.sum.load(Relaxed) as f64 * TICK.as_secs_f64(),
        }
    }
}

pub type Labels = Vec<(&'static str, String)>;

/// Every metric's value at one moment.
#[derive(Debug, Default)]
pub struct Scrape(Vec<Family>);

#[derive(Debug)]
struct Family {
    name: &'static str,
    help: &'static str,
    kind: MetricType,
    series: Vec<(Labels, Value)>,
}

#[derive(Debug)]
enum Value {
    Counter(u64),
    Gauge(usize),
    Histogram { sum: f64, buckets: Vec<(f64, u64)> },
}

impl Scrape {
    /// `_total` is added to the name.
    pub fn counters(
        &mut self,
        name: &'static str,
        help: &'static str,
        series: impl IntoIterator<Item = (Labels, u64)>,
    ) {
        let series = series.into_iter().map(|(labels, it)| (labels, Value::Counter(it))).collect();
        self.0.push(Family { name, help, kind: MetricType::Counter, series });
    }

    pub fn gauges(
        &mut self,
        name: &'static str,
        help: &'static str,
        series: impl IntoIterator<Item = (Labels, usize)>,
    ) {
        let series = series.into_iter().map(|(labels, it)| (labels, Value::Gauge(it))).collect();
        self.0.push(Family { name, help, kind: MetricType::Gauge, series });
    }

    pub fn gauge(&mut self, name: &'static str, help: &'static str, value: usize) {
        self.gauges(name, help, [(Labels::new(), value)]);
    }

    pub fn histograms<'a>(
        &mut self,
        name: &'static str,
        help: &'static str,
        series: impl IntoIterator<Item = (Labels, &'a Histogram)>,
    ) {
        let series = series.into_iter().map(|(labels, it)| (labels, it.read())).collect();
        self.0.push(Family { name, help, kind: MetricType::Histogram, series });
    }

    pub fn into_text(self) -> String {
        let (mut registry, mut text) = (Registry::with_prefix("trunkline"), String::new());
        registry.register_collector(Box::new(self));
        prometheus_text::encode(&mut text, &registry).expect("a string takes any text");
        text
    }
}

impl Collector for Scrape {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> fmt::Result {
        for Family { name, help, kind, series } in &self.0 {
            let mut family = encoder.encode_descriptor(name, help, None, *kind)?;
            for (labels, value) in series {
                let mut series = family.encode_family(labels)?;
                match value {
                    Value::Counter(count) => ConstCounter::new(*count).encode(series)?,
                    Value::Gauge(value) => series.encode_gauge(value)?,
                    Value::Histogram { sum, buckets } => {
                        let count = buckets.iter().map(|(_, count)| count).sum();
                        series.encode_histogram::<NoLabelSet>(*sum, count, buckets, None)?;
                    }
                }
            }
        }
        Ok(())
    }
}
