use std::io;

use rmcp::{ServerHandler, ServiceExt, transport::stdio};

use crate::{
    demo::{Notes, Units},
    error::Error,
    process,
};

#[derive(clap::Args)]
pub struct Args {
    name: Name,
}

#[derive(Clone, clap::ValueEnum)]
enum Name {
    Notes,
    Units,
}

pub fn run(args: Args) -> Result<(), Error> {
    process::block_on(async {
        let served = match args.name {
            Name::Notes => serve(Notes::default()).await,
            Name::Units => serve(Units).await,
        };
        served.map_err(Error::io("serve over stdio"))
    })
}

async fn serve(server: impl ServerHandler) -> io::Result<()> {
    server.serve(stdio()).await.map_err(io::Error::other)?.waiting().await?;
    Ok(())
}
