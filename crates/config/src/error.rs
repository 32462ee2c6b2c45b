use std::{io, path::PathBuf};

/// Why there is no configuration. Its text never holds a secret.
#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("cannot write {}: {cause}", path.display())]
    Unwritable { path: PathBuf, cause: io::Error },
    #[error("{} no longer has the server `{server}`", path.display())]
    Gone { path: PathBuf, server: String },
    /// `report` is the cause, the place and the line itself.
    #[error("{report}")]
    Invalid { path: PathBuf, line: usize, report: String },
    #[error("{variable}: expected {expected}")]
    Override { variable: &'static str, expected: &'static str },
}
