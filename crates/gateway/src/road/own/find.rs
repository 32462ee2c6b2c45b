//! `find_tools`.

use wire::{Json, ListKind, Object};

use super::{Mistake, OwnCall, entry, text_result};
use crate::{
    catalogue::Catalogue,
    control::on_disk,
    search::{LONGEST_QUERY, Query},
};

const DEFAULT_LIMIT: usize = 5;
const HIGHEST_LIMIT: usize = 50;

impl OwnCall {
    pub(super) async fn find_tools(&self, arguments: &Object) -> Result<Object, Mistake> {
        let query = read(arguments).map_err(|why| Mistake::Arguments(why.into()))?;
        let catalogue = self.gateway.settled_catalogue(&self.caller).await;
        if let Some(server) = &query.server {
            let servers = catalogue.servers_with_tools();
            if !servers.contains(&server.as_str()) {
                let servers = servers.join(", ");
                return Err(Mistake::Other(format!("Unknown server. The servers are: {servers}.")));
            }
        }
        let named = catalogue.position(ListKind::Tools, query.text.trim());
        let found = self.gateway.search(&catalogue, query).await;
        let turn = self.gateway.searcher.turn().await;
        Ok(on_disk(move || {
            let _turn = turn;
            present(&catalogue, &found, named)
        })
        .await)
    }
}

/// The tool that the query names has none of its text cut.
fn present(catalogue: &Catalogue, found: &[usize], named: Option<usize>) -> Object {
    let (mut texts, mut tools) = (Vec::new(), Vec::new());
    for &at in found {
        let tool = &catalogue.entries(ListKind::Tools)[at];
        let mut definition = catalogue.definition(ListKind::Tools, tool);
        texts.push(entry::text(&definition, tool.entry.is_read_only, named == Some(at)));
        definition.retain(|key| matches!(key, "name" | "description" | "inputSchema"));
        definition.set("server", catalogue.server_of(tool));
        tools.push(definition.with("readOnly", tool.entry.is_read_only));
    }
    if texts.is_empty() {
        texts.push("No tool matches. Try other words.".into());
    } else if texts.iter().any(|text| text.contains(entry::CUT)) {
        texts.push(format!("To read what {} leaves out, search for the tool's name.", entry::CUT));
    }
    let structured = Object::new().with("tools", Json::array(tools));
    text_result(texts.join("\n\n")).with("structuredContent", structured)
}

fn read(arguments: &Object) -> Result<Query, &'static str> {
    let given = |key| arguments.get(key).filter(|value| !value.is_null());
    let text = arguments.str("query").filter(|text| !text.trim().is_empty());
    let text = text.ok_or("query must be a string with words in it")?;
    if text.chars().nth(LONGEST_QUERY).is_some() {
        return Err("query has at most 2000 characters");
    }
    let limit = given("limit").map(|limit| {
        let limit = limit.as_f64().filter(|limit| *limit >= 1.0 && limit.fract() == 0.0);
        limit.map(|limit| HIGHEST_LIMIT.min(limit as usize)).ok_or("limit must be 1 or more")
    });
    let server = given("server")
        .map(|server| server.as_str().map(String::from).ok_or("server must be a string"));
    Ok(Query {
        text: text.into(),
        limit: limit.transpose()?.unwrap_or(DEFAULT_LIMIT),
        server: server.transpose()?.filter(|server| !server.is_empty()),
        may_be_unfinished: false,
    })
}
