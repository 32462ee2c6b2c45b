//! `trunkline keys`: lists, mints and revokes the keys of a running gateway.

use admin::types::{
    Empty,
    keys::{Key, KeyState, Keys, Minted, NewKey},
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
    /// Mint a key, and print it once
    Add(Add),
    /// List everyone's keys if you are an admin, or else your own (the default)
    List,
    /// Revoke a key, and end its streams and calls
    Revoke {
        /// As `keys list` shows it
        id: String,
    },
}

#[derive(clap::Args)]
struct Add {
    /// Whose key it is [default: yours]
    user: Option<String>,
    /// The groups that its holder belongs to
    #[arg(long, alias = "group", value_name = "NAME,...", value_delimiter = ',')]
    groups: Option<Vec<String>>,
    /// Let it administer the gateway
    #[arg(long)]
    admin: bool,
    /// Confine it to these profiles
    #[arg(long, alias = "profile", value_name = "NAME,...", value_delimiter = ',')]
    profiles: Option<Vec<String>>,
    /// When it ends: a duration such as 30d, a date, or a time in UTC
    #[arg(long, value_name = "WHEN")]
    expires: Option<String>,
    /// What it is for
    #[arg(long, value_name = "TEXT")]
    label: Option<String>,
}

pub fn run(Args { action, format, remote }: Args) -> Result<(), Error> {
    process::block_on(async {
        let api = remote.api()?;
        match action.unwrap_or(Action::List) {
            Action::Add(args) => add(&api, args, format).await,
            Action::List => list(&api, format).await,
            Action::Revoke { id } => revoke(&api, &id, format).await,
        }
    })
}

async fn add(api: &Api, args: Add, format: Format) -> Result<(), Error> {
    let Add { user, groups, admin, profiles, expires, label } = args;
    // In "eng, ops" the space is no part of a name.
    let trim = |names: Vec<String>| names.iter().map(|name| name.trim().into()).collect();
    let (groups, profiles) = (groups.map(trim), profiles.map(trim));
    let new = NewKey { user, groups, admin, profiles, label, expires };
    let minted: Minted = api.send(Method::POST, &api.url(&["api", "keys"]), &new).await?;
    if format.json {
        return terminal::json(&minted);
    }
    let Key { id, user, expires_at, .. } = &minted.about;
    let until = expires_at.as_deref().map(|at| format!(", until {}", minute(at)));
    terminal::note(&format!(
        "Key {id} for {user}{}. Save it now: it is not shown again.",
        until.unwrap_or_default()
    ));
    terminal::print(&minted.key)
}

async fn list(api: &Api, format: Format) -> Result<(), Error> {
    let keys: Keys = api.get(&api.url(&["api", "keys"])).await?;
    if format.json {
        return terminal::json(&keys);
    }
    let header = ["ID", "USER", "STATE", "ACCESS", "GROUPS", "EXPIRES", "PARENT", "LABEL"];
    terminal::table(header, keys.keys.into_iter().map(row))
}

fn row(key: Key) -> [String; 8] {
    let state = match key.state {
        KeyState::Valid if key.current => "in use",
        KeyState::Valid => "valid",
        KeyState::Expired => "expired",
        KeyState::Revoked => "revoked",
    };
    let access = match key.profiles {
        Some(profiles) => format!("only {}", profiles.join(",")),
        None if key.admin => "admin".into(),
        None => "user".into(),
    };
    let cells = [
        key.id,
        key.user,
        state.into(),
        access,
        key.groups.join(","),
        key.expires_at.as_deref().map(minute).unwrap_or_default(),
        key.parent.unwrap_or_default(),
        key.label.unwrap_or_default(),
    ];
    cells.map(|cell| if cell.is_empty() { "-".into() } else { cell })
}

async fn revoke(api: &Api, id: &str, format: Format) -> Result<(), Error> {
    // It would be written into a URL, and so into the logs of any proxy.
    if id.starts_with("tl_") {
        return Err(Error::Usage(
            "give the key's id from `trunkline keys list`, not the key".into(),
        ));
    }
    let url = api.url(&["api", "keys", id, "revoke"]);
    let key: Key = api.send(Method::POST, &url, &Empty {}).await?;
    if format.json {
        return terminal::json(&key);
    }
    terminal::print(&format!("Revoked the key {} of {}.", key.id, key.user))
}

fn minute(time: &str) -> String {
    format!("{}Z", time.get(.."2030-01-31T12:00".len()).unwrap_or(time))
}
