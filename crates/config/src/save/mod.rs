//! Edits to config files that leave every other byte as it was.

mod replace;
mod toml;

use std::fs;

use self::replace::replace;
use crate::{ConfigError, Server, source::Source};

/// Writes whether `server` is enabled to the file that it came from.
pub fn save_enabled(server: &Server, enabled: bool) -> Result<(), ConfigError> {
    let path = &server.source;
    let whole = fs::read_to_string(path)
        .map_err(|cause| ConfigError::Unreadable { path: path.clone(), cause })?;
    let source = Source { path, text: whole.trim_start_matches('\u{feff}') };
    let mark = &whole[..whole.len() - source.text.len()];
    let edited = toml::set(source, &["servers", &server.name], "enabled", enabled)?
        .ok_or_else(|| ConfigError::Gone { path: path.clone(), server: server.name.clone() })?;
    if edited == source.text {
        return Ok(());
    }
    replace(path, &(mark.to_owned() + &edited))
        .map_err(|cause| ConfigError::Unwritable { path: path.clone(), cause })
}
