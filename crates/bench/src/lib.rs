//! The benchmark: what a checked reply costs the gateway, beside what it costs nginx to relay the
//! same bytes without reading them. `docs/performance.md` has the method. Beside it are the
//! measures of growth (`scale`), of waits (`waits`, `trail`) and of tool search (`search`), and the
//! soak test (`soak`).
#![cfg(target_os = "linux")]

mod cli;
mod load;
mod machine;
mod measure;
mod report;
mod scale;
mod search;
mod server;
mod soak;
mod subjects;
mod trail;
mod waits;
mod workloads;

use std::process::ExitCode;

use clap::Parser;

/// Every failure here ends the run and is only ever printed.
type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// The load and the servers share a core, and must keep up with nginx.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

pub fn main() -> ExitCode {
    match cli::Cli::parse().run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}
