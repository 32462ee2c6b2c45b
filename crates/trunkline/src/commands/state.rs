use std::path::{Path, PathBuf};

use config::Config;
use secrecy::ExposeSecret;
use store::Store;

use crate::{error::Error, process, terminal};

#[derive(clap::Subcommand)]
pub enum Action {
    /// Copy the SQLite database in state_dir into the empty PostgreSQL database that the config names
    Move(ConfigFile),
    /// Write a consistent copy of the SQLite database, even while the gateway runs
    Backup {
        /// A file that does not exist yet
        file: PathBuf,
        #[command(flatten)]
        config: ConfigFile,
    },
}

#[derive(clap::Args)]
pub struct ConfigFile {
    /// The config file [default: ./gateway.toml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

pub fn run(action: Action) -> Result<(), Error> {
    match action {
        Action::Move(file) => process::block_on(move_over(&super::load_config(file.config)?)),
        Action::Backup { file, config } => {
            process::block_on(back_up(&super::load_config(config.config)?, &file))
        }
    }
}

async fn move_over(config: &Config) -> Result<(), Error> {
    let Some(url) = &config.database else {
        return Err(Error::Usage(
            "the config names no `database` to move to; set it, or TRUNKLINE_DATABASE".into(),
        ));
    };
    let moved = Store::move_to_postgres(&config.state_dir, url.expose_secret()).await?;
    let rows: i64 = moved.iter().map(|(_, rows)| rows).sum();
    terminal::print(&format!(
        "Moved {rows} rows of {} tables, and checked each count. The SQLite database is no longer used.",
        moved.len()
    ))?;
    if let Some(path) = unlisted_secret(config) {
        terminal::print(&format!(
            "Before you start: add the text of {} to `previous_secrets`, or people's accounts and apps' sign-ins will not open.",
            path.display()
        ))?;
    }
    for folder in folders(config) {
        terminal::print(&format!(
            "Servers' files in {} were not moved. Put that folder on a volume that all replicas mount, or each starts without them.",
            folder.display()
        ))?;
    }
    Ok(())
}

async fn back_up(config: &Config, file: &Path) -> Result<(), Error> {
    if config.database.is_some() {
        return Err(Error::Usage("the state is in PostgreSQL; back it up with `pg_dump`".into()));
    }
    Store::back_up(&config.state_dir, file).await?;
    let secret = match config.secret {
        Some(_) => "the `secret`".into(),
        None => config.state_dir.join("secret").display().to_string(),
    };
    let folders = folders(config).map(|folder| folder.display().to_string());
    let needs = Vec::from_iter(["the config".into(), secret].into_iter().chain(folders));
    terminal::print(&format!(
        "Wrote {}. A restore also needs: {}.",
        file.display(),
        needs.join(", ")
    ))
}

/// The file of the generated secret, if the config does not have that secret.
fn unlisted_secret(config: &Config) -> Option<PathBuf> {
    let path = config.state_dir.join("secret");
    let generated = std::fs::read_to_string(&path).ok()?;
    let mut listed = config.secret.iter().chain(&config.previous_secrets);
    listed.all(|secret| secret.expose_secret() != generated.trim()).then_some(path)
}

/// Where servers keep files of their own.
fn folders(config: &Config) -> impl Iterator<Item = PathBuf> {
    ["users", "homes"].map(|name| config.state_dir.join(name)).into_iter().filter(|it| it.exists())
}
