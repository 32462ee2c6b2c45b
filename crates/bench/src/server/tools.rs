//! The tools, the prompt and the resource, and the results that the load generator expects of them.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

/// How many tools one catalogue server lists.
pub const CATALOGUE_TOOLS: usize = 50;
pub const REPORTS: usize = 100;
pub const PROMPT: &str = "greeting";
pub const RESOURCE: &str = "file:///project/table.rs";

#[derive(Clone, Copy, PartialEq)]
pub enum Tool {
    /// Returns its `text`, `times` over if that is given.
    Echo,
    /// 1 MiB of source code, which JSON has to escape heavily.
    Source,
    /// 1,000 rows of structured content, 100 KB in all.
    Rows,
    /// 1 MiB of base64.
    Image,
    /// As `Echo`, after [`REPORTS`] reports of progress.
    Progress,
}

impl Tool {
    pub const ALL: [Self; 5] = [Self::Echo, Self::Source, Self::Rows, Self::Image, Self::Progress];

    pub fn name(self) -> &'static str {
        match self {
            Self::Echo => "echo",
            Self::Source => "source",
            Self::Rows => "rows",
            Self::Image => "image",
            Self::Progress => "progress",
        }
    }

    pub fn result(self, text: &str) -> Value {
        let content = |text: &str| json!([{"type": "text", "text": text}]);
        match self {
            Self::Image => {
                let mut picture = vec![0; 3 << 18];
                fastrand::Rng::with_seed(0).fill(&mut picture);
                let data = BASE64_STANDARD.encode(picture);
                json!({"content": [{"type": "image", "mimeType": "image/png", "data": data}]})
            }
            Self::Echo | Self::Progress => json!({"content": content(text)}),
            Self::Source => json!({"content": content(&source())}),
            Self::Rows => {
                let rows: Value = (0..1000).map(row).collect();
                json!({"content": content("1000 rows"), "structuredContent": {"rows": rows}})
            }
        }
    }
}

pub fn prompt() -> Value {
    json!({"messages": [{"role": "user", "content": {"type": "text", "text": "Say hello."}}]})
}

pub fn resource() -> Value {
    json!({"contents": [{"uri": RESOURCE, "mimeType": "text/x-rust", "text": source()}]})
}

fn source() -> String {
    const SIZE: usize = 1 << 20;
    let function = |n: u32| {
        format!(
            "/// Reads entry {n} of the table.\nfn entry_{n}(table: &Table) -> Result<String> {{\n\
             \tlet path = format!(\"C:\\\\data\\\\{{}}.json\", table.name);\n\
             \tif table.rows.len() < {n} {{\n\t\treturn Err(\"no \\\"entry\\\" here\\n\".into());\n\t}}\n\
             \tOk(read(&path)?.replace(\"\\t\", \" \"))\n}}\n\n"
        )
    };
    (0..).flat_map(|n| function(n).into_bytes()).take(SIZE).map(char::from).collect()
}

fn row(n: u32) -> Value {
    json!({
        "id": n,
        "name": format!("user {n}"),
        "email": format!("u{n}@example.com"),
        "score": f64::from(n) * 0.25,
        "active": n.is_multiple_of(3),
        "tags": ["a", "b"],
    })
}

pub fn callable() -> Value {
    let define = |tool: Tool| {
        json!({
            "name": tool.name(),
            "description": "A tool of the benchmark.",
            "inputSchema": {"type": "object", "properties": {"text": {"type": "string"}}},
        })
    };
    Tool::ALL.map(define).into_iter().collect()
}

pub fn catalogue(tools: usize) -> Value {
    let define = |n| {
        json!({
            "name": format!("search_records_{n}"),
            "description": format!(
                "Searches collection {n} for records that match a query, and returns the best \
                 matches first. Use the cursor of one reply to fetch the next page."
            ),
            "inputSchema": {
                "type": "object",
                "properties": {
                    "query": {"type": "string", "description": "The words to look for"},
                    "limit": {"type": "integer", "description": "The most to return", "minimum": 1},
                    "cursor": {"type": "string", "description": "Where the last page ended"},
                },
                "required": ["query"],
            },
        })
    };
    (0..tools).map(define).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_results_have_the_sizes_in_their_names() {
        assert_eq!(source().len(), 1024 * 1024);
        let rows = Tool::Rows.result("").to_string().len();
        assert!((95_000..105_000).contains(&rows), "{rows}");
    }
}
