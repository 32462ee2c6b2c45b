//! A small process between the gateway and each server, which ends all that the server started.
//!
//! The keeper is this very program, run again. Orphans fall to it, so no descendant gets away by
//! `setsid` or a double fork. Its standard input is a socket to the gateway, the *lifeline*, whose
//! end means stop: the kernel closes it however the gateway dies. Messages do not pass through it.

mod handle;
mod lifeline;
mod program;
mod strays;
mod tree;

use std::{process::ExitCode, sync::OnceLock};

use rustix::process::{Resource, getrlimit};

pub(super) use self::handle::Keeper;

/// Without the product's name, so that `pkill -9 trunkline` leaves the keepers to clean up.
const NAME: &std::ffi::CStr = c"mcp-keeper";
const SUBCOMMAND: &str = "keep-server";

/// What the program was started with, before it tuned itself.
struct Untuned {
    descriptor_limit: Option<u64>,
}

static UNTUNED: OnceLock<Untuned> = OnceLock::new();

pub(super) fn enter() -> Option<ExitCode> {
    if std::env::args_os().nth(1).is_some_and(|first| first == SUBCOMMAND) {
        return Some(program::main());
    }
    if tree::is_visible() {
        UNTUNED.get_or_init(|| Untuned { descriptor_limit: getrlimit(Resource::Nofile).current });
    }
    None
}

/// Whether running this program again gives a keeper that can do its job.
pub(super) fn is_available() -> bool {
    UNTUNED.get().is_some()
}
