/// An environment variable asks for something that cannot be done.
#[derive(Debug, thiserror::Error)]
pub enum SettingError {
    #[error("{name} is {value:?}, which Trunkline does not support. Use {wanted}.")]
    Unsupported { name: String, value: String, wanted: String },
    /// Without the value, which may hold a password.
    #[error("{0} must begin with http:// or https://")]
    NotHttp(String),
    #[error("cannot export as the OTEL_* variables say: {0}")]
    Exporter(#[from] opentelemetry_otlp::ExporterBuildError),
}
