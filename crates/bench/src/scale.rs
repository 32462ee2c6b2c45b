//! How time and memory grow from the usual size to ten times it. `docs/performance.md` has the method.

use std::{fmt::Write, net::SocketAddr, path::Path, time::Duration};

use futures_util::future::try_join_all;
use http_body_util::BodyExt;
use serde_json::json;
use tokio::{
    task::JoinSet,
    time::{sleep, timeout},
};
use wire::Revision;

use crate::{
    Result,
    load::{
        check::{excerpt, result_of, tool_names},
        client::Client,
        template::Id,
    },
    machine::{self, Cores, CpuTime},
    server::{self, CATALOGUE_TOOLS, Profile, Tool},
    subjects::{Started, gateway},
    workloads::Transport,
};

const USERS: usize = 100;
const MESSAGES: usize = 20;
const KIB: usize = 1024;
const LIMIT: Duration = Duration::from_mins(3);
/// Longer than the gateway waits after a save before it reloads.
const QUIET: Duration = Duration::from_millis(700);

#[derive(Clone, Copy)]
enum Case {
    Tools,
    Start,
    ReloadOne,
    ReloadAll,
    Idle(Revision),
    Request(Transport, Profile),
    Reply(Transport, Profile),
}

/// Each with its usual size, and what that counts.
const CASES: [(&str, Case, usize, &str); 11] = [
    ("tools", Case::Tools, 1000, "tools"),
    ("start", Case::Start, 20, "servers"),
    ("reload-one", Case::ReloadOne, 20, "servers"),
    ("reload-all", Case::ReloadAll, 20, "servers"),
    ("idle-handshake", Case::Idle(Revision::LATEST_HANDSHAKE), 1000, "clients"),
    ("idle-stateless", Case::Idle(Revision::LATEST), 1000, "clients"),
    ("request-http", Case::Request(Transport::Http, Profile::HANDSHAKE_JSON), 1, "MiB"),
    ("request-stdio", Case::Request(Transport::Stdio, Profile::HANDSHAKE_JSON), 1, "MiB"),
    ("reply-json", Case::Reply(Transport::Http, Profile::HANDSHAKE_JSON), 1, "MiB"),
    ("reply-sse", Case::Reply(Transport::Http, Profile::HANDSHAKE_SSE), 1, "MiB"),
    ("reply-stdio", Case::Reply(Transport::Stdio, Profile::HANDSHAKE_JSON), 1, "MiB"),
];

struct Cost {
    cpu_ms: f64,
    peak_mib: f64,
}

struct Scale<'a> {
    binary: &'a Path,
    cores: Cores,
    servers: SocketAddr,
}

pub fn run(names: &[String], binary: &Path) -> Result<()> {
    if let Some(name) = names.iter().find(|name| !CASES.iter().any(|it| it.0.starts_with(*name))) {
        return Err(format!("no case starts with {name:?}").into());
    }
    let cores = Cores::pick()?;
    machine::pin_this_thread(cores.load)?;
    machine::raise_descriptor_limit()?;
    let scale = Scale { binary, cores, servers: server::http::start()? };
    crate::runtime()?.block_on(async {
        let empty = scale.start_up("", 0).await?.1.peak_mib;
        println!("{}. Without servers the gateway takes {empty:.1} MiB.\n", machine::describe());
        println!("| Case | Sizes | CPU, ms | Growth | More memory, MiB | Growth |");
        println!("|---|---|---:|---:|---:|---:|");
        for (name, case, size, unit) in CASES {
            if !names.is_empty() && !names.iter().any(|start| name.starts_with(start)) {
                continue;
            }
            let both = async {
                Result::Ok((scale.cost(case, size).await?, scale.cost(case, 10 * size).await?))
            };
            let both = timeout(LIMIT, both).await.unwrap_or_else(|late| Err(late.into()));
            let (usual, large) = both.map_err(|error| format!("{name}: {error}"))?;
            let cpu = growth(usual.cpu_ms, large.cpu_ms);
            let memory = growth(usual.peak_mib - empty, large.peak_mib - empty);
            println!("| {name} | {size} → {} {unit} | {cpu} | {memory} |", 10 * size);
        }
        Ok(())
    })
}

fn growth(usual: f64, large: f64) -> String {
    format!("{usual:.1} → {large:.1} | {:.1}×", large / usual)
}

impl Scale<'_> {
    async fn cost(&self, case: Case, size: usize) -> Result<Cost> {
        let catalogues = |prefix, count| -> String {
            (0..count).map(|n| self.http(&format!("{prefix}{n}"), "catalogue")).collect()
        };
        let tools = size * CATALOGUE_TOOLS;
        match case {
            Case::Tools => {
                let server = self.http("old", &format!("catalogue-{size}"));
                Ok(self.start_up(&server, size).await?.1)
            }
            Case::Start => Ok(self.start_up(&catalogues("old", size), tools).await?.1),
            Case::ReloadOne | Case::ReloadAll => {
                let new = if matches!(case, Case::ReloadOne) { 1 } else { size };
                let (gateway, _) = self.start_up(&catalogues("old", size), tools).await?;
                // An open stream has the catalogue rebuilt as changes come, not once after them all.
                let target = &gateway.subject.target;
                let _stream = Client::connect(target, Revision::LATEST).await?.listen().await?;
                let before = CpuTime::of(&[gateway.subject.pid])?;
                let servers = catalogues("old", size - new) + &catalogues("new", new);
                gateway::reload(&gateway, &config(&servers)?).await?;
                listed(&gateway, "mcp__new", new * CATALOGUE_TOOLS).await?;
                spent(&gateway, &before).await
            }
            Case::Idle(revision) => self.idle(revision, size).await,
            Case::Request(transport, profile) => self.messages(transport, profile, size, 0).await,
            Case::Reply(transport, profile) => self.messages(transport, profile, 0, size).await,
        }
    }

    fn http(&self, name: &str, profile: &str) -> String {
        format!("[servers.{name}]\nurl = \"http://{}/{profile}\"\n", self.servers)
    }

    async fn start_up(&self, servers: &str, tools: usize) -> Result<(Started, Cost)> {
        let core = Some(self.cores.subject);
        let gateway = gateway::launch(self.binary, &config(servers)?, Some(key(0)), core).await?;
        listed(&gateway, "mcp__old", tools).await?;
        let cost = spent(&gateway, &CpuTime::default()).await?;
        Ok((gateway, cost))
    }

    async fn idle(&self, revision: Revision, clients: usize) -> Result<Cost> {
        let (gateway, _) = self.start_up(&self.http("old", "catalogue"), CATALOGUE_TOOLS).await?;
        let (before, mut streams) = (CpuTime::of(&[gateway.subject.pid])?, JoinSet::new());
        let listen = async |user| {
            let target = gateway.subject.target.with_key(key(user));
            Client::connect(&target, revision).await?.listen().await
        };
        for _ in 0..clients / USERS {
            for mut stream in try_join_all((0..USERS).map(listen)).await? {
                streams.spawn(async move { while let Some(Ok(_)) = stream.frame().await {} });
            }
        }
        if streams.try_join_next().is_some() {
            return Err("a stream ended".into());
        }
        streams.shutdown().await;
        spent(&gateway, &before).await
    }

    async fn messages(
        &self,
        transport: Transport,
        profile: Profile,
        request_mib: usize,
        reply_mib: usize,
    ) -> Result<Cost> {
        let server = match transport {
            Transport::Http => self.http("old", profile.name),
            Transport::Stdio => {
                let args = ["stdio-server", profile.name, "--core", &self.cores.load.to_string()];
                format!("[servers.old]\n{}\n", gateway::this_program(&args)?)
            }
        };
        let (gateway, _) = self.start_up(&server, Tool::ALL.len()).await?;
        let mut client = Client::connect(&gateway.subject.target, profile.revision).await?;
        let (text, times) = ("a \"quoted\" line\n".repeat(KIB / 16), (reply_mib * KIB).max(1));
        let arguments =
            json!({"text": text, "times": times, "pad": text.repeat(request_mib * KIB)});
        let call = json!({"name": "mcp__old__echo", "arguments": arguments});
        let (request, expected) = (client.prepare("tools/call", call), text.repeat(times));
        let before = CpuTime::of(&[gateway.subject.pid])?;
        for _ in 0..MESSAGES {
            let id = Id::next();
            let reply = client.ask(&request, id).await?;
            if result_of(&reply, id)?["content"][0]["text"] != expected {
                return Err(format!("a wrong reply: {}", excerpt(&reply)).into());
            }
        }
        spent(&gateway, &before).await
    }
}

fn key(user: usize) -> String {
    format!("the-key-of-user-{user}")
}

fn config(servers: &str) -> Result<String> {
    let mut config = String::new();
    for user in 0..USERS {
        writeln!(config, "[[keys]]\nuser = \"u{user}\"\nkey = \"{}\"\nadmin = true", key(user))?;
    }
    Ok(config + servers)
}

/// Asks only once the gateway is quiet, so that the asking adds little to its cost.
async fn listed(gateway: &Started, prefix: &str, tools: usize) -> Result<()> {
    loop {
        quiet(gateway).await?;
        let mut client = Client::connect(&gateway.subject.target, Revision::LATEST).await?;
        let list = client.result("tools/list", json!({})).await?;
        if tool_names(&list).iter().filter(|name| name.starts_with(prefix)).count() == tools {
            return Ok(());
        }
    }
}

async fn quiet(gateway: &Started) -> Result<()> {
    loop {
        let before = CpuTime::of(&[gateway.subject.pid])?;
        sleep(QUIET).await;
        if CpuTime::of(&[gateway.subject.pid])?.since(&before) < QUIET / 50 {
            return Ok(());
        }
    }
}

async fn spent(gateway: &Started, before: &CpuTime) -> Result<Cost> {
    quiet(gateway).await?;
    let pid = gateway.subject.pid;
    let cpu_ms = CpuTime::of(&[pid])?.since(before).as_secs_f64() * 1e3;
    Ok(Cost { cpu_ms, peak_mib: machine::peak_mib(pid)? })
}
