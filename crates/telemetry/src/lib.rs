//! Logs, metrics and traces.

pub fn init_logs() {}
