//! A server from one start to the next restart or disable, and which changes call for a new one.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use wire::Account;

use crate::{Settings, connection::Dialect};

#[derive(Clone)]
pub(super) struct Spec {
    pub config: Arc<config::Server>,
    pub settings: Arc<Settings>,
}

impl Spec {
    /// Whether connections opened under either would be the same.
    pub fn connects_like(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.settings, &other.settings);
        essence(&self.config) == essence(&other.config)
            && (&ours.state_dir, ours.max_message) == (&theirs.state_dir, theirs.max_message)
            && essential_limits(&ours.limits) == essential_limits(&theirs.limits)
    }
}

/// Blanks what no connection depends on. A field that is not named here restarts the server.
fn essence(config: &config::Server) -> config::Server {
    let unplaced = |unset| config::UnsetVariable { file: Default::default(), line: 0, ..unset };
    config::Server {
        source: Default::default(),
        enabled: Default::default(),
        trusted: Default::default(),
        pins: policy::Pinning::Off,
        prefix: Default::default(),
        mask: Default::default(),
        launch: config.launch.clone().map_err(unplaced),
        ..config.clone()
    }
}

/// The limits that a connection keeps from when it opened.
fn essential_limits(limits: &config::Limits) -> impl PartialEq {
    (
        limits.list_entries,
        limits.list_pages,
        limits.list_size,
        limits.question_timeout,
        limits.question_rounds,
    )
}

pub(super) struct Run {
    pub spec: Spec,
    /// Whether its settings differ from one user to the next.
    pub is_per_user: bool,
    pub dialect: Mutex<Option<Dialect>>,
    /// The room that `max_concurrent` leaves.
    pub turns: Option<Semaphore>,
    /// Half of the bytes in flight, so that a server which stalls in its replies leaves room for others.
    pub account: Arc<Account>,
    /// Cancelled once it takes no more calls.
    pub closing: CancellationToken,
    /// What must end before the next run may start.
    pub tasks: TaskTracker,
}

impl Run {
    pub fn new(spec: Spec) -> Arc<Self> {
        let turns = spec.config.max_concurrent.map(|most| most.get().min(Semaphore::MAX_PERMITS));
        Arc::new(Self {
            is_per_user: spec.config.is_per_user(),
            spec,
            dialect: Mutex::default(),
            turns: turns.map(Semaphore::new),
            account: Account::part(2).into(),
            closing: CancellationToken::new(),
            tasks: TaskTracker::new(),
        })
    }
}

#[cfg(test)]
impl Spec {
    /// For a server that is never started.
    pub fn example(edit: impl FnOnce(&mut config::Server, &mut Settings)) -> Self {
        let command = config::Template::literal("unused");
        let stdio = config::Stdio { command, args: vec![], env: vec![], cwd: None };
        let mut config = config::Server::new("docs", config::Launch::Stdio(stdio));
        let (state_dir, private, limits) = Default::default();
        let mut settings = Settings {
            state_dir,
            private,
            max_message: 1024,
            limits,
            accounts: Arc::new(crate::NoAccounts),
            unread: Arc::new(|_| Account::part(1).into()),
            notices: Arc::new(drop),
        };
        edit(&mut config, &mut settings);
        Self { config: config.into(), settings: settings.into() }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn restarts(edit: impl FnOnce(&mut config::Server, &mut Settings)) -> bool {
        !Spec::example(|_, _| {}).connects_like(&Spec::example(edit))
    }

    #[test]
    fn only_what_connections_depend_on_calls_for_a_restart() {
        assert!(!restarts(|config, settings| {
            (config.trusted, config.prefix, config.enabled) = (true, false, false);
            config.source = "elsewhere.toml".into();
            settings.limits.shutdown_grace = Duration::ZERO;
            settings.limits.connections_per_server = 1;
        }));
        assert!(restarts(|config, _| config.timeout = Duration::from_secs(1)));
        assert!(restarts(|config, _| config.share = config::Share::Everyone));
        assert!(restarts(|_, settings| settings.max_message = 1));
        assert!(restarts(|_, settings| settings.limits.list_entries = 1));
    }
}
