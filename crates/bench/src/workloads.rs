//! What is measured, and the target for each.

use wire::Revision;

use crate::{
    Result,
    server::{Profile, Tool},
};

#[derive(Clone, Copy)]
pub struct Workload {
    pub name: &'static str,
    pub profile: Profile,
    pub transport: Transport,
    pub ask: Ask,
    pub clients: usize,
    pub twist: Option<Twist>,
    pub metric: Metric,
    /// The most allowed: MiB for memory, otherwise a multiple of the yardstick's figure.
    pub target: Option<f64>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Transport {
    Http,
    Stdio,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Ask {
    Call(Tool),
    /// An echo whose arguments also hold what this tool returns.
    Upload(Tool),
    Prompt,
    Resource,
    List,
    /// `find_tools`, by words alone.
    Find,
}

/// What sets a workload apart from default settings and one user. nginx has only `Tls`.
#[derive(Clone, Copy, PartialEq)]
pub enum Twist {
    /// Each client is a user of its own, and calls 20 servers in turn.
    Team,
    /// Clients speak this revision, whatever the server does.
    Client(Revision),
    /// One of the rules has a condition on the tool that is called.
    Condition,
    Limited,
    Masked,
    /// Calls go through `call_tool`.
    Wrapped,
    /// Clients send an access token. The yardstick is then the same gateway, with a key.
    Token,
    Tls,
    /// Calls reach a replica that must forward them to another.
    Hop,
    /// The gateway may run on the load's core too, so it has several threads.
    Threads,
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
    twist: None,
    metric: Metric::Cpu,
    target: None,
};
const LARGE: Workload = Workload { clients: 4, ..SMALL };
const STATELESS: Workload = Workload { profile: Profile::STATELESS_JSON, ..SMALL };
const STDIO: Workload = Workload { transport: Transport::Stdio, ..SMALL };
const TEXT: Workload = LARGE.asking(Ask::Call(Tool::Source));
const ROWS: Workload = LARGE.asking(Ask::Call(Tool::Rows));
const CATALOGUE: Workload = Workload { profile: Profile::CATALOGUE, ..LARGE };
const MEMORY: Workload = Workload { clients: 1000, metric: Metric::Memory, ..SMALL };

const ALL: &[Workload] = &[
    SMALL.within(2.0),
    SMALL.named("small-handshake-sse").on(Profile::HANDSHAKE_SSE).within(2.0),
    STATELESS.named("small-stateless-json").within(2.0),
    SMALL.named("small-stateless-sse").on(Profile::STATELESS_SSE).within(2.0),
    STDIO.named("stdio-handshake").within(1.25),
    STDIO.named("stdio-stateless").on(Profile::STATELESS_JSON).within(1.25),
    TEXT.named("text-1mib").within(3.0),
    ROWS.named("rows-100kb").within(4.0),
    CATALOGUE.named("list-1000").asking(Ask::List).within(16.0),
    Workload { name: "round-trip", clients: 1, metric: Metric::RoundTrip, ..SMALL }.within(1.35),
    MEMORY.named("memory-handshake").within(39.0),
    MEMORY.named("memory-stateless").on(Profile::STATELESS_JSON).within(39.0),
    SMALL.named("small-team").with(Twist::Team),
    STATELESS.named("small-old-client").with(Twist::Client(Revision::LATEST_HANDSHAKE)),
    SMALL.named("small-old-server").with(Twist::Client(Revision::LATEST)),
    SMALL.named("small-condition").with(Twist::Condition).within(3.5),
    SMALL.named("small-limited").with(Twist::Limited),
    SMALL.named("small-wrapped").with(Twist::Wrapped),
    SMALL.named("small-token").with(Twist::Token).within(1.1),
    SMALL.named("small-tls").with(Twist::Tls),
    SMALL.named("small-hop").with(Twist::Hop).within(4.0),
    SMALL.named("small-threads").with(Twist::Threads),
    SMALL.named("prompt").asking(Ask::Prompt),
    LARGE.named("resource-1mib").asking(Ask::Resource),
    LARGE.named("image-1mib").asking(Ask::Call(Tool::Image)),
    LARGE.named("progress-100").asking(Ask::Call(Tool::Progress)).on(Profile::HANDSHAKE_SSE),
    TEXT.named("text-sse").on(Profile::HANDSHAKE_SSE),
    Workload { name: "text-stdio", transport: Transport::Stdio, ..TEXT },
    TEXT.named("text-tls").with(Twist::Tls),
    TEXT.named("text-masked").with(Twist::Masked),
    ROWS.named("rows-masked").with(Twist::Masked),
    LARGE.named("upload-text").asking(Ask::Upload(Tool::Source)),
    LARGE.named("upload-rows").asking(Ask::Upload(Tool::Rows)),
    LARGE.named("upload-condition").asking(Ask::Upload(Tool::Rows)).with(Twist::Condition),
    CATALOGUE.named("find-1000").asking(Ask::Find),
];

impl Workload {
    const fn named(self, name: &'static str) -> Self {
        Self { name, ..self }
    }

    const fn on(self, profile: Profile) -> Self {
        Self { profile, ..self }
    }

    const fn asking(self, ask: Ask) -> Self {
        Self { ask, ..self }
    }

    const fn with(self, twist: Twist) -> Self {
        Self { twist: Some(twist), ..self }
    }

    const fn within(self, target: f64) -> Self {
        Self { target: Some(target), ..self }
    }

    pub fn has(&self, twist: Twist) -> bool {
        self.twist == Some(twist)
    }

    /// What nginx runs beside this: the same, or its small call where it has nothing to match.
    pub fn yardstick(&self) -> Self {
        let twist = self.twist.filter(|twist| *twist == Twist::Tls);
        match self.ask {
            Ask::List | Ask::Find => SMALL,
            _ => Self { transport: Transport::Http, twist, ..*self },
        }
    }

    pub fn servers(&self) -> usize {
        if self.profile == Profile::CATALOGUE || self.has(Twist::Team) { 20 } else { 1 }
    }

    pub fn users(&self) -> usize {
        if self.has(Twist::Team) { self.clients } else { 1 }
    }

    pub fn client_revision(&self) -> Revision {
        match self.twist {
            Some(Twist::Client(revision)) => revision,
            _ => self.profile.revision,
        }
    }

    pub fn is_large(&self) -> bool {
        !matches!(self.ask, Ask::Call(Tool::Echo) | Ask::Prompt)
    }

    pub fn uses_search(&self) -> bool {
        self.ask == Ask::Find || self.has(Twist::Wrapped)
    }
}

/// The workloads whose names start with one of `prefixes`; all of them if there is none.
pub fn select(prefixes: &[String]) -> Result<Vec<Workload>> {
    let matches = |workload: &Workload, prefix: &String| workload.name.starts_with(prefix.as_str());
    if let Some(unknown) = prefixes.iter().find(|p| !ALL.iter().any(|w| matches(w, p))) {
        let names = ALL.iter().map(|workload| workload.name).collect::<Vec<_>>().join(", ");
        return Err(format!("no workload starts with {unknown:?}; there are {names}").into());
    }
    let wanted = |w: &Workload| prefixes.is_empty() || prefixes.iter().any(|p| matches(w, p));
    Ok(ALL.iter().copied().filter(wanted).collect())
}
