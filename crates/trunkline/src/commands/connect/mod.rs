mod names;

use std::time::Duration;

use admin::apps::{ALIAS, App};

use crate::{
    client::{self, Target},
    error::Error,
    process,
    remote::Endpoint,
    terminal,
};

const LIST_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub struct Args {
    /// The AI app to set up
    client: App,
    #[command(flatten)]
    endpoint: Endpoint,
}

/// Only the config goes to stdout, so that it can be redirected into a file.
pub fn run(Args { client: app, endpoint }: Args) -> Result<(), Error> {
    let remote = endpoint.remote()?;
    let program = std::env::current_exe().map_err(Error::io("find this program"))?;
    let setup = app.by_key(&remote.mcp_url()?, &program.to_string_lossy());
    terminal::note(&format!("{}\n", setup.before));
    terminal::print(&setup.config)?;
    terminal::note(&format!("\n{}", setup.after));

    let target = Target::gateway(remote, LIST_TIMEOUT);
    let checked = process::block_on(client::with_session(&target, async |session| {
        let names: Vec<_> = session.tools().iter().filter_map(|tool| tool.str("name")).collect();
        for warning in names::warnings(app, &names) {
            terminal::note(&format!("\nwarning: {warning}"));
        }
        Ok(())
    }));
    match checked {
        Err(Error::Mcp(cause)) => {
            terminal::note(&format!("\nwarning: the tools' names were not checked. {cause}"));
            Ok(())
        }
        other => other,
    }
}
