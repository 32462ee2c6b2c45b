//! Other systems enforce nothing, so a server that requires a sandbox does not start there.

use std::{io, path::PathBuf};

use super::{Level, layout::Right};

pub(crate) fn hide_memory() {}

pub(super) fn level() -> Level {
    Level::None
}

pub(super) fn drop_privileges(_is_sandboxed: bool) -> io::Result<()> {
    Ok(())
}

pub(super) fn restrict_files(_: Vec<(PathBuf, Right)>) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub(super) fn close_network() -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
