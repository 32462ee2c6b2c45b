//! One file for each subcommand.

mod accounts;
mod approvals;
mod audit;
mod bridge;
mod call;
mod check;
mod completions;
mod connect;
mod demo_server;
mod health;
mod import;
mod keys;
mod pins;
mod policy;
mod serve;
mod servers;
mod state;
mod tools;

use std::path::PathBuf;

use config::Config;

use crate::error::Error;

const DEFAULT_CONFIG: &str = "gateway.toml";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run the gateway
    Serve(serve::Args),
    /// Validate the config, connect to each server, and say what is wrong
    Check(check::Args),
    /// Ask what the rules say
    #[command(subcommand)]
    Policy(policy::Action),
    /// Print the set-up for an AI app
    Connect(connect::Args),
    /// List the tools of the gateway, or of any MCP server
    Tools(tools::Args),
    /// Call a tool
    Call(call::Args),
    /// Exit with 0 if the gateway is ready
    Health(health::Args),
    /// Serve the gateway over stdio, for apps that only start commands
    Bridge(bridge::Args),
    /// Print a shell's completion script
    Completions(completions::Args),
    /// Copy the servers in AI apps' config files into gateway.toml
    Import(import::Args),
    /// Show and steer the servers of a running gateway
    Servers(servers::Args),
    /// Show and decide the calls that wait for approval
    Approvals(approvals::Args),
    /// Review and accept the tool definitions that have changed
    Pins(pins::Args),
    /// List, mint and revoke keys
    Keys(keys::Args),
    /// Show and remove your own accounts on servers
    Accounts(accounts::Args),
    /// Search, follow and export the audit trail
    Audit(audit::Args),
    /// Back up the SQLite database, or move it to PostgreSQL
    #[command(subcommand)]
    State(state::Action),
    /// Run one of the servers of `serve --demo`, over stdio
    #[command(hide = true)]
    DemoServer(demo_server::Args),
}

impl Command {
    pub fn run(self) -> Result<(), Error> {
        match self {
            Self::Serve(args) => serve::run(args),
            Self::Check(args) => check::run(args),
            Self::Policy(action) => policy::run(action),
            Self::Connect(args) => connect::run(args),
            Self::Tools(args) => tools::run(args),
            Self::Call(args) => call::run(args),
            Self::Health(args) => health::run(args),
            Self::Bridge(args) => bridge::run(args),
            Self::Completions(args) => completions::run(args),
            Self::Import(args) => import::run(args),
            Self::Servers(args) => servers::run(args),
            Self::Approvals(args) => approvals::run(args),
            Self::Pins(args) => pins::run(args),
            Self::Keys(args) => keys::run(args),
            Self::Accounts(args) => accounts::run(args),
            Self::Audit(args) => audit::run(args),
            Self::State(action) => state::run(action),
            Self::DemoServer(args) => demo_server::run(args),
        }
    }
}

/// The file that `--config` names, or the one in this folder.
fn load_config(path: Option<PathBuf>) -> Result<Config, Error> {
    if path.is_none() && matches!(std::fs::exists(DEFAULT_CONFIG), Ok(false)) {
        return Err(Error::NoConfig);
    }
    Ok(Config::load(&path.unwrap_or_else(|| DEFAULT_CONFIG.into()))?)
}
