//! Trunkline with default settings, the key check on, 100 rules, and only the workload's servers.

use std::{fmt::Write, fs, path::Path, process::Command};

use serde_json::json;

use super::{Started, free_address};
use crate::{
    Result,
    load::Target,
    machine::Cores,
    workloads::{Transport, Workload},
};

/// Takes the key of `server`, so that its requests differ from nginx's in nothing but names.
pub async fn start(
    binary: &Path,
    extra_config: &str,
    workload: &Workload,
    server: &Target,
    cores: Cores,
) -> Result<Started> {
    let address = free_address()?;
    // A JSON string or array is TOML too.
    let key = json!(server.key);
    let reach = match workload.transport {
        Transport::Http => format!("url = \"http://{}{}\"", server.address, server.path),
        Transport::Stdio => format!(
            "command = {}\nargs = {}",
            serde_json::to_string(&std::env::current_exe()?)?,
            json!(["stdio-server", workload.profile.name, "--core", cores.load.to_string()]),
        ),
    };
    let mut config = format!(
        "listen = \"{address}\"\nstate_dir = \"state\"\n\
         [[keys]]\nuser = \"bench\"\nkey = {key}\n\
         [servers.bench]\n{reach}\n"
    );
    for n in 2..=workload.servers() {
        writeln!(config, "[servers.bench{n}]\n{reach}")?;
    }
    config.push_str(extra_config);
    config.push('\n');
    config.push_str(&super::rules::toml(workload.has_condition)?);

    let folder = tempfile::tempdir()?;
    let file = folder.path().join("gateway.toml");
    fs::write(&file, config)?;
    let mut command = Command::new(binary);
    // Nothing in this shell may change a setting, or send the load through a proxy.
    command.args(["serve", "--config"]).arg(file).env_clear();
    let target = Target { address, path: "/mcp".parse()?, ..server.clone() };
    Started::spawn(&mut command, cores.subject, folder, target).await
}
