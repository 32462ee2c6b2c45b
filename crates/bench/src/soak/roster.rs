//! Who takes part, and the config that says so.

use std::{fmt::Write, net::SocketAddr, path::Path, time::Duration};

use wire::{Era, Revision};

use crate::{Result, subjects::gateway::this_program};

pub const USERS: usize = 50;
pub const SERVERS: usize = 2 * KINDS.len();
pub const ADMIN_KEY: &str = "the-key-of-the-admin";
pub const QUESTION_TIMEOUT: Duration = Duration::from_secs(5);
/// Longer than a troubled server's timeout.
pub const HANG: Duration = Duration::from_millis(1500);

#[derive(Clone, Copy, PartialEq)]
pub enum Transport {
    Stdio,
    /// Streamable HTTP, which replies with JSON when it has nothing to say first.
    Json,
    /// Streamable HTTP, which always replies with a stream.
    Stream,
    /// HTTP+SSE.
    Sse,
}

pub struct Kind {
    name: &'static str,
    pub transport: Transport,
    pub revision: Revision,
    pub is_shared: bool,
}

const fn kind(
    name: &'static str,
    transport: Transport,
    revision: Revision,
    is_shared: bool,
) -> Kind {
    Kind { name, transport, revision, is_shared }
}

const KINDS: [Kind; 10] = [
    kind("stdio-handshake", Transport::Stdio, Revision::LATEST_HANDSHAKE, false),
    kind("stdio-stateless", Transport::Stdio, Revision::LATEST, false),
    kind("stdio-handshake-shared", Transport::Stdio, Revision::LATEST_HANDSHAKE, true),
    kind("stdio-stateless-shared", Transport::Stdio, Revision::LATEST, true),
    kind("json-handshake", Transport::Json, Revision::LATEST_HANDSHAKE, false),
    kind("json-stateless-shared", Transport::Json, Revision::LATEST, true),
    kind("stream-handshake", Transport::Stream, Revision::LATEST_HANDSHAKE, false),
    kind("stream-stateless", Transport::Stream, Revision::LATEST, false),
    kind("stream-handshake-shared", Transport::Stream, Revision::LATEST_HANDSHAKE, true),
    kind("sse-handshake", Transport::Sse, Revision::LATEST_HANDSHAKE, false),
];

/// There are two of each kind: a *troubled* one, which all faults befall, and a *calm* one, which
/// must not notice.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Server(pub usize);

impl Server {
    /// A calm one that has an owner and needs no process.
    pub const WITH_SESSIONS: Self = Self(4);

    pub fn all() -> impl Iterator<Item = Self> {
        (0..SERVERS).map(Self)
    }

    pub fn kind(self) -> &'static Kind {
        &KINDS[self.0 % KINDS.len()]
    }

    pub fn is_troubled(self) -> bool {
        self.0 >= KINDS.len()
    }

    /// Whether its calls run on their user's replica, and not wherever they arrive.
    pub fn has_owner(self) -> bool {
        let Kind { transport, revision, is_shared, .. } = *self.kind();
        transport == Transport::Stdio || revision.era() == Era::Handshake || !is_shared
    }

    pub fn name(self) -> String {
        format!("{}-{}", if self.is_troubled() { "troubled" } else { "calm" }, self.kind().name)
    }
}

pub fn user(n: usize) -> String {
    format!("user{n}")
}

pub fn key(user: &str) -> String {
    format!("the-key-of-{user}")
}

/// The gateway's config, which changes with each edit.
pub struct Config {
    reaches: Vec<String>,
    editions: [u32; SERVERS],
    /// If not, each user gets a process even of the servers that could share one.
    shares_processes: bool,
}

impl Config {
    /// `addresses` has one for each server that speaks HTTP.
    pub fn new(
        addresses: &[Option<SocketAddr>],
        ledger: &Path,
        shares_processes: bool,
    ) -> Result<Self> {
        let reach = |(server, address): (Server, &Option<SocketAddr>)| match address {
            Some(address) => {
                let name = if server.kind().transport == Transport::Sse { "sse" } else { "http" };
                Ok(format!("url = \"http://{address}/\"\ntransport = \"{name}\""))
            }
            None => this_program(&["soak-server", &server.name(), &ledger.to_string_lossy()]),
        };
        let reaches = Server::all().zip(addresses).map(reach).collect::<Result<_>>()?;
        Ok(Self { reaches, editions: [0; SERVERS], shares_processes })
    }

    /// Changes how the server is reached, which restarts it.
    pub fn edit(&mut self, server: Server) {
        self.editions[server.0] += 1;
    }

    /// A user whom only this edition knows, so that their key shows it to be in force.
    pub fn witness(&self) -> String {
        format!("witness{}", self.editions.iter().sum::<u32>())
    }

    pub fn tables(&self) -> Result<String> {
        let mut text = format!(
            "[limits]\nquestion_timeout = \"{QUESTION_TIMEOUT:?}\"\n\
             [[keys]]\nuser = \"admin\"\nkey = \"{ADMIN_KEY}\"\nadmin = true\n"
        );
        for user in (0..USERS).map(user).chain([self.witness()]) {
            writeln!(text, "[[keys]]\nuser = \"{user}\"\nkey = \"{}\"", key(&user))?;
        }
        for server in Server::all() {
            let Kind { transport, revision, is_shared, .. } = *server.kind();
            let is_shared = is_shared && (self.shares_processes || transport != Transport::Stdio);
            writeln!(text, "[servers.{}]\n{}", server.name(), self.reaches[server.0])?;
            writeln!(text, "protocol = \"{}\"\nidle_timeout = \"4s\"", revision.as_str())?;
            writeln!(text, "timeout = \"{}s\"", if server.is_troubled() { 1 } else { 30 })?;
            writeln!(text, "share = \"{}\"", if is_shared { "everyone" } else { "user" })?;
            let table = if transport == Transport::Stdio { "env" } else { "headers" };
            writeln!(text, "{table}.edition = \"{}\"", self.editions[server.0])?;
            if transport == Transport::Stream && !is_shared {
                writeln!(text, "headers.x-user = \"${{user}}\"")?;
            }
        }
        Ok(text)
    }
}
