//! Every reply is checked, so a gateway cannot look fast by failing.

use std::collections::HashSet;

use serde_json::Value;

use super::template::{Id, Template};
use crate::{
    Result,
    server::{self, REPORTS, Tool},
};

#[derive(Clone, Copy)]
pub enum Expected {
    /// This tool's result, for a call whose `text` is its id.
    Result(Tool),
    Prompt,
    Resource,
    /// A list of this many different tools.
    Tools(usize),
    /// Five tools, of which the first has a name that ends so.
    Found(&'static str),
}

/// Parses a reply in full, unless it equals one that passed in every byte but the id. Parsing
/// each would make the load generator the bottleneck, and leave the gateway half asleep.
pub struct Checker {
    expected: Expected,
    passed: Option<Template>,
}

impl Checker {
    pub fn new(expected: Expected) -> Self {
        Self { expected, passed: None }
    }

    pub fn check(&mut self, body: &[u8], id: Id) -> Result<()> {
        if self.passed.as_ref().is_some_and(|passed| passed.matches(body, id)) {
            return Ok(());
        }
        let result = result_of(body, id)?;
        let right = match self.expected {
            Expected::Result(tool) => {
                let expected = tool.result(&id.text());
                let reports = str::from_utf8(body)?.matches("notifications/progress").count();
                result["isError"] != true
                    && reports == if tool == Tool::Progress { REPORTS } else { 0 }
                    && ["content", "structuredContent"]
                        .iter()
                        .all(|key| result[key] == expected[key])
            }
            Expected::Tools(count) => tool_names(&result).len() == count,
            Expected::Prompt => result["messages"] == server::prompt()["messages"],
            Expected::Resource => result["contents"] == server::resource()["contents"],
            Expected::Found(best) => {
                let found = &result["structuredContent"];
                let first = found["tools"][0]["name"].as_str().unwrap_or_default();
                tool_names(found).len() == 5 && first.ends_with(best)
            }
        };
        if !right {
            return Err(format!("a wrong reply: {}", excerpt(body)).into());
        }
        self.passed = Some(Template::new(str::from_utf8(body)?, id));
        Ok(())
    }
}

/// The result in a JSON body, or in the last event of a stream.
pub fn result_of(body: &[u8], id: Id) -> Result<Value> {
    let text = str::from_utf8(body)?;
    let message = text.lines().rev().find_map(|line| line.strip_prefix("data:")).unwrap_or(text);
    let mut message: Value = serde_json::from_str(message).unwrap_or_default();
    if message["jsonrpc"] == "2.0" && message["id"] == id.0 && message["result"].is_object() {
        return Ok(message["result"].take());
    }
    Err(format!("not a result for request {}: {}", id.0, excerpt(body)).into())
}

pub fn tool_names(list: &Value) -> HashSet<&str> {
    let tools = list["tools"].as_array().into_iter().flatten();
    tools
        .filter(|tool| tool["inputSchema"].is_object())
        .filter_map(|t| t["name"].as_str())
        .collect()
}

pub fn excerpt(body: &[u8]) -> String {
    format!("{:?}", String::from_utf8_lossy(&body[..body.len().min(400)]))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn echo(id: Id, text: Id) -> String {
        json!({"jsonrpc": "2.0", "id": id.0, "result": Tool::Echo.result(&text.text())}).to_string()
    }

    #[test]
    fn a_wrong_reply_fails_even_after_a_right_one() {
        let (first, id) = (Id::next(), Id::next());
        let mut checker = Checker::new(Expected::Result(Tool::Echo));
        checker.check(echo(first, first).as_bytes(), first).unwrap();
        let right = echo(id, id);
        for wrong in [
            echo(first, id),
            echo(id, first),
            format!("{right}}}"),
            right[..right.len() - 1].into(),
            right.replace(r#"{"content""#, r#"{"isError":true,"content""#),
            right.replace("result", "error"),
            String::new(),
        ] {
            assert!(checker.check(wrong.as_bytes(), id).is_err(), "{wrong}");
        }
        checker.check(right.as_bytes(), id).unwrap();
        checker.check(format!("id: 1\ndata:\n\ndata: {right}\n\n").as_bytes(), id).unwrap();
    }

    #[test]
    fn a_list_that_repeats_a_tool_is_short_of_one() {
        let id = Id::next();
        let list = |names: [&str; 2]| {
            let tools = names.map(|name| json!({"name": name, "inputSchema": {}}));
            json!({"jsonrpc": "2.0", "id": id.0, "result": {"tools": tools}}).to_string()
        };
        let mut checker = Checker::new(Expected::Tools(2));
        checker.check(list(["a", "b"]).as_bytes(), id).unwrap();
        assert!(checker.check(list(["a", "a"]).as_bytes(), id).is_err());
    }
}
