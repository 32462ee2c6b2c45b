//! Trunkline with default settings, the key check on, 100 rules, and only the workload's servers.

use std::{
    fmt::Write,
    fs,
    net::SocketAddr,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{POLL, Started, free_address};
use crate::{
    Result,
    load::{Target, Tls},
    machine::Cores,
    workloads::{Transport, Twist, Workload},
};

/// A secret and a pattern, neither of which occurs in any result.
const MASK: &str = r"headers.authorization = 'Bearer a-token-that-no-result-holds'
mask = true
mask_patterns = ['\b\d{4}(-\d{4}){3}\b']
";
const LIMIT: &str = "[[policy.limits]]\nrate = '10000000/min'\nconcurrent = 1000\n";

/// Takes the key of `server`, so that its requests differ from nginx's in nothing but names.
/// `settings` go before the config's tables, and `extra_config` after them.
pub async fn start(
    binary: &Path,
    settings: &str,
    extra_config: &str,
    workload: &Workload,
    server: &Target,
    cores: Cores,
) -> Result<Started> {
    let reach = match workload.transport {
        Transport::Http => format!("url = \"http://{}{}\"", server.address, server.path),
        Transport::Stdio => this_program(&[
            "stdio-server",
            workload.profile.name,
            "--core",
            &cores.load.to_string(),
        ])?,
    };
    let (mut config, mut target) = (format!("{settings}\n"), fresh_target(server.key.clone())?);
    for user in 0..workload.users() {
        let key = json!(server.of_user(user).key);
        writeln!(config, "[[keys]]\nuser = \"bench{user}\"\nkey = {key}")?;
    }
    writeln!(config, "[servers.bench]\n{reach}")?;
    match workload.twist {
        Some(Twist::Masked) => config.push_str(MASK),
        Some(Twist::Limited) => config.push_str(LIMIT),
        Some(Twist::Tls) => {
            let pem = json!(target.tls.insert(Tls::issue()?).pem);
            writeln!(config, "[tls]\ncertificate = {pem}\nkey = {pem}")?;
        }
        _ => {}
    }
    for n in 2..=workload.servers() {
        writeln!(config, "[servers.bench{n}]\n{reach}")?;
    }
    if workload.uses_search() {
        config.push_str(&search_tables(&json!(false)));
    }
    writeln!(config, "{extra_config}\n{}", super::rules::toml(workload.has(Twist::Condition))?)?;
    let cores = if workload.has(Twist::Threads) { &cores.both()[..] } else { &[cores.subject] };
    launch_at(binary, &config, target, cores).await
}

/// A search profile at `/mcp/lean`.
pub fn search_tables(model: &Value) -> String {
    format!("[search]\nmodel = {model}\n[profiles.lean]\nmode = 'search'\n")
}

/// The settings of a server that is this program, run with these arguments.
pub fn this_program(args: &[&str]) -> Result<String> {
    // A JSON string or array is TOML too.
    let command = serde_json::to_string(&std::env::current_exe()?)?;
    Ok(format!("command = {command}\nargs = {}", json!(args)))
}

/// `tables` is the config, but for where the gateway listens and keeps its state.
pub async fn launch(
    binary: &Path,
    tables: &str,
    key: Option<String>,
    core: Option<usize>,
) -> Result<Started> {
    launch_at(binary, tables, fresh_target(key)?, core.as_slice()).await
}

pub fn fresh_target(key: Option<String>) -> Result<Target> {
    Ok(Target { address: free_address()?, path: "/mcp".parse()?, key, tls: None })
}

pub async fn launch_at(
    binary: &Path,
    tables: &str,
    target: Target,
    cores: &[usize],
) -> Result<Started> {
    launch_in(tempfile::tempdir()?, binary, tables, target, cores).await
}

/// The gateway keeps its state in `state` within the folder.
pub async fn launch_in(
    folder: TempDir,
    binary: &Path,
    tables: &str,
    target: Target,
    cores: &[usize],
) -> Result<Started> {
    let file = write_config(folder.path(), target.address, tables)?;
    let mut command = Command::new(binary);
    // Nothing in this shell may change a setting, or send the load through a proxy.
    command.args(["serve", "--config"]).arg(file).env_clear();
    Started::spawn(&mut command, cores, folder, target).await
}

pub async fn ready(gateway: &Target) {
    while !gateway.is_ready().await {
        tokio::time::sleep(POLL).await;
    }
}

/// Replaces the config of a gateway that was launched with an admin's key, and puts it in force.
pub async fn reload(gateway: &Started, tables: &str) -> Result<()> {
    let target = &gateway.subject.target;
    write_config(gateway.folder.path(), target.address, tables)?;
    target.post("/api/reload", &json!({})).await.map(drop)
}

fn write_config(folder: &Path, address: SocketAddr, tables: &str) -> Result<PathBuf> {
    let (draft, file) = (folder.join("gateway.toml.new"), folder.join("gateway.toml"));
    fs::write(&draft, format!("listen = \"{address}\"\nstate_dir = \"state\"\n{tables}"))?;
    fs::rename(draft, &file)?;
    Ok(file)
}
