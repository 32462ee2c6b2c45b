//! Logs, metrics and traces.

mod logs;
pub mod secrets;

pub use logs::init_logs;
