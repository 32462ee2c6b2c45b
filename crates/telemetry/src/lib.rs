//! Logs, metrics and traces.

mod error;
mod logs;
pub mod metrics;
pub mod otlp;
pub mod secrets;

pub use error::SettingError;
pub use logs::init_logs;
