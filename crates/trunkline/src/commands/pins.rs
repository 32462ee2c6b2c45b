//! `trunkline pins`: reads and accepts the definitions that are withheld.

use admin::types::pins::{Accept, Accepted, Change, Pins, ServerPins};
use http::Method;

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
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    remote: Remote,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List what is withheld (the default)
    List,
    /// Show how a server's definitions differ from their pins
    Diff(Choice),
    /// Show a server's changes, and serve them from now on
    Accept {
        #[command(flatten)]
        choice: Choice,
        /// Accept what `diff` showed under this digest, and nothing else
        #[arg(long, conflicts_with_all = ["tool", "instructions"])]
        digest: Option<String>,
        /// Accept without asking
        #[arg(long, short)]
        yes: bool,
    },
}

#[derive(clap::Args)]
struct Choice {
    server: String,
    /// Only this tool, by the server's own name for it
    tool: Option<String>,
    /// Only the server's instructions
    #[arg(long, conflicts_with = "tool")]
    instructions: bool,
}

pub fn run(Args { action, format, remote }: Args) -> Result<(), Error> {
    process::block_on(async {
        let api = remote.api()?;
        match action.unwrap_or(Action::List) {
            Action::List => list(&api.get(&api.url(&["api", "pins"])).await?, format),
            Action::Diff(choice) if format.json => terminal::json(&choice.fetch(&api).await?),
            Action::Diff(choice) => terminal::print(&choice.describe(&choice.fetch(&api).await?)),
            Action::Accept { choice, digest, yes } => {
                let digest = match digest {
                    Some(digest) => digest,
                    None => choice.agree(&api, yes).await?,
                };
                accept(&api, &choice.server, digest, format).await
            }
        }
    })
}

impl Choice {
    fn is_all(&self) -> bool {
        self.tool.is_none() && !self.instructions
    }

    async fn fetch(&self, api: &Api) -> Result<ServerPins, Error> {
        let mut pins: ServerPins = api.get(&api.url(&["api", "pins", &self.server])).await?;
        pins.changes.retain(|change| self.is_all() || change.tool == self.tool);
        // The digest of all must not come with the diffs of some.
        if !self.is_all() {
            pins.digest = if let [only] = &pins.changes[..] { &only.digest } else { "" }.into();
        }
        Ok(pins)
    }

    fn describe(&self, pins: &ServerPins) -> String {
        let server = escape(&pins.server);
        if pins.changes.is_empty() {
            let what = if self.is_all() { "Nothing" } else { "No such definition" };
            return format!("{what} of {server} is withheld.");
        }
        let section = |change: &Change| {
            let heading = format!("{}: {}, for {}", subject(change), reason(change), users(change));
            let (heading, diff) = (escape(&heading), change.diff.join("\n"));
            format!("{server}, {heading}\ndigest {}\n{diff}", change.digest)
        };
        let mut sections: Vec<_> = pins.changes.iter().map(section).collect();
        if self.is_all() && sections.len() > 1 {
            sections.push(format!("All {} have the digest {}", sections.len(), pins.digest));
        }
        sections.join("\n\n")
    }

    /// Returns the digest of what was shown and agreed to.
    async fn agree(&self, api: &Api, yes: bool) -> Result<String, Error> {
        let pins = self.fetch(api).await?;
        // Beside the question, wherever stdout leads.
        terminal::note(&self.describe(&pins));
        if pins.changes.is_empty() {
            return Err(Error::Reported);
        }
        if pins.digest.is_empty() {
            return Err(Error::Usage("it has several versions; name one with --digest".into()));
        }
        if !yes && !terminal::confirm("Accept")? {
            terminal::note("Not accepted.");
            return Err(Error::Reported);
        }
        Ok(pins.digest)
    }
}

async fn accept(api: &Api, server: &str, digest: String, format: Format) -> Result<(), Error> {
    let url = api.url(&["api", "pins", server, "accept"]);
    let answer: Accepted = api.send(Method::POST, &url, &Accept { digest }).await?;
    if format.json {
        return terminal::json(&answer);
    }
    let line = |change| escape(&format!("{server}: accepted {}", subject(change)));
    answer.accepted.iter().try_for_each(|change| terminal::print(&line(change)))
}

fn list(pins: &Pins, format: Format) -> Result<(), Error> {
    if format.json {
        return terminal::json(pins);
    }
    let row = |pins: &ServerPins, change: &Change| {
        [pins.server.clone(), subject(change), reason(change), users(change)]
    };
    let rows = pins.servers.iter().flat_map(|it| it.changes.iter().map(|change| row(it, change)));
    let rows: Vec<_> = rows.collect();
    if rows.is_empty() {
        let pinned = pins.servers.iter().filter(|server| server.mode != "off").count();
        let all = pins.servers.len();
        return terminal::print(&format!(
            "Nothing is withheld. Servers pinned: {pinned} of {all}."
        ));
    }
    terminal::table(["SERVER", "WITHHELD", "WHY", "FROM"], rows)?;
    terminal::note("Read them with `trunkline pins diff SERVER`.");
    Ok(())
}

pub fn subject(change: &Change) -> String {
    change.tool.as_ref().map_or("instructions".into(), |tool| format!("tool {tool:?}"))
}

fn reason(change: &Change) -> String {
    change.reason.replace('_', " ")
}

fn users(change: &Change) -> String {
    if change.users.is_empty() { "everyone".into() } else { change.users.join(", ") }
}
