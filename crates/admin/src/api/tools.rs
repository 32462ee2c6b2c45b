//! The tools that the caller is offered, and what their definitions cost.

use std::collections::HashMap;

use axum::Json;
use gateway::OfferedTool;

use super::{Routes, State, status::is_own};
use crate::{
    access::User,
    error::{Error, Result},
    input::{Path, Query},
    types::{
        setup::InProfile,
        tools::{Offer, OfferedServer, Tool, ToolQuery, ToolSummary, Tools},
    },
};

const BYTES_PER_TOKEN: usize = 4;
const SUMMARY_LENGTH: usize = 200;
const PAGE: usize = 100;
const LONGEST_PAGE: usize = 1000;
const BEST_MATCHES: usize = 100;
const LONGEST_SEARCH: usize = 500;

pub fn routes() -> Routes {
    Routes::new()
        .get("/offer", "Count one's tools and their tokens, by server", offer)
        .get("/tools", "List or search one's tools", list)
        .get("/tools/{name}", "Show a tool's definition", show)
}

async fn offer(gateway: State, user: User, Query(query): Query<InProfile>) -> Result<Json<Offer>> {
    let caller = user.caller_in(&gateway, query.profile.as_deref())?;
    let (tools, setup) = (gateway.offered_tools(&caller).await, gateway.setup());
    let mut sums = HashMap::<_, (usize, usize)>::new();
    let mut list: Vec<_> = tools.own_definitions().map(|it| tokens(&it.to_json())).collect();
    for tool in tools.iter() {
        let (count, total) = sums.entry(tool.server()).or_default();
        *count += 1;
        if tool.is_listed() {
            let tokens = tokens(&tool.definition().to_json());
            *total += tokens;
            list.push(tokens);
        }
    }
    // A confined key cannot lift a veto, and must not learn of servers beyond its profiles.
    let vetoes = setup.switches.iter().filter(|it| !it.enabled && is_own(it, &user));
    let vetoes: Vec<_> = vetoes.filter(|_| user.identity.may_use(None)).collect();
    let servers = setup.config.servers.iter().map(|server| {
        let (tool_count, tokens) = sums.get(server.name.as_str()).copied().unwrap_or_default();
        let switched_off = vetoes.iter().any(|veto| veto.server == server.name);
        OfferedServer { name: server.name.clone(), tool_count, tokens, switched_off }
    });
    let servers = servers.filter(|it| it.tool_count > 0 || it.switched_off).collect();
    Ok(Json(Offer { servers, listed_count: list.len(), tokens: list.iter().sum() }))
}

async fn list(gateway: State, user: User, Query(query): Query<ToolQuery>) -> Result<Json<Tools>> {
    let ToolQuery { profile, server, search, offset, limit } = query;
    if search.chars().count() > LONGEST_SEARCH {
        return Err(Error::Invalid("a search has at most 500 characters"));
    }
    if limit.is_some_and(|limit| limit > LONGEST_PAGE) {
        return Err(Error::Invalid("the limit is at most 1000"));
    }
    let tools = gateway.offered_tools(&user.caller_in(&gateway, profile.as_deref())?).await;
    let found = match search.trim().is_empty() {
        true => {
            tools.iter().filter(|it| server.as_ref().is_none_or(|s| s == it.server())).collect()
        }
        false => tools.search(&gateway, search, server, BEST_MATCHES).await,
    };
    let page = found.iter().copied().skip(offset).take(limit.unwrap_or(PAGE));
    Ok(Json(Tools { total: found.len(), tools: page.map(summary).collect() }))
}

async fn show(
    gateway: State,
    user: User,
    Path(name): Path<String>,
    Query(query): Query<InProfile>,
) -> Result<Json<Tool>> {
    let caller = user.caller_in(&gateway, query.profile.as_deref())?;
    let tools = gateway.offered_tools(&caller).await;
    let tool = tools.find(&name).ok_or(Error::NoSuchTool(name))?;
    let definition = tool.definition().to_json();
    Ok(Json(Tool {
        server: tool.server().into(),
        own_name: tool.own_name().into(),
        tokens: tokens(&definition),
        definition: Json::from_bytes(definition.as_bytes())?.0,
    }))
}

fn summary(tool: OfferedTool<'_>) -> ToolSummary {
    let definition = tool.definition();
    let description = definition.str("description").unwrap_or_default();
    let first_line = description.trim().lines().next().unwrap_or_default();
    ToolSummary {
        name: tool.name().into(),
        server: tool.server().into(),
        own_name: tool.own_name().into(),
        summary: first_line.chars().take(SUMMARY_LENGTH).collect(),
    }
}

fn tokens(definition: &wire::Json) -> usize {
    definition.as_bytes().len().div_ceil(BYTES_PER_TOKEN)
}
