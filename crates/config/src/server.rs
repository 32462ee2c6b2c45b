//! One server's validated settings, whichever file they came from.

use std::{collections::BTreeSet, num::NonZeroUsize, path::PathBuf, time::Duration};

use indexmap::IndexSet;
use policy::Pinning;

use crate::{OAuth, Template};

#[derive(Clone, Debug, PartialEq)]
pub struct Server {
    pub name: String,
    /// The file that defines it.
    pub source: PathBuf,
    /// Whether that file is in an app's format, and not `gateway.toml`.
    pub imported: bool,
    /// Set if that file is a workspace's, and so not the operator's own.
    pub workspace: Option<Workspace>,
    pub enabled: bool,
    pub trusted: bool,
    pub pins: Pinning,
    pub prefix: bool,
    pub mask: Masking,
    pub share: Share,
    /// Renewed by progress.
    pub timeout: Duration,
    /// Not renewed, and never below `timeout`.
    pub max_timeout: Duration,
    pub start_timeout: Duration,
    pub idle_timeout: Duration,
    pub max_concurrent: Option<NonZeroUsize>,
    pub relay: Relay,
    /// Each renders to an absolute path.
    pub roots: Vec<Template>,
    pub protocol: Option<wire::Revision>,
    /// The `clientInfo` that it is told.
    pub client_info: wire::Json,
    pub tools: ToolFilter,
    pub launch: Result<Launch, UnsetVariable>,
    pub sandbox: Sandbox,
    /// As configured or, in a running gateway, as detected.
    pub oauth: Option<OAuth>,
    pub detects_oauth: bool,
}

/// What a server's process may touch.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Sandbox {
    Off,
    /// All but what is the gateway's, as far as the kernel can enforce that.
    #[default]
    Default,
    /// The server does not start without it.
    Required {
        paths: Option<SandboxPaths>,
        network: bool,
    },
}

/// Each renders to an absolute path.
#[derive(Clone, Debug, PartialEq)]
pub struct SandboxPaths {
    pub read: Vec<Template>,
    pub write: Vec<Template>,
}

impl Sandbox {
    pub fn paths(&self) -> Option<&SandboxPaths> {
        match self {
            Self::Required { paths, .. } => paths.as_ref(),
            Self::Off | Self::Default => None,
        }
    }
}

/// Which of a server's tools are offered at all, by their own names.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ToolFilter {
    /// `None` for all.
    pub include: Option<BTreeSet<String>>,
    pub exclude: BTreeSet<String>,
}

impl ToolFilter {
    pub fn allows(&self, tool: &str) -> bool {
        !self.exclude.contains(tool) && self.include.as_ref().is_none_or(|only| only.contains(tool))
    }
}

/// What an admin approves before a workspace's server may start.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Workspace {
    /// A hash of all that affects execution, as written before expansion.
    pub digest: String,
    /// What would run, as labelled lines, without env or header values, URL password or query.
    pub preview: Vec<(String, String)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Share {
    #[default]
    User,
    Everyone,
}

/// What is replaced in a server's results.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Masking {
    /// The secrets that the gateway holds.
    pub secrets: bool,
    pub patterns: Vec<policy::TextPattern>,
}

/// Which of a server's questions are passed on to clients.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relay {
    pub elicitation: bool,
    pub sampling: bool,
    pub roots: bool,
}

impl Default for Relay {
    fn default() -> Self {
        // A client's roots could widen what a server may touch.
        Self { elicitation: true, sampling: true, roots: false }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Launch {
    Stdio(Stdio),
    Http(Http),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Stdio {
    pub command: Template,
    pub args: Vec<Template>,
    pub env: Vec<(String, Template)>,
    pub cwd: Option<Template>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Http {
    pub url: Template,
    pub headers: Vec<(String, Template)>,
    pub transport: Option<HttpTransport>,
}

impl Http {
    pub(crate) fn has_authorization(&self) -> bool {
        self.headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("authorization"))
    }

    /// A digest of its URL and headers, with their variables' values.
    pub fn digest(&self) -> String {
        let headers = self.headers.iter().flat_map(|(name, value)| [name.clone(), value.sample()]);
        let parts: Vec<_> = headers.chain([self.url.sample()]).collect();
        policy::digest_of(parts.iter().map(String::as_str))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HttpTransport {
    Streamable,
    Sse,
}

/// Why a server cannot start: one of its settings needs a variable that has no value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}; `{key}` needs it ({}:{line})", crate::template::missing(variable), file.display())]
pub struct UnsetVariable {
    pub variable: String,
    pub key: String,
    pub file: PathBuf,
    pub line: usize,
}

impl Server {
    pub(crate) const TIMEOUT: Duration = Duration::from_mins(5);
    pub(crate) const MAX_TIMEOUT: Duration = Duration::from_hours(1);
    pub(crate) const START_TIMEOUT: Duration = Duration::from_mins(2);
    pub(crate) const IDLE_TIMEOUT: Duration = Duration::from_mins(15);

    /// A server with the default settings.
    pub fn new(name: &str, launch: Launch) -> Self {
        Self {
            name: name.into(),
            source: PathBuf::new(),
            imported: false,
            workspace: None,
            enabled: true,
            trusted: false,
            pins: Pinning::On,
            prefix: true,
            mask: Masking::default(),
            share: Share::default(),
            timeout: Self::TIMEOUT,
            max_timeout: Self::MAX_TIMEOUT,
            start_timeout: Self::START_TIMEOUT,
            idle_timeout: Self::IDLE_TIMEOUT,
            max_concurrent: None,
            relay: Relay::default(),
            roots: Vec::new(),
            protocol: None,
            client_info: wire::implementation(),
            tools: ToolFilter::default(),
            launch: Ok(launch),
            sandbox: Sandbox::default(),
            oauth: None,
            detects_oauth: true,
        }
    }

    /// Whether any setting differs from one user to the next.
    pub fn is_per_user(&self) -> bool {
        self.has_own_tokens() || self.templates().any(Template::is_per_user)
    }

    /// A digest of the command and arguments, or the URL, as written. Pins last as long as it does.
    pub fn origin(&self) -> String {
        let written: Vec<_> = match &self.launch {
            Ok(Launch::Stdio(stdio)) => [&stdio.command].into_iter().chain(&stdio.args).collect(),
            Ok(Launch::Http(http)) => vec![&http.url],
            Err(_) => Vec::new(),
        };
        policy::digest_of(written.into_iter().map(Template::as_written))
    }

    /// The secrets that each person must enter, in order.
    pub fn secret_names(&self) -> Vec<&str> {
        self.templates()
            .flat_map(Template::secret_names)
            .collect::<IndexSet<_>>()
            .into_iter()
            .collect()
    }

    /// Whether a person must connect an account of their own before they can use it.
    pub fn needs_own_account(&self) -> bool {
        self.has_own_tokens()
            || self.templates().any(|template| template.secret_names().next().is_some())
    }

    /// A digest of where a person's credentials for it would go: its URL, or all that makes its
    /// process, whose environment may well name a host. After a change to those, they are not sent.
    pub fn place(&self) -> String {
        let parts: Vec<_> = match &self.launch {
            Ok(Launch::Http(http)) => vec![http.url.sample()],
            Ok(Launch::Stdio(stdio)) => {
                let words = [&stdio.command].into_iter().chain(&stdio.args).chain(&stdio.cwd);
                let env = stdio.env.iter().map(|(name, it)| format!("{name}={}", it.sample()));
                words.map(Template::sample).chain(env.collect::<BTreeSet<_>>()).collect()
            }
            Err(_) => Vec::new(),
        };
        // A workspace could have put another program under the same command.
        let workspace = self.workspace.as_ref().map_or("", |workspace| &workspace.digest);
        policy::digest_of(parts.iter().map(String::as_str).chain([workspace]))
    }

    pub fn uses_user_dir(&self) -> bool {
        self.templates().any(Template::uses_user_dir)
    }

    fn templates(&self) -> impl Iterator<Item = &Template> {
        let (main, args, named, cwd) = match &self.launch {
            Ok(Launch::Stdio(stdio)) => {
                (Some(&stdio.command), &stdio.args[..], &stdio.env[..], stdio.cwd.as_ref())
            }
            Ok(Launch::Http(http)) => (Some(&http.url), &[][..], &http.headers[..], None),
            Err(_) => Default::default(),
        };
        let named = named.iter().map(|(_, value)| value);
        let granted =
            self.sandbox.paths().into_iter().flat_map(|it| it.read.iter().chain(&it.write));
        self.roots.iter().chain(granted).chain(main).chain(args).chain(named).chain(cwd)
    }
}
