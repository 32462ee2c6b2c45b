use crate::{bridge, error::Error, process, remote::Endpoint};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    endpoint: Endpoint,
}

pub fn run(args: Args) -> Result<(), Error> {
    process::block_on(bridge::serve(&args.endpoint.remote()?))
}
