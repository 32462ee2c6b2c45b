//! Why a command failed, and the exit code that says so.

use std::{
    io::{self, Write},
    net::SocketAddr,
    process::ExitCode,
};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "there is no gateway.toml in this folder.\n\
         Write one, name another with `--config FILE`, or try `trunkline serve --demo`, which needs none."
    )]
    NoConfig,
    #[error(transparent)]
    Config(#[from] config::ConfigError),
    #[error(
        "{0} is already in use.\n\
         Stop what listens there, or choose another address with `listen` or TRUNKLINE_LISTEN."
    )]
    AddressInUse(SocketAddr),
    #[error("cannot {action}: {source}")]
    Io { action: String, source: io::Error },
    #[error("stopped by a second signal, without waiting for calls in flight")]
    Interrupted,
}

impl Error {
    /// For `map_err`; `action` completes "cannot ...".
    pub fn io(action: impl Into<String>) -> impl FnOnce(io::Error) -> Self {
        |source| Self::Io { action: action.into(), source }
    }

    pub fn report(&self) -> ExitCode {
        let text = self.to_string();
        // A config error that quotes its line comes with its own heading.
        let text = text.strip_prefix("error: ").unwrap_or(&text);
        let _ = writeln!(io::stderr(), "error: {text}");
        match self {
            Self::NoConfig | Self::Config(_) => ExitCode::from(2),
            Self::AddressInUse(_) | Self::Io { .. } | Self::Interrupted => ExitCode::FAILURE,
        }
    }
}
