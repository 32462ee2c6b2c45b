//! `trunkline servers`: shows and steers the servers of a running gateway.

mod approve;
mod show;
mod steer;

use admin::types::{
    Empty,
    servers::{Logs, Restart},
    status::{Server, Status},
};
use http::Method;

use self::steer::{Switch, Target};
use crate::{
    error::Error,
    process,
    remote::{Api, Remote},
    terminal::{self, Format},
};

#[derive(clap::Args)]
#[command(
    mut_arg("url", |arg| arg.global(true)),
    mut_arg("key", |arg| arg.global(true)),
    mut_arg("json", |arg| arg.global(true))
)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// Show this server in full
    name: Option<String>,
    /// Keep printing as things change
    #[arg(long, short)]
    follow: bool,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    remote: Remote,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Restart a server, once its calls in flight have finished
    Restart(Target),
    /// Switch a server on, for everyone unless a scope is given
    Enable(Switch),
    /// Switch a server off, for everyone unless a scope is given
    Disable(Switch),
    /// Show what a workspace's server would run, and let it
    Approve(approve::Args),
    /// Print what a server's processes wrote to stderr lately
    Logs { name: String },
    /// Read the config again
    Reload,
}

pub fn run(Args { action, name, follow, format, remote }: Args) -> Result<(), Error> {
    if action.is_some() && (follow || name.is_some()) {
        return Err(Error::Usage(
            "an action takes no --follow, and the name comes after it".into(),
        ));
    }
    process::block_on(async {
        let api = remote.api()?;
        match (action, name) {
            (None, name) if follow => show::follow(&api, name.as_deref(), format).await,
            (None, Some(name)) => show::one(&fetch(&api, &name).await?, format),
            (None, None) => show::all(&api.get(&api.url(&["api", "servers"])).await?, format),
            (Some(Action::Restart(target)), _) => {
                target.start(api, "restart", &Restart { wait: target.waits() }, format).await
            }
            (Some(Action::Enable(switch)), _) => switch.run(api, true, format).await,
            (Some(Action::Disable(switch)), _) => switch.run(api, false, format).await,
            (Some(Action::Approve(args)), _) => approve::run(api, args, format).await,
            (Some(Action::Logs { name }), _) => logs(&api, &name, format).await,
            (Some(Action::Reload), _) => {
                let url = api.url(&["api", "reload"]);
                show::all(&api.send::<Status>(Method::POST, &url, &Empty {}).await?, format)
            }
        }
    })
}

async fn fetch(api: &Api, name: &str) -> Result<Server, Error> {
    Ok(api.get(&api.url(&["api", "servers", name])).await?)
}

async fn logs(api: &Api, name: &str, format: Format) -> Result<(), Error> {
    let logs: Logs = api.get(&api.url(&["api", "servers", name, "logs"])).await?;
    if format.json {
        terminal::json(&logs)
    } else if logs.stderr.is_empty() {
        terminal::note(&format!("{name} has written nothing to stderr."));
        Ok(())
    } else {
        terminal::print(&logs.stderr)
    }
}
