use admin::types::tools::{Tool, Tools};
use search::Index;
use wire::{Json, Object, schema};

use crate::{
    client::{self, Target},
    error::Error,
    process,
    remote::Api,
    terminal::{self, Format},
};

const MATCHES: usize = 10;
const SUMMARY_LENGTH: usize = 160;

#[derive(clap::Args)]
pub struct Args {
    /// Show only the ten tools that match these words best
    #[arg(conflicts_with = "instructions")]
    query: Vec<String>,
    /// Print the server's instructions instead
    #[arg(long)]
    instructions: bool,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    target: Target,
}

pub fn run(args: Args) -> Result<(), Error> {
    let query = (!args.query.is_empty()).then(|| args.query.join(" "));
    let show = |tools: &[Object]| match args.format.json {
        true => terminal::json_text(&Json::array(tools)),
        false if tools.is_empty() => {
            terminal::note(if query.is_some() {
                "No tool matches."
            } else {
                "There are no tools."
            });
            Ok(())
        }
        false => tools.iter().try_for_each(|tool| terminal::print(&entry(tool))),
    };
    process::block_on(async {
        if let Some(query) = &query
            && let Some((api, profile)) = args.target.api()?
        {
            return show(&search_gateway(&api, profile, query).await?);
        }
        client::with_session(&args.target, async |session| {
            let (tools, instructions) = (session.tools(), &session.offer.instructions);
            match (args.instructions, &query) {
                (true, _) if args.format.json => terminal::json(instructions),
                (true, _) => instructions.as_deref().map_or(Ok(()), terminal::print),
                (false, Some(query)) => show(&search_list(tools, query)),
                (false, None) => show(tools),
            }
        })
        .await
    })
}

async fn search_gateway(
    api: &Api,
    profile: Option<String>,
    query: &str,
) -> Result<Vec<Object>, Error> {
    let url = |path: &[&str]| {
        let mut url = api.url(path);
        url.query_pairs_mut().extend_pairs(profile.iter().map(|name| ("profile", name)));
        url
    };
    let mut search = url(&["api", "tools"]);
    search
        .query_pairs_mut()
        .append_pair("search", query)
        .append_pair("limit", &MATCHES.to_string());
    let mut tools = Vec::new();
    for found in api.get::<Tools>(&search).await?.tools {
        let tool: Tool = api.get(&url(&["api", "tools", &found.name])).await?;
        tools.extend(Json::of(&tool.definition).object());
    }
    Ok(tools)
}

/// The same ranking, without a model.
fn search_list(tools: &[Object], query: &str) -> Vec<Object> {
    let index = Index::new(tools.iter().map(|tool| gateway::document("", tool)).collect());
    index.search(query, None, MATCHES, |_| true).into_iter().map(|at| tools[at].clone()).collect()
}

/// Its shape, and the start of its description.
fn entry(tool: &Object) -> String {
    let shape = schema::shape(tool);
    let description = tool.str("description").unwrap_or_default();
    let Some(summary) = description.trim().lines().next() else { return shape };
    match summary.char_indices().nth(SUMMARY_LENGTH) {
        Some((end, _)) => format!("{shape}\n    {}...", &summary[..end]),
        None => format!("{shape}\n    {summary}"),
    }
}
