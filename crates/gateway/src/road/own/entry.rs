//! A match as text, which is all that some apps give their model.

use std::collections::{HashMap, VecDeque};

use wire::{
    Json, Object,
    schema::{self, Parameter},
};

/// Ends a description that goes on.
pub const CUT: &str = "[…]";
/// In characters.
const DESCRIPTION_LENGTH: usize = 600;
const PARAMETER_LENGTH: usize = 160;
/// A shape says only `object` of a schema with one of these, which is too little to write one.
const NESTING_KEYS: [&str; 3] = [r#""properties""#, r#""additionalProperties""#, r#""$ref""#];

pub fn text(tool: &Object, is_read_only: bool, is_whole: bool) -> String {
    let about = |text: &str, length| one_line(text, if is_whole { usize::MAX } else { length });
    let mut lines = vec![schema::shape(tool)];
    if is_read_only {
        lines[0].push_str(" [read-only]");
    }
    lines.extend(tool.str("description").map(|text| about(&text, DESCRIPTION_LENGTH)));
    let root = tool.object("inputSchema").unwrap_or_default();
    let (properties, mut nested) = (root.object("properties").unwrap_or_default(), VecDeque::new());
    for (Parameter { name, description, .. }, (_, schema)) in
        schema::parameters(tool).into_iter().zip(properties.iter())
    {
        if NESTING_KEYS.iter().any(|key| schema.text().contains(key)) {
            lines.push(schema_line(&name, &schema));
            nested.push_back(schema);
        } else if !description.trim().is_empty() {
            let name = one_line(&name, PARAMETER_LENGTH);
            lines.push(format!("{name}: {}", about(&description, PARAMETER_LENGTH)));
        }
    }
    lines.extend(referred_to(&root, nested));
    lines.join("\n  ")
}

/// A line for each shared definition that these schemas lead to. Some servers give every tool all of theirs.
fn referred_to(root: &Object, mut schemas: VecDeque<Json>) -> Vec<String> {
    let (mut unseen, mut lines) = (HashMap::new(), Vec::new());
    for key in ["$defs", "definitions"] {
        let shared = root.object(key).unwrap_or_default();
        unseen.extend(shared.iter().map(|(name, schema)| (format!("#/{key}/{name}"), schema)));
    }
    while let Some(schema) = schemas.pop_front() {
        for (name, shared) in schema.text().split('"').filter_map(|it| unseen.remove_entry(it)) {
            lines.push(schema_line(&name, &shared));
            schemas.push_back(shared);
        }
    }
    lines
}

fn schema_line(name: &str, schema: &Json) -> String {
    format!("{}: {}", one_line(name, PARAMETER_LENGTH), schema.text().replace(['\n', '\r'], " "))
}

/// On one line, a description cannot pass for another tool's entry.
fn one_line(text: &str, length: usize) -> String {
    let line = text.split_whitespace().take(length).collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(length) {
        Some((end, _)) => format!("{}{CUT}", &line[..end]),
        None => line,
    }
}
