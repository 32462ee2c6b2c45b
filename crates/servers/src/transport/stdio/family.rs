//! A server's process and its descendants: under a keeper where there is one, else as a group.

use std::{
    io,
    process::{ExitCode, ExitStatus},
};

#[cfg(target_os = "linux")]
use super::keeper::{self, Keeper};
use super::{Launch, Pipes, group::Group, sandbox};

/// Call it first in `main`. If this process was started as a server's keeper, it does that job and
/// returns how to exit. A program that never calls it gets process groups instead of keepers.
pub fn run_if_keeper() -> Option<ExitCode> {
    // Whatever started this program may have left descriptors open, which no server should get.
    close_fds::set_fds_cloexec(3, &[]);
    sandbox::hide_memory();
    #[cfg(target_os = "linux")]
    return keeper::enter();
    #[cfg(not(target_os = "linux"))]
    None
}

pub(super) enum Family {
    #[cfg(target_os = "linux")]
    Kept(Box<Keeper>),
    Group(Group),
}

impl Family {
    pub fn spawn(launch: Launch) -> io::Result<(Self, Pipes)> {
        #[cfg(target_os = "linux")]
        if keeper::is_available() {
            return Keeper::spawn(launch).map(|(keeper, pipes)| (Self::Kept(keeper.into()), pipes));
        }
        let runtime = tokio::runtime::Handle::current();
        let (group, pipes) = sandbox::confined(&launch, |command| {
            let _entered = runtime.enter();
            Group::spawn(command.into())
        })?;
        Ok((Self::Group(group), pipes))
    }

    /// Returns once the server's program runs.
    pub async fn start(&mut self) -> io::Result<()> {
        match self {
            #[cfg(target_os = "linux")]
            Self::Kept(keeper) => keeper.start().await,
            Self::Group(_) => Ok(()),
        }
    }

    pub async fn exited(&mut self) -> io::Result<ExitStatus> {
        match self {
            #[cfg(target_os = "linux")]
            Self::Kept(keeper) => keeper.exited().await,
            Self::Group(group) => group.exited().await,
        }
    }

    /// Call it once the server's input is closed.
    pub async fn end(self) {
        match self {
            #[cfg(target_os = "linux")]
            Self::Kept(keeper) => keeper.end().await,
            Self::Group(group) => group.end().await,
        }
    }
}
