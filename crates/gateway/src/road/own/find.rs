//! `find_tools`.

use wire::{
    Json, ListKind, Object,
    schema::{self, Parameter},
};

use super::{Mistake, OwnCall, text_result};
use crate::{
    catalogue::{Catalogue, Exposed},
    search::{LONGEST_QUERY, Query},
};

const DEFAULT_LIMIT: usize = 5;
const HIGHEST_LIMIT: usize = 50;
/// In characters, and only in the text: `structuredContent` has all of it.
const DESCRIPTION_LENGTH: usize = 600;
const PARAMETER_LENGTH: usize = 160;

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
        let found = self.gateway.search(&catalogue, query).await;
        let tools = catalogue.entries(ListKind::Tools);
        let (texts, tools): (Vec<_>, Vec<_>) =
            found.into_iter().map(|at| present(&catalogue, &tools[at])).unzip();
        let text = match texts.is_empty() {
            true => "No tool matches. Try other words.".into(),
            false => texts.join("\n\n"),
        };
        let structured = Object::new().with("tools", Json::array(tools));
        Ok(text_result(text).with("structuredContent", structured))
    }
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
    })
}

/// A tool as text, and as data.
fn present(catalogue: &Catalogue, tool: &Exposed) -> (String, Object) {
    let mut definition = catalogue.definition(ListKind::Tools, tool);
    let mut lines = vec![schema::shape(&definition)];
    if tool.entry.is_read_only {
        lines[0].push_str(" [read-only]");
    }
    lines.extend(definition.str("description").map(|text| one_line(&text, DESCRIPTION_LENGTH)));
    let properties = definition.get("inputSchema").and_then(|it| it.at(&["properties"])?.object());
    for Parameter { name, description, .. } in schema::parameters(&definition) {
        // A shape says only `object`, which is too little to write one.
        let nested = properties.as_ref().and_then(|all| all.get(&name)).filter(|schema| {
            schema.at(&["properties"]).or_else(|| schema.at(&["items", "properties"])).is_some()
        });
        let about = match nested {
            Some(schema) => schema.to_string().replace(['\n', '\r'], " "),
            None => one_line(&description, PARAMETER_LENGTH),
        };
        if !about.is_empty() {
            lines.push(format!("{}: {about}", one_line(&name, PARAMETER_LENGTH)));
        }
    }
    definition.retain(|key| matches!(key, "name" | "description" | "inputSchema"));
    definition.set("server", catalogue.server_of(tool));
    (lines.join("\n  "), definition.with("readOnly", tool.entry.is_read_only))
}

/// On one line, a description cannot pass for another tool's entry.
fn one_line(text: &str, length: usize) -> String {
    let line = text.split_whitespace().take(length).collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(length) {
        Some((end, _)) => format!("{}...", &line[..end]),
        None => line,
    }
}
