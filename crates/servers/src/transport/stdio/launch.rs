//! All that a server's process is given.

use std::{
    ffi::{OsStr, OsString},
    os::unix::process::CommandExt,
    process::Command,
};

use serde::{Deserialize, Serialize};

use super::{BASE_ENVIRONMENT, Program, Sandbox};

#[derive(Serialize, Deserialize)]
pub(crate) struct Launch {
    pub command: String,
    args: Vec<String>,
    inherited: Vec<(OsString, OsString)>,
    env: Vec<(String, String)>,
    pub cwd: Option<OsString>,
    pub sandbox: Option<Sandbox>,
}

impl Launch {
    pub fn new(program: &Program) -> Self {
        Self {
            command: program.command.clone(),
            args: program.args.clone(),
            inherited: std::env::vars_os().filter(|(name, _)| is_inherited(name)).collect(),
            env: program.env.clone(),
            cwd: program.cwd.clone().map(OsString::from),
            sandbox: program.sandbox.clone(),
        }
    }

    /// Without its sandbox.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.command);
        // In a group of its own, a script's `kill 0` reaches only the script's processes.
        command.args(&self.args).env_clear().envs(self.variables()).process_group(0);
        if let Some(cwd) = &self.cwd {
            command.current_dir(cwd);
        }
        command
    }

    pub fn variable(&self, name: &str) -> Option<&OsStr> {
        self.variables().filter(|it| it.0 == name).last().map(|it| it.1).filter(|it| !it.is_empty())
    }

    /// Whether the server's own `env` has this variable.
    pub fn sets(&self, name: &str) -> bool {
        self.env.iter().any(|it| it.0 == name)
    }

    /// Its arguments and the values of its own `env`, any of which may name a file.
    pub fn settings(&self) -> impl Iterator<Item = &str> {
        self.args.iter().chain(self.env.iter().map(|it| &it.1)).map(String::as_str)
    }

    fn variables(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        let own = self.env.iter().map(|(name, value)| (name.as_ref(), value.as_ref()));
        self.inherited.iter().map(|(name, value)| (&**name, &**value)).chain(own)
    }
}

fn is_inherited(name: &OsString) -> bool {
    name.to_str().is_some_and(|name| BASE_ENVIRONMENT.contains(&name) || name.starts_with("LC_"))
}
