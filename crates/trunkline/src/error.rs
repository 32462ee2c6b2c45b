//! Why a command failed, and the exit code that says so.

use std::{io, net::SocketAddr, process::ExitCode};

use crate::{remote::ApiError, terminal};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "there is no gateway.toml in this folder.\n\
         Write one, name another with `--config FILE`, or try `trunkline serve --demo`, which needs none."
    )]
    NoConfig,
    #[error(transparent)]
    Config(#[from] config::ConfigError),
    #[error(transparent)]
    Telemetry(#[from] telemetry::SettingError),
    #[error(
        "{0} is already in use.\n\
         Stop what listens there, or choose another address with `listen` or TRUNKLINE_LISTEN."
    )]
    AddressInUse(SocketAddr),
    #[error(transparent)]
    Store(#[from] store::StoreError),
    #[error(transparent)]
    Key(#[from] auth::KeyError),
    #[error("cannot {action}: {source}")]
    Io { action: String, source: io::Error },
    #[error("stopped by a second signal, without waiting for calls in flight")]
    Interrupted,
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error(transparent)]
    Explain(#[from] gateway::ExplainError),
    /// The command line asks for something that cannot be done.
    #[error("{0}")]
    Usage(String),
    /// The command has already said what is wrong.
    #[error("the command failed")]
    Reported,
    #[error("nobody reads the output")]
    ClosedPipe,
    /// An MCP server could not be reached, or did not give a result.
    #[error("{0}")]
    Mcp(String),
    #[error("cancelled")]
    Cancelled,
}

impl Error {
    /// For `map_err`; `action` completes "cannot ...".
    pub fn io(action: impl Into<String>) -> impl FnOnce(io::Error) -> Self {
        |source| Self::Io { action: action.into(), source }
    }

    pub fn report(&self) -> ExitCode {
        let code = match self {
            Self::ClosedPipe => return ExitCode::SUCCESS,
            Self::Reported => return ExitCode::FAILURE,
            Self::NoConfig | Self::Config(_) | Self::Usage(_) | Self::Mcp(_) => 2,
            Self::Telemetry(_) => 2,
            Self::Cancelled => 130,
            _ => 1,
        };
        let text = self.to_string();
        // A config error that quotes its line comes with its own heading.
        terminal::note(&format!("error: {}", text.strip_prefix("error: ").unwrap_or(&text)));
        ExitCode::from(code)
    }
}
