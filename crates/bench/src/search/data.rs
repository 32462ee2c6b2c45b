//! Public sets of tools, with queries that their authors labelled.

use std::{fs, path::Path};

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Map, Value};

use crate::Result;

pub struct Set {
    pub name: &'static str,
    pub tools: Vec<Tool>,
    pub queries: Vec<Query>,
}

#[derive(Deserialize)]
pub struct Tool {
    #[serde(rename = "tool_id")]
    pub id: String,
    pub server: String,
    #[serde(rename = "tool")]
    pub name: String,
    pub description: String,
}

#[derive(Deserialize)]
pub struct Query {
    #[serde(rename = "query")]
    pub text: String,
    labels: Vec<Label>,
}

#[derive(Deserialize)]
struct Label {
    tool_id: String,
    relevance: u8,
}

impl Query {
    /// The share of its relevant tools that are among these ids.
    pub fn recall(&self, found: &[&str]) -> f64 {
        let relevant = self.labels.iter().filter(|label| label.relevance > 0);
        let hits = relevant.clone().filter(|label| found.contains(&label.tool_id.as_str()));
        hits.count() as f64 / relevant.count() as f64
    }
}

pub fn read(folder: &Path) -> Result<[Set; 2]> {
    Ok([mcpproxy(folder)?, metatool(folder)?])
}

fn mcpproxy(folder: &Path) -> Result<Set> {
    let tools = parse(folder, "mcpproxy-tools.json", |bytes| member(bytes, "tools"))?;
    let queries = parse(folder, "mcpproxy-queries.json", |bytes| member(bytes, "queries"))?;
    Ok(Set { name: "mcpproxy", tools, queries })
}

fn metatool(folder: &Path) -> Result<Set> {
    let tool = |(name, description): (String, Value)| {
        let description = serde_json::from_value(description)?;
        Ok(Tool { id: name.clone(), server: "metatool".into(), name, description })
    };
    let tools = parse(folder, "metatool-tools.json", |bytes| {
        serde_json::from_slice::<Map<_, _>>(bytes)?.into_iter().map(tool).collect()
    })?;
    let query = |row: csv::Result<(String, String)>| {
        let (text, tool_id) = row?;
        Ok(Query { text, labels: vec![Label { tool_id, relevance: 1 }] })
    };
    let queries = parse(folder, "metatool-queries.csv", |bytes| {
        csv::Reader::from_reader(bytes).deserialize().map(query).collect()
    })?;
    Ok(Set { name: "MetaTool", tools, queries })
}

fn member<T: DeserializeOwned>(bytes: &[u8], name: &str) -> Result<T> {
    Ok(T::deserialize(&serde_json::from_slice::<Value>(bytes)?[name])?)
}

fn parse<T>(folder: &Path, file: &str, parser: impl Fn(&[u8]) -> Result<Vec<T>>) -> Result<Vec<T>> {
    let path = folder.join(file);
    match fs::read(&path).map_err(Into::into).and_then(|bytes| parser(&bytes)) {
        Ok(entries) if entries.is_empty() => {
            Err(format!("{} has no entries", path.display()).into())
        }
        Ok(entries) => Ok(entries),
        Err(error) => Err(format!("cannot read {}: {error}", path.display()).into()),
    }
}

#[cfg(test)]
mod tests {
    use super::{Label, Query};

    #[test]
    fn recall_counts_only_relevant_tools() {
        let label = |(id, relevance): (&str, u8)| Label { tool_id: id.into(), relevance };
        let query =
            Query { text: String::new(), labels: [("a", 2), ("b", 1), ("c", 0)].map(label).into() };
        assert_eq!(query.recall(&["b", "c", "d"]), 0.5);
    }
}
