//! Letting a workspace's server run.

use std::io::{self, IsTerminal, Write};

use admin::types::servers::Approve;
use gateway::ControlError;

use super::{fetch, show, steer::Target};
use crate::{
    error::Error,
    remote::Api,
    terminal::{self, Format, escape},
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// Approve without asking
    #[arg(long, short)]
    yes: bool,
}

pub async fn run(api: Api, Args { target, yes }: Args, format: Format) -> Result<(), Error> {
    let server = fetch(&api, &target.name).await?;
    let details =
        server.details.ok_or_else(|| Error::Usage("only an admin may approve a server".into()))?;
    let Some(workspace) = details.workspace else {
        return Err(Error::Usage(ControlError::NeedsNoApproval(server.name).to_string()));
    };
    let (name, source) = (escape(&server.name), escape(&details.source));
    let preview = format!("{name}, from {source}, would run:\n{}", show::preview(&workspace));
    // Beside the question, wherever stdout leads.
    terminal::note(&preview);
    if !yes && !confirm()? {
        terminal::note("Not approved.");
        return Err(Error::Reported);
    }
    let body = Approve { digest: workspace.digest, wait: target.waits() };
    target.start(api, "approve", &body, format).await
}

fn confirm() -> Result<bool, Error> {
    if !io::stdin().is_terminal() || !io::stderr().is_terminal() {
        return Err(Error::Usage("there is no terminal to ask on; approve with --yes".into()));
    }
    let mut answer = String::new();
    write!(io::stderr(), "Approve? [y/N] ")
        .and_then(|()| io::stdin().read_line(&mut answer))
        .map_err(Error::io("ask"))?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
