//! Logs, metrics and traces.

mod logs;

pub use logs::init_logs;
