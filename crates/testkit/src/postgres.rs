//! A PostgreSQL server of a test's own, on a Unix socket.

use std::{
    fs,
    os::unix::{fs::chown, process::CommandExt},
    path::PathBuf,
    process::Command,
};

use tempfile::TempDir;

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

/// Dropping it stops the server.
pub struct Postgres {
    folder: TempDir,
}

impl Postgres {
    pub fn start() -> Self {
        let postgres = Self { folder: TempDir::new().expect("a temporary folder") };
        if rustix::process::geteuid().is_root() {
            chown(postgres.folder.path(), Some(NOBODY), Some(NOBODY)).expect("our own folder");
        }
        let options = "--no-sync --auth=trust --username=trunkline --encoding=UTF8 --no-locale";
        postgres.run("initdb", &options.split(' ').collect::<Vec<_>>());
        postgres.resume();
        postgres
    }

    pub fn url(&self) -> String {
        format!("postgres://trunkline@localhost/postgres?host={}", self.folder.path().display())
    }

    /// The settings that make a gateway a replica on this database.
    pub fn toml(&self) -> String {
        format!("database = {:?}\nsecret = \"the secret that the replicas share\"", self.url())
    }

    /// Ends every connection, and keeps the data.
    pub fn stop(&self) {
        self.run("pg_ctl", &["stop", "--mode=fast"]);
    }

    pub fn resume(&self) {
        let options = format!("-h '' -k {} -F -B 16MB", self.folder.path().display());
        self.run("pg_ctl", &["start", "--log=log", "--options", &options]);
    }

    fn run(&self, program: &str, args: &[&str]) {
        let output = self.command(program).args(args).output();
        let output =
            output.unwrap_or_else(|why| panic!("the tests need PostgreSQL's {program}: {why}"));
        let log = fs::read_to_string(self.folder.path().join("log")).unwrap_or_default();
        assert!(output.status.success(), "{}\n{log}", String::from_utf8_lossy(&output.stderr));
    }

    fn command(&self, program: &str) -> Command {
        // Debian keeps the server's programs off the `PATH`.
        let releases = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
        let installed =
            releases.map(|it| it.path().join("bin").join(program)).filter(|it| it.exists());
        let mut command = Command::new(installed.max().unwrap_or_else(|| PathBuf::from(program)));
        command.current_dir(self.folder.path()).env("PGDATA", "data").env("LC_ALL", "C");
        if rustix::process::geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.command("pg_ctl").args(["stop", "--mode=immediate"]).output().ok();
    }
}
