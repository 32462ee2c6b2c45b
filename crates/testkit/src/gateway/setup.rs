//! A gateway's folder, config and environment.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    fs,
    path::PathBuf,
    process::{Command, Stdio},
    sync::Arc,
};

use serde_json::json;
use tempfile::TempDir;

use super::Gateway;
use crate::{Mock, within};

/// The keys of three users. Alice is in the group `eng`.
pub const ALICE: &str = "alice-key-0123456789abcdef0123456789";
pub const BOB: &str = "bob-key-0123456789abcdef0123456789ab";
pub const ADMIN: &str = "admin-key-0123456789abcdef0123456789";

const CONFIG: &str = "gateway.toml";

/// Clones share the folder, and so the state.
#[derive(Clone)]
pub struct Setup {
    folder: Arc<TempDir>,
    settings: Vec<String>,
    tables: Vec<String>,
    keys: bool,
    whole_config: Option<String>,
    env: BTreeMap<String, OsString>,
    wrapper: Vec<String>,
}

/// How a command ended.
#[derive(Debug)]
pub struct Output {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Default for Setup {
    fn default() -> Self {
        Self::new()
    }
}

impl Setup {
    pub fn new() -> Self {
        let folder = Arc::new(TempDir::new().expect("a temporary folder"));
        let inherited = ["PATH", "LLVM_PROFILE_FILE", "RUST_BACKTRACE"];
        let env =
            inherited.into_iter().filter_map(|name| Some((name.into(), std::env::var_os(name)?)));
        let (settings, tables, wrapper) = Default::default();
        let setup = Self {
            folder,
            settings,
            tables,
            keys: true,
            whole_config: None,
            env: env.collect(),
            wrapper,
        };
        let home = setup.path("home");
        fs::create_dir(&home).expect("a home folder");
        setup.env("HOME", home)
    }

    /// Adds top-level lines, such as `max_message = "1MiB"`.
    pub fn setting(mut self, toml: &str) -> Self {
        self.settings.push(toml.into());
        self
    }

    /// Adds tables, with their headers.
    pub fn table(mut self, toml: &str) -> Self {
        self.tables.push(toml.into());
        self
    }

    pub fn server(self, name: &str, mock: &Mock) -> Self {
        self.server_with(name, mock, "")
    }

    pub fn server_with(self, name: &str, mock: &Mock, settings: &str) -> Self {
        self.table(&format!("[servers.{}]\n{}\n{settings}", json!(name), mock.toml()))
    }

    pub fn servers(self, mocks: &[(String, Mock)], settings: &str) -> Self {
        mocks.iter().fold(self, |setup, (name, mock)| setup.server_with(name, mock, settings))
    }

    pub fn without_keys(self) -> Self {
        Self { keys: false, ..self }
    }

    /// Uses exactly this text as the config.
    pub fn config(self, toml: &str) -> Self {
        Self { whole_config: Some(toml.into()), ..self }
    }

    /// The gateway inherits next to nothing from the test's environment.
    pub fn env(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.env.insert(name.into(), value.into());
        self
    }

    /// Runs the gateway through this command, such as `setsid`.
    pub fn under(self, wrapper: &[&str]) -> Self {
        Self { wrapper: wrapper.iter().map(|word| word.to_string()).collect(), ..self }
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    /// Writes a file beside the config, and returns its path.
    pub fn write(&self, relative: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().expect("a folder")).expect("a writable folder");
        fs::write(&path, contents).expect("a writable file");
        path
    }

    /// Writes `gateway.toml`. Starting does so too.
    pub fn save(&self) -> PathBuf {
        self.write(CONFIG, self.text())
    }

    /// What [`save`](Self::save) writes.
    pub fn text(&self) -> String {
        self.whole_config.clone().unwrap_or_else(|| self.render())
    }

    fn render(&self) -> String {
        let mut parts = vec!["listen = \"127.0.0.1:0\"\nstate_dir = \"state\"".to_owned()];
        parts.extend(self.settings.iter().cloned());
        let users = [
            ("alice", ALICE, "groups = [\"eng\"]"),
            ("bob", BOB, ""),
            ("admin", ADMIN, "admin = true"),
        ];
        for (user, key, more) in users.into_iter().filter(|_| self.keys) {
            parts.push(format!("[[keys]]\nuser = \"{user}\"\nkey = \"{key}\"\n{more}"));
        }
        parts.extend(self.tables.iter().cloned());
        parts.join("\n") + "\n"
    }

    /// The gateway's binary, in this folder and environment.
    pub fn command(&self, args: &[&str]) -> Command {
        let words = [&self.wrapper[..], &[crate::binary("gateway-under-test")]].concat();
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]);
        command.args(args).current_dir(self.folder.path()).env_clear().envs(&self.env);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Runs a command to its end, with the config as it is on disk.
    pub async fn run(&self, args: &[&str]) -> Output {
        let mut command = tokio::process::Command::from(self.command(args));
        let what = format!("`trunkline {}` to end", args.join(" "));
        let output = within(&what, command.kill_on_drop(true).output()).await.expect("a process");
        let text = |bytes| String::from_utf8(bytes).expect("UTF-8 output");
        Output {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    /// Serves, and returns once the port is open.
    pub async fn launch(&self) -> Gateway {
        self.save();
        Gateway::spawn(self.clone(), &["serve", "--config", CONFIG]).await
    }

    /// Serves, and returns once `/ready` says so.
    pub async fn start(&self) -> Gateway {
        let gateway = self.launch().await;
        gateway.ready().await;
        gateway
    }

    /// Expects `serve` to refuse, and returns what it said.
    pub async fn refusal(&self) -> String {
        self.save();
        let output = self.run(&["serve", "--config", CONFIG]).await;
        assert!(output.code.is_some_and(|code| code != 0 && code != 101), "{output:?}");
        output.stderr
    }
}
