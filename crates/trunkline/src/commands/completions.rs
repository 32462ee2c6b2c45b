use clap::CommandFactory;

use crate::{Cli, error::Error, terminal};

#[derive(clap::Args)]
pub struct Args {
    shell: clap_complete::Shell,
}

pub fn run(args: Args) -> Result<(), Error> {
    // Not straight to stdout, where a closed pipe would make it panic.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "trunkline", &mut script);
    terminal::raw(&script)
}
