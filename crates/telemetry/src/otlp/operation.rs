//! One side of a call, as the MCP semantic conventions describe it: a span and a duration.
//!
//! It takes no arguments, results, URIs or error messages, since any of them may hold a secret.

use std::{collections::HashMap, time::Instant};

use opentelemetry::{
    Context, KeyValue,
    metrics::Histogram,
    propagation::TextMapPropagator,
    trace::{Span as _, SpanBuilder, SpanKind, Status, TraceContextExt},
};
use opentelemetry_sdk::{propagation::TraceContextPropagator, trace::Span};
use wire::{
    Object, Revision,
    call::{Call, FailureKind, Outcome},
    method,
};

use super::{LONGEST_TRACESTATE, SIGNALS, Signals, TRACEPARENT, TRACESTATE};

/// Ends when it is dropped: as cancelled, unless it was settled.
pub struct Operation {
    signals: &'static Signals,
    method: &'static str,
    span: Option<Span>,
    /// Whether the client's trace goes on, and its `tracestate` with it.
    continues: bool,
    duration: Option<&'static Histogram<f64>>,
    started: Instant,
    attributes: Vec<KeyValue>,
    verdict: Option<Verdict>,
}

#[derive(Clone, Copy)]
pub enum Verdict {
    Fine,
    /// A JSON-RPC error.
    Code(i64),
    /// Any other `error.type`.
    Error(&'static str),
}

impl Operation {
    /// The side that faces the client. `None` if nothing is exported.
    #[inline]
    pub fn received(call: &Call) -> Option<Box<Self>> {
        SIGNALS.get().map(|signals| Self::begin_received(signals, call))
    }

    fn begin_received(signals: &'static Signals, call: &Call) -> Box<Self> {
        let parent = context_in(&call.meta);
        let mut received = Self::begin(signals, call.method, SpanKind::Server, &parent);
        received.continues = parent.has_active_span();
        received.attributes.push(KeyValue::new("network.transport", "tcp"));
        received
    }

    /// The side that faces the server, which `meta` then names as the parent of the server's span.
    pub fn send(&self, meta: &mut Object) -> Box<Self> {
        let own = self.span.as_ref().map(|span| span.span_context().clone());
        let parent =
            own.map_or_else(Context::new, |it| Context::new().with_remote_span_context(it));
        let sent = Self::begin(self.signals, self.method, SpanKind::Client, &parent);
        if let Some(context) = sent.span.as_ref().map(Span::span_context) {
            let (trace, span) = (context.trace_id(), context.span_id());
            meta.set(TRACEPARENT, format!("00-{trace}-{span}-{:02x}", context.trace_flags()));
            if !self.continues {
                meta.remove(TRACESTATE);
            }
        }
        sent
    }

    fn begin(
        signals: &'static Signals,
        method: &'static str,
        kind: SpanKind,
        parent: &Context,
    ) -> Box<Self> {
        let duration = signals.metrics.as_ref().map(|metrics| match kind {
            SpanKind::Server => &metrics.received,
            _ => &metrics.sent,
        });
        let span = signals.traces.as_ref().map(|traces| {
            SpanBuilder::from_name(method)
                .with_kind(kind)
                .start_with_context(&traces.tracer, parent)
        });
        let mut attributes = vec![KeyValue::new("mcp.method.name", method)];
        if method == method::CALL_TOOL {
            attributes.push(KeyValue::new("gen_ai.operation.name", "execute_tool"));
        }
        let (started, continues, verdict) = (Instant::now(), false, None);
        Box::new(Self { signals, method, span, continues, duration, started, attributes, verdict })
    }

    /// Only for a call that was found in the catalogue, so that no client can invent a `name`.
    pub fn aim(&mut self, server: &str, name: Option<&str>) {
        self.attributes.push(KeyValue::new("trunkline.server", server.to_owned()));
        let (key, name) = match (self.method, name) {
            (method::CALL_TOOL, Some(name)) => ("gen_ai.tool.name", name),
            (method::GET_PROMPT, Some(name)) => ("gen_ai.prompt.name", name),
            _ => return,
        };
        let name = crate::secrets::redact(name);
        if let Some(span) = &mut self.span {
            span.update_name(format!("{} {name}", self.method));
        }
        self.attributes.push(KeyValue::new(key, name.into_owned()));
    }

    pub fn speaks(&mut self, revision: Revision, is_stdio: bool) {
        self.attributes.extend([
            KeyValue::new("mcp.protocol.version", revision.as_str()),
            KeyValue::new("network.transport", if is_stdio { "pipe" } else { "tcp" }),
        ]);
    }

    /// The first word counts.
    pub fn settle(&mut self, verdict: Verdict) {
        self.verdict.get_or_insert(verdict);
    }
}

impl Drop for Operation {
    fn drop(&mut self) {
        let error = match self.verdict.unwrap_or(Verdict::Error("cancelled")) {
            Verdict::Fine => None,
            Verdict::Error(kind) => Some(kind.to_owned()),
            Verdict::Code(code) => {
                self.attributes.push(KeyValue::new("rpc.response.status_code", code.to_string()));
                Some(code.to_string())
            }
        };
        self.attributes.extend(error.clone().map(|error| KeyValue::new("error.type", error)));
        if let Some(duration) = self.duration {
            duration.record(self.started.elapsed().as_secs_f64(), &self.attributes);
        }
        if let Some(span) = &mut self.span {
            span.set_attributes(self.attributes.drain(..));
            span.set_status(error.map_or(Status::Unset, Status::error));
            span.end();
        }
    }
}

impl From<&Outcome> for Verdict {
    fn from(outcome: &Outcome) -> Self {
        match outcome {
            Outcome::Result(result) if result.is_true("isError") => Self::Error("tool_error"),
            Outcome::Result(_) | Outcome::InputRequired(_) | Outcome::Task(_) => Self::Fine,
            Outcome::Error(error) => error.code().map_or(Self::Error("_OTHER"), Self::Code),
            Outcome::Failed(failure) => Self::Error(match failure.kind {
                FailureKind::Unavailable => "unavailable",
                FailureKind::Timeout => "timeout",
                FailureKind::TooLarge => "too_large",
                FailureKind::Busy => "busy",
                FailureKind::Limited => "limited",
                FailureKind::BadReply => "bad_reply",
                FailureKind::Unauthorized => "unauthorized",
                FailureKind::NotConnected => "not_connected",
                FailureKind::Refused => "refused",
            }),
        }
    }
}

fn context_in(meta: &Object) -> Context {
    let entry = |key: &str| {
        let value = meta.str(key).filter(|value| value.len() <= LONGEST_TRACESTATE)?;
        Some((key.to_owned(), value.into_owned()))
    };
    let given: HashMap<_, _> = [TRACEPARENT, TRACESTATE].into_iter().filter_map(entry).collect();
    TraceContextPropagator::new().extract_with_context(&Context::new(), &given)
}
