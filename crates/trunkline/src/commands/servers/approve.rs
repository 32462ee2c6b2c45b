//! Letting a workspace's server run.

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
    if !yes && !terminal::confirm("Approve")? {
        terminal::note("Not approved.");
        return Err(Error::Reported);
    }
    let body = Approve { digest: workspace.digest, wait: target.waits() };
    target.start(api, "approve", &body, format).await
}
