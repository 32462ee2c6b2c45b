//! How well and how fast tools are found, and what that spares a client. `docs/search.md` has the method.

mod data;
mod speed;

use std::{
    collections::{BTreeMap, HashMap},
    path::{self, Path, PathBuf},
    time::Duration,
};

use clap::{Args, ValueEnum};
use search::Model;
use serde_json::{Value, json};
use testkit::{List, Mock, STATELESS};
use tokio::time::{sleep, timeout};
use wire::Revision;

use self::data::Set;
use crate::{
    Result,
    load::{Target, client::Client},
    machine,
    server::{self, CATALOGUE_TOOLS},
    subjects::{Started, gateway},
};

/// Recall is counted among this many.
const FIRST: usize = 5;
const LISTED_TOOLS: usize = 1000;
const KEY: &str = "the-key-of-the-search-benchmark";
const LIMIT: Duration = Duration::from_mins(5);

#[derive(Args)]
pub struct Options {
    /// Measure only these
    parts: Vec<Part>,
    /// The folder with mcpproxy's and MetaTool's tools and queries
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    /// An embedding model's folder; without it, only lexical search is measured
    #[arg(long, value_name = "DIR")]
    model: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Recall,
    List,
    Speed,
}

pub fn run(options: &Options, binary: &Path) -> Result<()> {
    let sets = data::read(&options.data)?;
    let folder = options.model.as_ref().map(path::absolute).transpose()?;
    let model = folder.as_deref().map(Model::load).transpose()?;
    let wanted = |part| options.parts.is_empty() || options.parts.contains(&part);
    println!("{}.", machine::describe());
    let through_gateway = async {
        if wanted(Part::Recall) {
            println!(
                "\n| Set | Tools | Queries | Search | Recall@{FIRST} |\n|---|---:|---:|---|---:|"
            );
            for set in &sets {
                for model in [None].into_iter().chain(folder.as_deref().map(Some)) {
                    report_recall(binary, set, model).await?;
                }
            }
        }
        if wanted(Part::List) {
            report_list(binary).await?;
        }
        Result::Ok(())
    };
    crate::runtime()?.block_on(async { timeout(LIMIT, through_gateway).await })??;
    if wanted(Part::Speed) {
        speed::report(&sets, model.as_ref());
    }
    Ok(())
}

async fn report_recall(binary: &Path, set: &Set, model: Option<&Path>) -> Result<()> {
    let mut lists = BTreeMap::<_, Vec<_>>::new();
    for tool in &set.tools {
        // Search does not read `_meta`, which says what tool an exposed name stands for.
        let definition = json!({
            "name": tool.name, "description": tool.description, "inputSchema": {"type": "object"},
            "_meta": {"id": tool.id},
        });
        lists.entry(&tool.server).or_default().push(definition);
    }
    let serve = |(name, tools)| (name, Mock::http(STATELESS).list(List::Tools, tools));
    let mocks: Vec<_> = lists.into_iter().map(serve).collect();
    let servers =
        mocks.iter().map(|(name, mock)| format!("[servers.{}]\n{}\n", json!(name), mock.toml()));
    let (gateway, profile) = launch(binary, &servers.collect::<String>(), model).await?;
    let all = whole_list(&gateway, set.tools.len()).await?;
    let ids: HashMap<_, _> =
        tools(&all).filter_map(|it| it["name"].as_str().zip(it["_meta"]["id"].as_str())).collect();

    let mode = if model.is_some() { "hybrid" } else { "lexical" };
    while profile.get("/api/servers").await?["search"]["mode"] != mode {
        sleep(Duration::from_millis(100)).await;
    }
    let mut client = Client::connect(&profile, Revision::LATEST).await?;
    let mut sum = 0.0;
    for query in &set.queries {
        let call =
            json!({"name": "find_tools", "arguments": {"query": query.text, "limit": FIRST}});
        let result = client.result("tools/call", call).await?;
        let found = tools(&result["structuredContent"])
            .map(|tool| ids.get(tool["name"].as_str()?).copied());
        match found.collect::<Option<Vec<_>>>() {
            Some(found) if result["isError"] != true && found.len() <= FIRST => {
                sum += query.recall(&found)
            }
            _ => return Err(format!("a wrong reply to {:?}: {result}", query.text).into()),
        }
    }
    let (tools, queries) = (set.tools.len(), set.queries.len());
    println!("| {} | {tools} | {queries} | {mode} | {:.3} |", set.name, sum / queries as f64);
    Ok(())
}

async fn report_list(binary: &Path) -> Result<()> {
    let (address, servers) = (server::http::start()?, LISTED_TOOLS / CATALOGUE_TOOLS);
    let table = |n| format!("[servers.records{n}]\nurl = \"http://{address}/catalogue\"\n");
    let (gateway, profile) =
        launch(binary, &(0..servers).map(table).collect::<String>(), None).await?;
    let whole = whole_list(&gateway, LISTED_TOOLS).await?.to_string().len();
    let short = list(&profile).await?.to_string().len();
    println!(
        "\nThe list of {LISTED_TOOLS} tools from {servers} servers is {whole} bytes, and {short} with search: {} times smaller.",
        whole / short
    );
    Ok(())
}

/// Returns the gateway once it is ready, and its search profile.
async fn launch(binary: &Path, servers: &str, model: Option<&Path>) -> Result<(Started, Target)> {
    let model = model.map_or(Ok(json!(false)), serde_json::to_value)?;
    let config = format!(
        "[[keys]]\nuser = \"bench\"\nkey = \"{KEY}\"\nadmin = true\n{}{servers}",
        gateway::search_tables(&model)
    );
    let started = gateway::launch(binary, &config, Some(KEY.into()), None).await?;
    gateway::ready(&started.subject.target).await;
    let profile = Target { path: "/mcp/lean".parse()?, ..started.subject.target.clone() };
    Ok((started, profile))
}

async fn whole_list(gateway: &Started, expected: usize) -> Result<Value> {
    let all = list(&gateway.subject.target).await?;
    match tools(&all).count() {
        count if count == expected => Ok(all),
        count => Err(format!("the gateway lists {count} tools of {expected}").into()),
    }
}

async fn list(target: &Target) -> Result<Value> {
    Client::connect(target, Revision::LATEST).await?.result("tools/list", json!({})).await
}

fn tools(holder: &Value) -> impl Iterator<Item = &Value> {
    holder["tools"].as_array().into_iter().flatten()
}
