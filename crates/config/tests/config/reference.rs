//! The reference and the schema are generated from the types, and committed.

use std::{env, fs};

use serde_json::Value;

use crate::in_repository;

fn prose(schema: &Value) -> String {
    schema["description"].as_str().expect("every setting has a comment").replace('\n', " ")
}

fn type_name(schema: &Value) -> String {
    // An optional setting's schema may be wrapped, to allow null.
    let title = schema["title"].as_str().or(schema["anyOf"][0]["title"].as_str());
    match (title, schema.get("items"), schema.get("additionalProperties")) {
        (Some(title), ..) => title.into(),
        (_, Some(item), _) => format!("list of {}", type_name(item)),
        (.., Some(value)) => format!("table of {}", type_name(value)),
        _ => panic!("no type in {schema}"),
    }
}

/// `prefix` is the table's own key path, with its dot.
fn section(heading: &str, prefix: &str, table: &Value) -> String {
    let mut text = format!("\n## {heading}\n\n{}\n\n", prose(table));
    text += "| Key | Type | Default | Meaning |\n|---|---|---|---|\n";
    let mut inner = String::new();
    for (key, schema) in table["properties"].as_object().expect("a table has keys") {
        let nested = [
            (format!("`[{prefix}{key}]`"), schema),
            (format!("`[[{prefix}{key}]]`"), &schema["items"]),
            (format!("`[{prefix}{key}.<name>]`"), &schema["additionalProperties"]),
        ];
        if let Some((heading, table)) = nested.iter().find(|it| it.1["properties"].is_object()) {
            inner +=
                &section(heading, &format!("{}.", heading.trim_matches(['`', '[', ']'])), table);
            continue;
        }
        let required =
            table["required"].as_array().is_some_and(|keys| keys.contains(&key[..].into()));
        let default = match schema.get("default") {
            Some(default) => format!("`{default}`"),
            None if required => "required".into(),
            None => String::new(),
        };
        text += &format!("| `{key}` | {} | {default} | {} |\n", type_name(schema), prose(schema));
    }
    text + &inner
}

#[test]
fn the_committed_reference_and_schema_match_the_types() {
    let schema = trunkline_config::json_schema();
    let reference =
        include_str!("reference_intro.md").to_owned() + &section("Top level", "", &schema);
    for (path, text) in [
        ("docs/configuration.md", reference),
        ("docs/gateway.schema.json", format!("{schema:#}\n")),
    ] {
        if env::var_os("UPDATE_DOCS").is_some() {
            fs::write(in_repository(path), &text).unwrap();
        }
        let committed = fs::read_to_string(in_repository(path)).unwrap();
        assert!(committed == text, "{path} is stale; run this test with UPDATE_DOCS=1");
    }
}
