//! Trace context that came in HTTP headers. The road reads only `_meta`, so it is copied there.

use telemetry::otlp::{self, TRACEPARENT, TRACESTATE};
use wire::{Message, Object, Payload, meta::META};

use super::Visit;

impl Visit {
    /// A request's own context wins, since one HTTP request may carry several.
    pub(super) fn traced(&self, mut payload: Payload) -> Payload {
        if otlp::is_tracing() && self.headers.contains_key(TRACEPARENT) {
            match &mut payload {
                Payload::One(message) => self.lend_context(message),
                Payload::Batch(all) => {
                    all.iter_mut().flatten().for_each(|it| self.lend_context(it))
                }
            }
        }
        payload
    }

    fn lend_context(&self, message: &mut Message) {
        let Message::Request { params, .. } = message else { return };
        let mut meta: Object = params.object(META).unwrap_or_default();
        if meta.contains(TRACEPARENT) {
            return;
        }
        for key in [TRACEPARENT, TRACESTATE] {
            let lines = self.headers.get_all(key).iter().filter_map(|line| line.to_str().ok());
            let value = lines.collect::<Vec<_>>().join(",");
            if (1..=otlp::LONGEST_TRACESTATE).contains(&value.len()) {
                meta.set(key, value);
            }
        }
        params.set(META, meta);
    }
}
