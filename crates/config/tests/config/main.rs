#![allow(clippy::unwrap_used, reason = "a panic is how a test fails, in its helpers too")]

mod copying;
mod errors;
mod folder;
mod imports;
mod reference;
mod saving;
mod values;
mod workspaces;

use std::path::Path;

use trunkline_config::{Config, ConfigError};

fn parse(text: &str, env: &[(&str, &str)]) -> Result<Config, ConfigError> {
    let env = |name: &str| env.iter().find(|set| set.0 == name).map(|set| set.1.to_owned());
    Config::parse(text, Path::new("/etc/tl/gateway.toml"), &env)
}

fn in_repository(path: &str) -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}
