//! How long people wait on a large gateway: for its start, a first call, a page and a command.

use std::{
    fmt::Write,
    path::Path,
    process::Command,
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use tokio::time::timeout;
use wire::Revision;

use crate::{
    Result,
    load::{Target, check::tool_names, client::Client},
    machine,
    measure::median,
    server::{self, CATALOGUE_TOOLS, Tool},
    subjects::{Started, gateway},
};

const SERVERS: usize = 200;
const TOOLS: usize = SERVERS * CATALOGUE_TOOLS + 2 * Tool::ALL.len();
const USERS: usize = 100;
const TIMES: usize = 5;
const KEY: &str = "the-key-of-a-user";
const LIMIT: Duration = Duration::from_mins(5);

/// What the console's pages load, each with some text that its answer must hold.
const PAGES: [(&str, &str); 7] = [
    ("/api/servers", "records199"),
    ("/api/offer", "records199"),
    ("/api/tools", "search_records_0"),
    ("/api/tools?search=records+in+collection+37", "search_records_37"),
    ("/api/setup", "claude"),
    ("/api/keys", "user99"),
    ("/api/pins", "servers"),
];

/// Each with some text that it must print.
const COMMANDS: [(&str, &str); 14] = [
    ("--version", "trunkline"),
    ("health", ""),
    ("servers", "records199"),
    ("servers restart records7", "records7"),
    ("tools", "mcp__records199__search_records_49"),
    ("tools records in collection 37", "search_records_37"),
    ("call mcp__web__echo text=hello", "hello"),
    ("connect cursor", "mcpServers"),
    ("policy explain user1 mcp__web__echo", "allow"),
    ("keys list", "user99"),
    ("pins", ""),
    ("approvals", ""),
    ("audit", "echo"),
    ("check", "records199"),
];

pub fn run(binary: &Path) -> Result<()> {
    machine::raise_descriptor_limit()?;
    let address = server::http::start()?;
    let core = machine::Cores::pick()?.load.to_string();
    let stdio = gateway::this_program(&["stdio-server", "handshake-json", "--core", &core])?;
    let mut config = format!("{}[servers.local]\n{stdio}\n", gateway::search_tables(&json!(false)));
    writeln!(config, "[servers.web]\nurl = 'http://{address}/handshake-json'")?;
    for n in 0..SERVERS {
        writeln!(config, "[servers.records{n}]\nurl = 'http://{address}/catalogue'")?;
    }
    writeln!(config, "[[keys]]\nuser = 'admin'\nkey = '{KEY}'\nadmin = true")?;
    for n in 1..USERS {
        writeln!(config, "[[keys]]\nuser = 'user{n}'\nkey = '{KEY}-{n}'")?;
    }
    println!("{}. {TOOLS} tools.\n\n| Wait | First, ms | Median, ms |", machine::describe());
    println!("|---|---:|---:|");
    crate::runtime()?.block_on(async { timeout(LIMIT, time_all(binary, &config)).await })?
}

async fn time_all(binary: &Path, config: &str) -> Result<()> {
    let start = async || {
        let gateway = gateway::launch(binary, config, Some(KEY.into()), None).await?;
        gateway::ready(&gateway.subject.target).await;
        list(&gateway.subject.target).await.map(|()| gateway)
    };
    let gateway = time("Start, and list every tool", async |_| start().await).await?;
    let target = &gateway.subject.target;
    let reload = async |n| {
        gateway::reload(&gateway, &format!("{config}[profiles.new{n}]\n")).await?;
        list(target).await
    };
    time("Reload, and list every tool", reload).await?;
    time("A user's first list", async |n| list(&target.of_user(n)).await).await?;
    for (name, server) in [("HTTP", "web"), ("stdio", "local")] {
        let call = async |n| echo(&target.of_user(n), server).await;
        time(&format!("A user's first call, {name}"), call).await?;
    }
    for (path, text) in PAGES {
        let load = async |_| holds(&target.get(path).await?.to_string(), text);
        time(&format!("`GET {path}`"), load).await?;
    }
    for (words, text) in COMMANDS {
        let run = async |_| holds(&command(binary, &gateway, words)?, text);
        time(&format!("`trunkline {words}`"), run).await?;
    }
    Ok(())
}

/// Prints a row. `work` gets the number of its turn, from 1, and its last outcome is returned.
async fn time<T>(name: &str, work: impl AsyncFn(usize) -> Result<T>) -> Result<T> {
    let (mut times, mut last) = (Vec::new(), None);
    for turn in 1..=TIMES {
        drop(last.take());
        let began = Instant::now();
        last = Some(work(turn).await.map_err(|error| format!("{name}: {error}"))?);
        times.push(began.elapsed().as_secs_f64() * 1e3);
    }
    println!("| {name} | {:.1} | {:.1} |", times[0], median(times.clone()).unwrap_or_default());
    Ok(last.ok_or("there was no turn")?)
}

fn holds(answer: &str, text: &str) -> Result<()> {
    if answer.contains(text) { Ok(()) } else { Err(format!("no {text:?} in its answer").into()) }
}

async fn ask(target: &Target, method: &'static str, params: Value) -> Result<Value> {
    Client::connect(target, Revision::LATEST_HANDSHAKE).await?.result(method, params).await
}

async fn list(target: &Target) -> Result<()> {
    match tool_names(&ask(target, "tools/list", json!({})).await?).len() {
        TOOLS => Ok(()),
        count => Err(format!("the gateway lists {count} tools of {TOOLS}").into()),
    }
}

async fn echo(target: &Target, server: &str) -> Result<()> {
    let call = json!({"name": format!("mcp__{server}__echo"), "arguments": {"text": "hello"}});
    holds(&ask(target, "tools/call", call).await?["content"].to_string(), "hello")
}

fn command(binary: &Path, gateway: &Started, words: &str) -> Result<String> {
    let mut command = Command::new(binary);
    command.args(words.split(' ')).env_clear();
    command.env("TRUNKLINE_URL", format!("http://{}", gateway.subject.target.address));
    command.env("TRUNKLINE_KEY", KEY).current_dir(gateway.folder());
    let output = command.output()?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}
