//! All that a server's process is given.

use std::{ffi::OsString, os::unix::process::CommandExt, process::Command};

use serde::{Deserialize, Serialize};

use super::{BASE_ENVIRONMENT, Program};

#[derive(Serialize, Deserialize)]
pub(crate) struct Launch {
    command: String,
    args: Vec<String>,
    env: Vec<(OsString, OsString)>,
    cwd: Option<OsString>,
}

impl Launch {
    pub fn new(program: &Program) -> Self {
        let inherited = std::env::vars_os().filter(|(name, _)| is_inherited(name));
        let own = program.env.iter().map(|(name, value)| (name.into(), value.into()));
        Self {
            command: program.command.clone(),
            args: program.args.clone(),
            env: inherited.chain(own).collect(),
            cwd: program.cwd.clone().map(OsString::from),
        }
    }

    pub fn command(self) -> Command {
        let mut command = Command::new(self.command);
        // In a group of its own, a script's `kill 0` reaches only the script's processes.
        command.args(self.args).env_clear().envs(self.env).process_group(0);
        if let Some(cwd) = self.cwd {
            command.current_dir(cwd);
        }
        command
    }
}

fn is_inherited(name: &OsString) -> bool {
    name.to_str().is_some_and(|name| BASE_ENVIRONMENT.contains(&name) || name.starts_with("LC_"))
}
