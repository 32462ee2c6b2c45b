//! What `tools` and `call` talk to: the gateway, another MCP URL, or a command.

use std::{env, time::Duration};

use config::{Launch, Relay, Template};
use wire::Object;

use crate::{
    error::Error,
    remote::{Api, Endpoint, Remote},
    trial::Failure,
};

#[derive(clap::Args)]
#[command(mut_arg("url", |url| url.help(
    "Any MCP URL. TRUNKLINE_KEY is sent only if it is the gateway's [default: $TRUNKLINE_URL]"
)))]
pub struct Target {
    #[command(flatten)]
    endpoint: Endpoint,
    /// Send an HTTP header; may be repeated
    #[arg(long = "header", short = 'H', value_name = "NAME: VALUE")]
    headers: Vec<String>,
    /// How long to wait; progress renews it
    #[arg(long, default_value = "30s", value_parser = duration)]
    timeout: Duration,
    /// Call as `trunkline-SUFFIX`, to tell callers apart in logs
    #[arg(long, value_name = "SUFFIX")]
    client_suffix: Option<String>,
    /// Start this stdio server and talk to it
    #[arg(last = true, value_name = "COMMAND", conflicts_with_all = ["url", "key", "headers", "profile"])]
    command: Vec<String>,
}

impl Target {
    pub fn gateway(remote: Remote, timeout: Duration) -> Self {
        let endpoint = Endpoint { gateway: remote.into_gateway(), profile: None };
        Self { endpoint, headers: Vec::new(), timeout, client_suffix: None, command: Vec::new() }
    }

    /// The API and the profile, if the target is a gateway that a key alone opens.
    pub fn api(&self) -> Result<Option<(Api, Option<String>)>, Error> {
        if !self.command.is_empty() || !self.headers.is_empty() {
            return Ok(None);
        }
        let remote = self.endpoint.remote()?;
        let api = remote.reaches_api().then(|| remote.api()).transpose()?;
        Ok(api.map(|api| (api.with_timeout(self.timeout), remote.profile())))
    }

    pub(super) fn server(&self) -> Result<config::Server, Error> {
        let (name, launch) = match self.command.split_first() {
            Some((command, args)) => (command.clone(), stdio(command, args)),
            None => self.http()?,
        };
        let mut server = config::Server::new(&name, launch);
        (server.timeout, server.start_timeout) = (self.timeout, self.timeout);
        server.max_timeout = Duration::MAX;
        // Nobody is there to answer a question.
        server.relay = Relay { elicitation: false, sampling: false, roots: false };
        if let Some(suffix) = &self.client_suffix {
            let info: Object = server.client_info.object().unwrap_or_default();
            server.client_info = info.with("name", format!("trunkline-{suffix}")).into();
        }
        Ok(server)
    }

    fn http(&self) -> Result<(String, Launch), Error> {
        let (url, key) = self.endpoint.remote()?.any_endpoint()?;
        let mut headers = Vec::new();
        for header in &self.headers {
            let usage = || Error::Usage("write --header as 'NAME: VALUE'".into());
            let (name, value) = header.split_once(':').ok_or_else(usage)?;
            headers.push((name.trim().to_ascii_lowercase(), Template::literal(value)));
        }
        if let Some(key) = key
            && headers.iter().all(|(name, _)| name != "authorization")
        {
            headers.push(("authorization".into(), Template::literal(&format!("Bearer {key}"))));
        }
        let http = config::Http { url: Template::literal(url.as_str()), headers, transport: None };
        Ok((url.origin().ascii_serialization(), Launch::Http(http)))
    }

    /// Why there is no connection, and what to do about it.
    pub(super) fn explain(&self, name: &str, failure: &Failure) -> String {
        let has_profile = self.endpoint.remote().is_ok_and(|remote| remote.profile().is_some());
        let advice = match self.endpoint.gateway.is_gateway() {
            _ if !self.command.is_empty() => None,
            true if has_profile
                && ["HTTP 403", "HTTP 404"].iter().any(|s| failure.cause.contains(s)) =>
            {
                Some("Check that the gateway has this profile, and that it is open to you.")
            }
            true if failure.is_unauthorized() => Some("Give a valid key with TRUNKLINE_KEY."),
            false if failure.is_unauthorized() => Some(
                "TRUNKLINE_KEY is sent only to TRUNKLINE_URL. For this URL, use --key or --header.",
            ),
            true => Some("Start the gateway with `trunkline serve`, or set TRUNKLINE_URL."),
            false => None,
        };
        let cause = format!("{name}: {}", failure.cause);
        let lines = [cause.as_str()].into_iter();
        let lines = lines.chain(failure.stderr.iter().map(String::as_str)).chain(advice);
        lines.collect::<Vec<_>>().join("\n")
    }
}

/// Unlike a server of the gateway's, the command is the caller's own, and so is its environment.
fn stdio(command: &str, args: &[String]) -> Launch {
    let variables = env::vars_os().filter_map(|(name, value)| {
        Some((name.into_string().ok()?, Template::literal(value.to_str()?)))
    });
    Launch::Stdio(config::Stdio {
        command: Template::literal(command),
        args: args.iter().map(|arg| Template::literal(arg)).collect(),
        env: variables.collect(),
        cwd: None,
    })
}

/// Seconds, or a time with its unit.
fn duration(text: &str) -> Result<Duration, &'static str> {
    let parsed = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => config::parse_duration(text),
    };
    parsed.filter(|time| !time.is_zero()).ok_or("expected a time above zero, such as 90 or 5m")
}
