use crate::{bridge, error::Error, process, remote::Remote};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    remote: Remote,
}

pub fn run(args: Args) -> Result<(), Error> {
    process::block_on(bridge::serve(&args.remote))
}
