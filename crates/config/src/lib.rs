//! The gateway's configuration, validated.

mod model;
mod server;
mod template;

pub use model::{Auth, Config, Key, Limits};
pub use server::{Http, HttpTransport, Launch, Relay, Server, Share, Stdio, UnsetVariable};
pub use template::Template;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(String);

impl Config {
    pub fn load(path: &std::path::Path) -> Result<Config, ConfigError> {
        Self::parse("", path, &|_| None)
    }

    pub fn parse(
        _text: &str,
        _path: &std::path::Path,
        _env: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Config, ConfigError> {
        Err(ConfigError("reading a config file is not implemented yet".into()))
    }
}
