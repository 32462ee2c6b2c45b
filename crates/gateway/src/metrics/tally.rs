//! The counts of calls. A catalogue keeps a handle to each that it has used, so only a first call
//! looks a name up. Every name here is the config's or a server's, never a client's.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use config::Config;
use parking_lot::Mutex;
use store::audit::Outcome;
use telemetry::metrics::Histogram;

use super::own::OwnTallies;
use crate::audit::{MAX_NAME, fit};

/// How many of a server's tools are counted by name. A place is never given to another tool, or a
/// server that keeps renaming its tools would make new series without end.
const NAMED_TOOLS: usize = 200;
const OTHER_TOOLS: &str = "(other)";

const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

const fn us(micros: u64) -> Duration {
    Duration::from_micros(micros)
}

#[rustfmt::skip]
const DURATION_BOUNDS: &[Duration] = &[
    ms(1), ms(5), ms(10), ms(25), ms(50), ms(100), ms(250), ms(500), ms(1000), ms(2500), ms(5000),
    ms(10_000), ms(30_000), ms(60_000), ms(300_000),
];
const ADDED_BOUNDS: &[Duration] =
    &[us(10), us(50), us(100), us(500), ms(1), ms(5), ms(25), ms(100), ms(1000), ms(10_000)];

#[derive(Default)]
pub struct Tallies {
    /// The calls that found no server.
    pub unrouted: Outcomes,
    pub own: OwnTallies,
    servers: Mutex<BTreeMap<Arc<str>, Arc<ServerTally>>>,
}

pub struct ServerTally {
    /// Prompts, resources, completions, and requests about tasks.
    pub not_tools: Outcomes,
    pub(super) duration: Histogram,
    pub(super) added: Histogram,
    tools: Mutex<BTreeMap<String, Arc<Outcomes>>>,
}

#[derive(Default)]
pub struct Outcomes([AtomicU64; Outcome::ALL.len()]);

impl Tallies {
    /// A new server also clears out those that `config` no longer has.
    pub fn server(&self, name: &Arc<str>, config: &Config) -> Arc<ServerTally> {
        let mut servers = self.servers.lock();
        if !servers.contains_key(name) && servers.len() >= config.servers.len() {
            servers.retain(|name, _| config.server(name).is_some());
        }
        servers.entry(name.clone()).or_insert_with(|| ServerTally::new().into()).clone()
    }
}

impl ServerTally {
    fn new() -> Self {
        Self {
            not_tools: Outcomes::default(),
            duration: Histogram::new(DURATION_BOUNDS),
            added: Histogram::new(ADDED_BOUNDS),
            tools: Mutex::default(),
        }
    }

    pub fn time(&self, took: Duration, added: Duration) {
        self.duration.observe(took);
        self.added.observe(added);
    }

    pub fn tool(&self, name: &str) -> Arc<Outcomes> {
        let name = fit(name, MAX_NAME);
        let mut tools = self.tools.lock();
        let has_place = tools.len() < NAMED_TOOLS || tools.contains_key(&*name);
        tools.entry(if has_place { name.into() } else { OTHER_TOOLS.into() }).or_default().clone()
    }

    pub(super) fn tools(&self) -> BTreeMap<String, Arc<Outcomes>> {
        self.tools.lock().clone()
    }
}

impl Outcomes {
    pub fn add(&self, outcome: Outcome) {
        self.0[outcome as usize].fetch_add(1, Relaxed);
    }

    pub(super) fn get(&self, outcome: Outcome) -> u64 {
        self.0[outcome as usize].load(Relaxed)
    }
}
