//! JSON and TOML as one kind of tree, with the place of each value.

use indexmap::IndexMap;
use jsonc_parser::{CollectOptions, ParseOptions, ast, common::Ranged};
use toml::{
    Spanned,
    de::{DeTable, DeValue},
};

use crate::{
    ConfigError,
    source::{Quote, Source, Span},
};

pub(crate) struct Node {
    pub span: Span,
    /// The place of its key, if it has one.
    pub key: Span,
    pub value: Value,
}

pub(crate) enum Value {
    Null,
    /// A number or a boolean is as spelt.
    Text(String),
    List(Vec<Node>),
    Table(IndexMap<String, Node>),
}

pub(crate) struct Tree {
    pub root: Node,
    /// The first key that stands twice in an object. The later one counts, as in the apps.
    pub repeated: Option<Span>,
}

impl Tree {
    pub fn parse(source: Source<'_>) -> Result<Self, ConfigError> {
        if source.is_toml() {
            let table = DeTable::parse(source.text).map_err(|error| source.toml_error(&error))?;
            let root = Spanned::new(0..0, DeValue::Table(table.into_inner()));
            return Ok(Self { root: from_toml(&root, 0..0, source.text), repeated: None });
        }
        // With a comma missing, it is unclear what was meant.
        let options = ParseOptions { allow_missing_commas: false, ..ParseOptions::default() };
        let parsed = jsonc_parser::parse_to_ast(source.text, &CollectOptions::default(), &options)
            .map_err(|error| {
                let span = error.range().start..error.range().end;
                let why = format!("not valid JSON: {}{}", error.kind(), source.pasted(&span));
                source.error(&span, Quote::Masked, &why)
            })?;
        let mut repeated = None;
        let root = match parsed.value {
            Some(value) => from_json(value, 0..0, &mut repeated),
            None => Node { span: 0..0, key: 0..0, value: Value::Table(IndexMap::new()) },
        };
        Ok(Self { root, repeated })
    }
}

impl Node {
    /// A null counts as absent.
    pub fn get(&self, key: &str) -> Option<&Node> {
        let Value::Table(table) = &self.value else { return None };
        table.get(key).filter(|node| !matches!(node.value, Value::Null))
    }

    pub fn at(&self, path: &[&str]) -> Option<&Node> {
        path.iter().try_fold(self, |node, key| node.get(key))
    }

    pub fn text(&self) -> Option<&str> {
        if let Value::Text(text) = &self.value { Some(text) } else { None }
    }

    pub fn items(&self) -> &[Node] {
        if let Value::List(items) = &self.value { items } else { &[] }
    }

    pub fn is_table(&self) -> bool {
        matches!(self.value, Value::Table(_))
    }

    pub fn members(&self) -> impl Iterator<Item = (&str, &Node)> {
        let table = if let Value::Table(table) = &self.value { Some(table) } else { None };
        let members = table.into_iter().flatten().map(|(key, node)| (key.as_str(), node));
        members.filter(|(_, node)| !matches!(node.value, Value::Null))
    }
}

fn from_json(json: ast::Value<'_>, key: Span, repeated: &mut Option<Span>) -> Node {
    let span = json.start()..json.end();
    let value = match json {
        ast::Value::NullKeyword(_) => Value::Null,
        ast::Value::StringLit(string) => Value::Text(string.value.into()),
        ast::Value::NumberLit(number) => Value::Text(number.value.into()),
        ast::Value::BooleanLit(boolean) => Value::Text(boolean.value.to_string()),
        ast::Value::Array(array) => {
            let items = array.elements.into_iter();
            Value::List(items.map(|item| from_json(item, key.clone(), repeated)).collect())
        }
        ast::Value::Object(object) => {
            let mut table = IndexMap::new();
            for member in object.properties {
                let key = member.name.start()..member.name.end();
                let node = from_json(member.value, key.clone(), repeated);
                if table.insert(member.name.into_string(), node).is_some() {
                    repeated.get_or_insert(key);
                }
            }
            Value::Table(table)
        }
    };
    Node { span, key, value }
}

fn from_toml(toml: &Spanned<DeValue<'_>>, key: Span, text: &str) -> Node {
    let value = match toml.get_ref() {
        DeValue::String(string) => Value::Text(string.to_string()),
        DeValue::Array(items) => {
            Value::List(items.iter().map(|item| from_toml(item, key.clone(), text)).collect())
        }
        DeValue::Table(table) => {
            let members = table.iter();
            let members =
                members.map(|(key, it)| (key.to_string(), from_toml(it, key.span(), text)));
            Value::Table(members.collect())
        }
        _ => Value::Text(text[toml.span()].into()),
    };
    Node { span: toml.span(), key, value }
}
