//! What a tool's `inputSchema` says about its arguments, for people and models to read. This is no
//! validator: it follows local `$ref`s and unions, and knows types and enums.

use crate::{Json, Object};

/// How many schemas one argument may lead to. References can form a loop.
const MAX_BRANCHES: usize = 64;
const SHOWN_VALUES: usize = 24;

/// How the common SDKs word an `isError` result about arguments.
const ABOUT_ARGUMENTS: [&str; 5] =
    ["-32602", "invalid argument", "invalid param", "validation error", "deserialize param"];

/// One argument of a tool.
#[derive(Clone, Debug, Default)]
pub struct Parameter {
    pub name: String,
    pub required: bool,
    /// Empty if it has none.
    pub description: String,
    /// The JSON types of which it takes any value.
    types: Vec<String>,
    /// The single values that it takes besides.
    values: Vec<Json>,
    /// The schema of its items, if it takes an array.
    items: Option<Json>,
}

/// The arguments of a tool, in the order of its schema.
pub fn parameters(tool: &Object) -> Vec<Parameter> {
    let root = tool.get("inputSchema").unwrap_or(Json::NULL);
    let schema = root.object().unwrap_or_default();
    let required = list(&schema, "required");
    let required: std::collections::HashSet<_> = required.iter().filter_map(Json::as_str).collect();
    let parameter = |(name, schema): (&str, Json)| Parameter {
        name: name.into(),
        required: required.contains(name),
        ..Parameter::read(schema, &root)
    };
    schema.object("properties").unwrap_or_default().iter().map(parameter).collect()
}

/// A tool on one line, such as `convert(value*: number, to*: C|F, tags: string[])`. Required names
/// are starred. The text is the server's own, so escape it for wherever it goes.
pub fn shape(tool: &Object) -> String {
    let root = tool.get("inputSchema").unwrap_or(Json::NULL);
    let describe = |parameter: &Parameter| {
        let star = if parameter.required { "*" } else { "" };
        format!("{}{star}: {}", parameter.name, parameter.describe(Some(&root)))
    };
    let arguments: Vec<_> = parameters(tool).iter().map(describe).collect();
    let line = format!("{}({})", tool.str("name").unwrap_or_default(), arguments.join(", "));
    line.replace(['\n', '\r'], " ")
}

/// Whether every required argument is there, and each is of its type.
pub fn fit(arguments: &Object, parameters: &[Parameter]) -> bool {
    parameters.iter().all(|parameter| match arguments.get(&parameter.name) {
        Some(value) => parameter.admits(&value),
        None => !parameter.required,
    })
}

/// Whether the text of an error finds fault with the arguments.
pub fn blames_arguments(error: &str) -> bool {
    let error = error.to_lowercase();
    ABOUT_ARGUMENTS.iter().any(|words| error.contains(words))
}

impl Parameter {
    /// Whether the schema names no type and no value.
    pub fn is_untyped(&self) -> bool {
        self.types.is_empty() && self.values.is_empty()
    }

    /// Whether the value is of one of its types, or one of its values.
    pub fn admits(&self, value: &Json) -> bool {
        let is_of = |name: &String| match name.as_str() {
            "string" => value.is_string(),
            "number" => value.is_number(),
            "integer" => value.as_f64().is_some_and(|number| number.fract() == 0.0),
            "boolean" => value.as_bool().is_some(),
            "array" => value.is_array(),
            "object" => value.is_object(),
            _ => value.is_null(),
        };
        let equals = |known: &Json| match known.as_str() {
            Some(text) => value.as_str() == Some(text),
            None => known == value || (known.is_number() && known.as_f64() == value.as_f64()),
        };
        self.is_untyped() || self.types.iter().any(is_of) || self.values.iter().any(equals)
    }

    fn read(schema: Json, root: &Json) -> Self {
        let mut found = Self::default();
        let mut branches = std::collections::VecDeque::from([schema]);
        for _ in 0..MAX_BRANCHES {
            let Some(branch) = branches.pop_front() else { break };
            let branch = branch.object().unwrap_or_default();
            if found.description.is_empty() {
                found.description = branch.str("description").unwrap_or_default().into();
            }
            let mut values = list(&branch, "enum");
            values.extend(branch.get("const"));
            let mut inner = ["anyOf", "oneOf", "allOf"].map(|key| list(&branch, key)).concat();
            inner.extend(branch.str("$ref").and_then(|reference| resolve(root, &reference)));
            if values.is_empty() {
                for name in list(&branch, "type").iter().filter_map(Json::as_str) {
                    if !found.types.iter().any(|known| *known == name) {
                        found.types.push(name.into());
                    }
                }
            }
            found.values.extend(values);
            found.items = found.items.or(branch.get("items"));
            branches.extend(inner);
        }
        found
    }

    /// With `root`, the items of an array are described too.
    fn describe(&self, root: Option<&Json>) -> String {
        let word = |value: &Json| match value.as_str() {
            Some(text) if is_word(&text) => text.into_owned(),
            _ => value.text().into(),
        };
        let mut choices: Vec<_> = self.values.iter().take(SHOWN_VALUES).map(word).collect();
        if self.values.len() > SHOWN_VALUES {
            choices.push("...".into());
        }
        let types = self.types.iter().filter(|name| *name != "null");
        choices.extend(types.map(|name| match (name.as_str(), &self.items, root) {
            ("array", Some(items), Some(root)) => {
                match Self::read(items.clone(), root).describe(None) {
                    several if several.contains('|') => format!("({several})[]"),
                    one => format!("{one}[]"),
                }
            }
            _ => name.clone(),
        }));
        if choices.is_empty() { "any".into() } else { choices.join("|") }
    }
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "_-./".contains(c))
}

/// A member that holds a list, or one item in place of it.
fn list(schema: &Object, key: &str) -> Vec<Json> {
    schema.get(key).map(|one| one.items().unwrap_or_else(|| vec![one])).unwrap_or_default()
}

fn resolve(root: &Json, reference: &str) -> Option<Json> {
    let unescape = |key: &str| key.replace("~1", "/").replace("~0", "~");
    root.at(&reference.strip_prefix("#/")?.split('/').map(unescape).collect::<Vec<_>>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shape_follows_unions_and_references_even_in_a_loop() {
        let tool = r##"{"name": "t", "inputSchema": {
            "properties": {
                "unit": {"$ref": "#/$defs/unit"},
                "note": {"anyOf": [{"type": "string"}, {"type": "null"}]},
                "tags": {"type": "array", "items": {"type": ["string", "integer"]}},
                "loop": {"$ref": "#/$defs/loop"}
            },
            "required": ["unit"],
            "$defs": {"unit": {"enum": ["C", "a|b", 3]}, "loop": {"$ref": "#/$defs/loop"}}
        }}"##;
        assert_eq!(
            shape(&Json::from_static(tool).object().unwrap()),
            r#"t(unit*: C|"a|b"|3, note: string, tags: (string|integer)[], loop: any)"#
        );
    }
}
