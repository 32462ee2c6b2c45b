//! `trunkline accounts`: shows and removes the caller's own accounts on servers.

use admin::types::{
    Empty,
    accounts::{Account, Accounts},
};
use http::Method;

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
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    remote: Remote,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Remove your credentials for a server, and end your connection to it
    Disconnect { server: String },
}

pub fn run(Args { action, format, remote }: Args) -> Result<(), Error> {
    process::block_on(async {
        let api = remote.api()?;
        match action {
            Some(Action::Disconnect { server }) => disconnect(&api, &server, format).await,
            None => list(&api, format).await,
        }
    })
}

async fn list(api: &Api, format: Format) -> Result<(), Error> {
    let listed: Accounts = api.get(&api.url(&["api", "accounts"])).await?;
    if format.json {
        return terminal::json(&listed);
    }
    if listed.accounts.is_empty() {
        return terminal::print("None of the servers that you can use needs an account.");
    }
    let row = |account: &Account| {
        let state =
            format!("{}{}", account.state.label(), if account.shared { " (shared)" } else { "" });
        [account.server.clone(), state, account.link.clone()]
    };
    terminal::table(["SERVER", "STATE", "LINK"], listed.accounts.iter().map(row))?;
    let mut problems = listed.accounts.iter().filter_map(|account| account.problem.as_deref());
    problems.try_for_each(|problem| terminal::print(&terminal::escape(problem)))
}

async fn disconnect(api: &Api, server: &str, format: Format) -> Result<(), Error> {
    let url = api.url(&["api", "accounts", server, "disconnect"]);
    let account: Account = api.send(Method::POST, &url, &Empty {}).await?;
    if format.json {
        return terminal::json(&account);
    }
    terminal::print(&terminal::escape(&format!("Disconnected from {}.", account.server)))
}
