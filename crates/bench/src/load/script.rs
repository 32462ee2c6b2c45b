//! What a workload's clients send, and what they expect.

use serde_json::{Value, json};

use super::{
    check::Expected,
    client::{Client, Target},
    template::Id,
};
use crate::{
    Result,
    server::{CATALOGUE_TOOLS, PROMPT, RESOURCE, Tool},
    workloads::{Ask, Twist, Workload},
};

pub struct Script {
    pub method: &'static str,
    /// For a call, those for each server.
    pub params: Vec<Value>,
    pub expected: Expected,
}

impl Script {
    pub async fn of(workload: &Workload, target: &Target) -> Result<Self> {
        let one = |method, params, expected| Ok(Self { method, params: vec![params], expected });
        let mut arguments = json!({"text": Id::PLACEHOLDER.text()});
        let tool = match workload.ask {
            Ask::Call(tool) => tool,
            Ask::Upload(like) => {
                arguments["upload"] = like.result("");
                Tool::Echo
            }
            Ask::Prompt => {
                let names = exposed(target, workload, "prompts/list", PROMPT).await?;
                return one("prompts/get", json!({"name": names[0]}), Expected::Prompt);
            }
            Ask::Resource => {
                return one("resources/read", json!({"uri": RESOURCE}), Expected::Resource);
            }
            Ask::List => {
                let count = workload.servers() * CATALOGUE_TOOLS;
                return one("tools/list", json!({}), Expected::Tools(count));
            }
            Ask::Find => {
                let arguments = json!({"query": "find matching records in collection 37"});
                let call = json!({"name": "find_tools", "arguments": arguments});
                return one("tools/call", call, Expected::Found("search_records_37"));
            }
        };
        let call = |name| {
            let mut call = json!({"name": name, "arguments": arguments});
            if tool == Tool::Progress {
                call["_meta"] = json!({"progressToken": Id::PLACEHOLDER.0});
            } else if workload.has(Twist::Wrapped) {
                call = json!({"name": "call_tool", "arguments": call});
            }
            call
        };
        let names = exposed(target, workload, "tools/list", tool.name()).await?;
        let params = names.into_iter().map(call).collect();
        Ok(Self { method: "tools/call", params, expected: Expected::Result(tool) })
    }
}

/// One name for each server. Each gateway has its own way to prefix them.
async fn exposed(
    target: &Target,
    workload: &Workload,
    method: &'static str,
    own: &str,
) -> Result<Vec<String>> {
    let mut client = Client::connect(target, workload.client_revision()).await?;
    let list = client.result(method, json!({})).await?;
    let entries = list[method.trim_end_matches("/list")].as_array().into_iter().flatten();
    let names = entries.filter_map(|entry| entry["name"].as_str());
    let names: Vec<_> = names.filter(|name| name.ends_with(own)).map(String::from).collect();
    if names.len() != workload.servers() {
        return Err(format!("expected a name that ends in {own:?} for each server: {list}").into());
    }
    Ok(names)
}
