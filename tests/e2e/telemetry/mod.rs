//! Traces, metrics over OTLP, and logs.

mod collector;
mod export;
mod logs;
mod traces;

use serde_json::{Value, json};

pub use self::collector::Collector;

const ECHO: &str = "mcp__a__echo";
/// The span from which the client calls.
const CLIENT_SPAN: &str = "00f067aa0ba902b7";

pub fn trace_id(number: usize) -> String {
    format!("{:032x}", number + 1)
}

pub fn traceparent(trace: &str) -> String {
    format!("00-{trace}-{CLIENT_SPAN}-01")
}

fn traced(tool: &str, trace: &str) -> Value {
    json!({"name": tool, "_meta": {"traceparent": traceparent(trace), "tracestate": "a=b"}})
}
