//! `trunkline approvals`: shows and decides the calls that wait for approval.

use admin::types::{
    Empty,
    approvals::{Approval, Approvals, Deny},
};
use http::Method;
use serde::Serialize;

use crate::{
    error::Error,
    process,
    remote::{Api, Remote},
    terminal::{self, Format, escape},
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
    /// Keep printing calls as they come and go
    #[arg(long, short, global = true)]
    follow: bool,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    remote: Remote,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the waiting calls (the default)
    List,
    /// Show a call with all its arguments
    Show { id: String },
    /// Let a call run
    Approve { id: String },
    /// Refuse a call
    Deny {
        id: String,
        /// What the caller is told
        #[arg(long, short)]
        reason: Option<String>,
    },
}

pub fn run(Args { action, follow, format, remote }: Args) -> Result<(), Error> {
    process::block_on(async {
        let api = remote.api()?;
        match action.unwrap_or(Action::List) {
            Action::List if follow => watch(&api, format).await,
            _ if follow => Err(Error::Usage("only the list takes --follow".into())),
            Action::List => list(&api.get(&api.url(&["api", "approvals"])).await?, format),
            Action::Show { id } => {
                show(&api.get(&api.url(&["api", "approvals", &id])).await?, format)
            }
            Action::Approve { id } => {
                decide(&api, &id, ("approve", "Approved"), &Empty {}, format).await
            }
            Action::Deny { id, reason } => {
                decide(&api, &id, ("deny", "Denied"), &Deny { reason }, format).await
            }
        }
    })
}

fn target(call: &Approval) -> String {
    match &call.name {
        Some(name) if call.method == wire::method::CALL_TOOL => format!("{}/{name}", call.server),
        Some(name) => format!("{}/{name} ({})", call.server, call.method),
        None => format!("{} ({})", call.server, call.method),
    }
}

fn deciders(call: &Approval) -> String {
    call.approvers.as_ref().map_or("the caller or an admin".into(), |names| names.join(", "))
}

fn summary(call: &Approval) -> String {
    escape(&format!("{}: {} calls {}", call.id, call.user, target(call)))
}

fn list(queue: &Approvals, format: Format) -> Result<(), Error> {
    if format.json {
        return terminal::json(queue);
    }
    if queue.approvals.is_empty() {
        terminal::note("No call is waiting for approval.");
        return Ok(());
    }
    let row = |call: &Approval| {
        [call.id.clone(), call.user.clone(), target(call), deciders(call), call.expires_at.clone()]
    };
    terminal::table(
        ["ID", "USER", "CALL", "APPROVERS", "EXPIRES"],
        queue.approvals.iter().map(row),
    )?;
    terminal::note("See a call's arguments with `trunkline approvals show ID`.");
    Ok(())
}

fn show(call: &Approval, format: Format) -> Result<(), Error> {
    if format.json {
        return terminal::json(call);
    }
    let mut lines = vec![summary(call)];
    lines.push(format!("Rule: {}", call.rule.as_deref().unwrap_or("the default policy")));
    lines.extend(call.message.iter().map(|message| format!("Message: {message}")));
    lines.push(format!("Approvers: {}", deciders(call)));
    lines.push(format!("Expires: {}", call.expires_at));
    lines.extend(call.arguments.iter().map(|arguments| format!("Arguments: {arguments}")));
    terminal::print(&lines.join("\n"))
}

async fn decide(
    api: &Api,
    id: &str,
    (action, done): (&str, &str),
    body: &impl Serialize,
    format: Format,
) -> Result<(), Error> {
    let url = api.url(&["api", "approvals", id, action]);
    let call: Approval = api.send(Method::POST, &url, body).await?;
    if format.json {
        return terminal::json(&call);
    }
    terminal::print(&format!("{done} {}", summary(&call)))
}

async fn watch(api: &Api, format: Format) -> Result<(), Error> {
    let mut events = api.events(&api.url(&["api", "events", "approvals"])).await?;
    let mut before = Approvals::default();
    while let Some(now) = events.next::<Approvals>().await? {
        if format.json {
            terminal::json(&now)?;
            continue;
        }
        for (label, these, others) in [("Ended", &before, &now), ("Waiting", &now, &before)] {
            for call in these.approvals.iter().filter(|call| !others.approvals.contains(call)) {
                terminal::print(&format!("{label} {}", summary(call)))?;
            }
        }
        before = now;
    }
    terminal::note("error: the gateway has stopped, or the key is no longer valid");
    Err(Error::Reported)
}
