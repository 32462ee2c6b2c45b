//! The `trunkline` command: its subcommands, and the wiring of the other crates.
//!
//! It is a library so that the tests run the very same program.

// Proving that a connection's future is `Send` descends the whole road of a call.
#![recursion_limit = "256"]

mod bridge;
mod client;
mod collector;
mod commands;
mod demo;
pub mod error;
mod listener;
mod memory;
mod process;
mod reload;
pub mod remote;
mod state;
pub mod terminal;
mod trial;

use std::process::ExitCode;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// An MCP gateway: many servers behind one endpoint.
#[derive(Parser)]
#[command(name = "trunkline", version)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

pub fn main() -> ExitCode {
    if let Some(code) = servers::run_if_keeper() {
        return code;
    }
    match Cli::parse().command.run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => error.report(),
    }
}
