//! One file for each subcommand.

mod demo_server;
mod serve;

use crate::error::Error;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run the gateway
    Serve(serve::Args),
    /// Run one of the servers of `serve --demo`, over stdio
    #[command(hide = true)]
    DemoServer(demo_server::Args),
}

impl Command {
    pub fn run(self) -> Result<(), Error> {
        match self {
            Self::Serve(args) => serve::run(args),
            Self::DemoServer(args) => demo_server::run(args),
        }
    }
}
