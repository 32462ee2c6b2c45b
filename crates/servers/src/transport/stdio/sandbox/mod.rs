//! What a server's process may touch.
//!
//! Landlock only grants. So to close a file, each folder on the way to it is *sealed*: what the
//! folder holds is granted entry by entry, and the folder itself takes no new files.
//!
//! `private` finds the sealed folders, `layout` decides what one server gets, `home` makes up for
//! what sealing takes away, `kernel` enforces it, and `report` tells the operator. `register`
//! finds the sandboxes that a reload has overtaken.

mod home;
#[cfg_attr(not(target_os = "linux"), path = "no_kernel.rs")]
mod kernel;
mod layout;
mod private;
mod register;
mod report;
mod system;

use std::{io, path::PathBuf, process::Command, thread};

use serde::{Deserialize, Serialize};

pub(super) use self::{kernel::hide_memory, register::Entry};
use self::{layout::Layout, private::Private};
pub use self::{register::Register, report::SandboxReport};
use super::Launch;

/// A server's `sandbox`, filled in for one user.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Sandbox {
    /// Whether the server stays down if the kernel cannot enforce this.
    pub is_required: bool,
    /// The config's files and `state_dir`.
    pub private: Vec<PathBuf>,
    /// `None` for everything that is not private.
    pub paths: Option<Paths>,
    pub network: bool,
    /// Made only if the server needs it.
    pub home: PathBuf,
    pub user_dir: Option<PathBuf>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Paths {
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
}

/// How much of Landlock the kernel has.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
enum Level {
    /// Also its first version, under which no file can move between folders, as installers need.
    None,
    Files,
    Truncation,
    Signals,
    NamedSockets,
}

impl Sandbox {
    fn refusal(&self, level: Level) -> Option<&'static str> {
        (self.is_required && level < Level::Truncation).then_some(
            "its `sandbox` cannot be enforced: that needs Landlock of Linux 6.2 or later",
        )
    }
}

/// Calls `spawn` on a thread that has given up all that the server must not have, and then ends.
pub(super) fn confined<T: Send>(
    launch: &Launch,
    spawn: impl FnOnce(Command) -> io::Result<T> + Send,
) -> io::Result<T> {
    thread::scope(|scope| {
        let thread = thread::Builder::new().spawn_scoped(scope, || spawn(confine(launch)?))?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn confine(launch: &Launch) -> io::Result<Command> {
    let mut command = launch.command();
    kernel::drop_privileges(launch.sandbox.is_some())?;
    let Some(sandbox) = &launch.sandbox else { return Ok(command) };
    let level = kernel::level();
    if let Some(refusal) = sandbox.refusal(level) {
        return Err(io::Error::other(refusal));
    }
    let layout = Layout::new(launch, sandbox, level);
    let home = home::Plan::new(&layout);
    let failed = |error| io::Error::other(format!("its sandbox cannot be set up: {error}"));
    home.create().map_err(failed)?;
    if level > Level::None {
        layout.grants().and_then(kernel::restrict_files).map_err(failed)?;
    }
    if !sandbox.network {
        kernel::close_network().map_err(failed)?;
    }
    // Only now, since the server may have left links in its home that lead anywhere.
    home.furnish(&mut command);
    Ok(command)
}
