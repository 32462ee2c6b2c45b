//! What is measured, and the target for each.

use crate::{
    Result,
    server::{Profile, Tool},
};

#[derive(Clone, Copy)]
pub struct Workload {
    pub name: &'static str,
    /// Clients speak the same era as the server.
    pub profile: Profile,
    pub transport: Transport,
    pub ask: Ask,
    pub clients: usize,
    /// Whether one of the rules has a condition on the tool that is called.
    pub has_condition: bool,
    /// Whether clients send an access token. The yardstick is then the same gateway, with a key.
    pub has_token: bool,
    /// Whether calls reach a replica that must forward them to another.
    pub has_hop: bool,
    pub metric: Metric,
    /// The most allowed: MiB for memory, otherwise a multiple of the yardstick's figure.
    pub target: f64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Transport {
    Http,
    Stdio,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Ask {
    Call(Tool),
    List,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Metric {
    Cpu,
    RoundTrip,
    Memory,
}

const SMALL: Workload = Workload {
    name: "small-handshake-json",
    profile: Profile::HANDSHAKE_JSON,
    transport: Transport::Http,
    ask: Ask::Call(Tool::Echo),
    clients: 32,
    has_condition: false,
    has_token: false,
    has_hop: false,
    metric: Metric::Cpu,
    target: 2.0,
};
const STDIO: Workload =
    Workload { name: "stdio-handshake", transport: Transport::Stdio, target: 1.25, ..SMALL };
const MEMORY: Workload = Workload {
    name: "memory-handshake",
    clients: 1000,
    metric: Metric::Memory,
    target: 39.0,
    ..SMALL
};

const ALL: [Workload; 15] = [
    SMALL,
    Workload { name: "small-handshake-sse", profile: Profile::HANDSHAKE_SSE, ..SMALL },
    Workload { name: "small-stateless-json", profile: Profile::STATELESS_JSON, ..SMALL },
    Workload { name: "small-stateless-sse", profile: Profile::STATELESS_SSE, ..SMALL },
    Workload { name: "small-condition", has_condition: true, target: 3.5, ..SMALL },
    Workload { name: "small-token", has_token: true, target: 1.1, ..SMALL },
    Workload { name: "small-hop", has_hop: true, target: 4.0, ..SMALL },
    STDIO,
    Workload { name: "stdio-stateless", profile: Profile::STATELESS_JSON, ..STDIO },
    Workload { name: "text-1mib", ask: Ask::Call(Tool::Source), clients: 4, target: 3.0, ..SMALL },
    Workload { name: "rows-100kb", ask: Ask::Call(Tool::Rows), clients: 4, target: 4.0, ..SMALL },
    Workload {
        name: "list-1000",
        profile: Profile::CATALOGUE,
        ask: Ask::List,
        clients: 4,
        target: 16.0,
        ..SMALL
    },
    Workload { name: "round-trip", clients: 1, metric: Metric::RoundTrip, target: 1.35, ..SMALL },
    MEMORY,
    Workload { name: "memory-stateless", profile: Profile::STATELESS_JSON, ..MEMORY },
];

impl Workload {
    /// What nginx runs beside this: the same, or its small call where it has nothing to match.
    pub fn yardstick(&self) -> Self {
        match self.ask {
            Ask::List => SMALL,
            Ask::Call(_) => Self { transport: Transport::Http, ..*self },
        }
    }

    pub fn servers(&self) -> usize {
        if self.ask == Ask::List { 20 } else { 1 }
    }
}

/// The workloads whose names start with one of `prefixes`; all of them if there is none.
pub fn select(prefixes: &[String]) -> Result<Vec<Workload>> {
    let matches = |workload: &Workload, prefix: &String| workload.name.starts_with(prefix.as_str());
    if let Some(unknown) = prefixes.iter().find(|p| !ALL.iter().any(|w| matches(w, p))) {
        let names = ALL.map(|workload| workload.name).join(", ");
        return Err(format!("no workload starts with {unknown:?}; there are {names}").into());
    }
    let wanted = |w: &Workload| prefixes.is_empty() || prefixes.iter().any(|p| matches(w, p));
    Ok(ALL.into_iter().filter(wanted).collect())
}
