//! Reloads the config on SIGHUP, and when one of its files is saved.
//!
//! The files are polled, because change events miss too much: saving by rename, a swapped link in
//! Kubernetes, a bind mount from another system, a file that does not exist yet.

use std::{fs, os::unix::fs::MetadataExt, path::PathBuf, sync::Arc, time::Duration};

use gateway::Gateway;
use store::audit::Outcome;
use tokio::{signal::unix::Signal, task::spawn_blocking, time::sleep};

const POLL_EVERY: Duration = Duration::from_millis(250);

/// For each file, what differs after any write or replacement; `None` if it is missing.
type Stamps = Vec<Option<[i128; 4]>>;

pub async fn follow(gateway: Arc<Gateway>, mut hangup: Signal, mut loaded: Stamps) {
    let mut last_seen = loaded.clone();
    loop {
        let is_asked = tokio::select! {
            _ = hangup.recv() => true,
            () = sleep(POLL_EVERY) => false,
        };
        let files = files(&gateway.config());
        let Ok(seen) = spawn_blocking(move || stamps(&files)).await else { return };
        // A file that is still changing may be half written.
        if is_asked || (seen != loaded && seen == last_seen) {
            loaded = seen.clone();
            reload(&gateway, if is_asked { "SIGHUP" } else { "a changed file" }).await;
        }
        last_seen = seen;
    }
}

async fn reload(gateway: &Arc<Gateway>, cause: &str) {
    let mut action = gateway.begin_action("reload", cause);
    // Why it failed is in the log and the status.
    action.outcome = gateway.reload().await.map_or(Outcome::Failed, |()| Outcome::Ok);
}

/// How the files stand now. Taken right after the first load, it is what later polls compare with.
pub fn stamps_of(config: &config::Config) -> Stamps {
    stamps(&files(config))
}

fn files(config: &config::Config) -> Vec<PathBuf> {
    config.path.iter().chain(&config.inputs).cloned().collect()
}

fn stamps(files: &[PathBuf]) -> Stamps {
    let stamp = |file: fs::Metadata| {
        [file.ino().into(), file.len().into(), file.ctime().into(), file.ctime_nsec().into()]
    };
    files.iter().map(|path| fs::metadata(path).ok().map(stamp)).collect()
}
